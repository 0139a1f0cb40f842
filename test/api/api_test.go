// Package api_test checks the CRDs' schemas and CEL rules against a real API server.
package api_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// settings are the specs that every kind must treat alike. An empty refusal means accepted.
var settings = []struct{ name, spec, refusal string }{
	{"empty", `{}`, ""},
	{"full", `{remediationAction: enforce, severity: critical,
		operator: {channel: gitops-1.14, upgradeApproval: Automatic, versions: [">=1.14.0 <1.15.0"], maxVersion: 1.14.2, acknowledge: [SharedNamespace]},
		clusterInfo: {environment: prod, data: {region: eu}}, nodePlacement: {runOnInfra: true, nodeSelector: {zone: a}}, argoCD: {name: main}}`, ""},
	{"ACM's spellings", `{remediationAction: Enforce, severity: High}`, ""},
	{"installPlanApproval Manual", `{operator: {installPlanApproval: Manual}}`, "set upgradeApproval"},
	{"installPlanApproval Automatic", `{operator: {installPlanApproval: Automatic}}`, "set upgradeApproval"},
	{"an empty version", `{operator: {versions: [""]}}`, "must not be blank"},
	{"a blank version", `{operator: {versions: [1.14.0, "  "]}}`, "versions[1]"},
	{"no versions", `{operator: {versions: []}}`, "at least 1 items"},
	{"a number for a version", `{operator: {maxVersion: 1.14}}`, "must be of type string"},
	{"remediationAction", `{remediationAction: fix}`, `supported values: "inform", "enforce"`},
	{"severity", `{severity: grave}`, `supported values: "low"`},
	{"upgradeApproval", `{operator: {upgradeApproval: Manual}}`, `supported values: "None", "Automatic"`},
	{"acknowledge", `{operator: {acknowledge: [Anything]}}`, `supported values: "SharedNamespace"`},
	{"another instance", `{additionalArgoCDs: [{name: a, namespace: a, nodePlacement: {runOnInfra: true}, applicationSet: {policy: sync}}]}`, ""},
	{"an instance with no namespace", `{additionalArgoCDs: [{name: a}]}`, "additionalArgoCDs[0].namespace"},
	{"an instance's policy", `{additionalArgoCDs: [{name: a, namespace: a, applicationSet: {policy: all}}]}`, `supported values: "sync"`},
	{"a reserved key", `{clusterInfo: {data: {clusterName: other}}}`, "reserved"},
	{"a window", `{maintenanceWindows: [{schedule: "0 22 * * 6", duration: 4h}]}`, ""},
	{"a window of days", `{maintenanceWindows: [{schedule: "0 22 * * 6", duration: 2d}]}`, "duration"},
}

// changeControl are specs that only a policy has.
var changeControl = []struct{ spec, refusal string }{
	{`{rollout: {stages: [{name: a, clusters: {}, maxConcurrency: 5%, maxFailures: 1, soakTime: 24h}, {name: b, approval: Manual}], applications: {}}}`, ""},
	{`{rollout: {stages: [{name: a, clusters: {}}, {name: a}]}}`, "a name of its own"},
	{`{rollout: {stages: [{name: a}, {name: b}]}}`, "only the last stage"},
	{`{rollout: {stages: [{name: a, soakTime: 1d}]}}`, "soakTime"},
	{`{rollout: {stages: [{name: a, maxConcurrency: 0}]}}`, "at least 1"},
	{`{rollout: {stages: [{name: a, approval: manual}]}}`, `supported values: "Automatic", "Manual"`},
	{`{rollout: {applications: {maxBroken: -1}}}`, "maxBroken"},
	{`{freezes: [{name: a, start: "2026-12-18T00:00:00+01:00", end: "2027-01-04T00:00:00Z", clusters: {matchLabels: {a: b}}}]}`, ""},
	{`{freezes: [{name: a, start: "2027-01-04T00:00:00Z", end: "2026-12-18T00:00:00Z"}]}`, "end must be after start"},
	{`{freezes: [{name: a, start: "2026-12-18", end: "2027-01-04T00:00:00Z"}]}`, "freezes[0].start"},
	{`{freezes: [{name: a, start: "2026-12-18T00:00:00Z"}]}`, "freezes[0].end"},
	{`{historyLimit: 0}`, "historyLimit"},
}

func TestValidation(t *testing.T) {
	etcd, err := kube.StartEtcd(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(etcd.Stop)
	cluster, err := kube.Start(t.Context(), etcd, kube.Options{Name: "api", Dir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)

	// The slim CRD goes in a group of its own, so that no request can meet the full one's schema.
	slim := &apiextensionsv1.CustomResourceDefinition{}
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(manifests.DeliveredCRD().Object, slim))
	slim.Spec.Group = "slim." + slim.Spec.Group
	slim.Name = slim.Spec.Names.Plural + "." + slim.Spec.Group

	for name, kind := range map[string]struct {
		crd        *apiextensionsv1.CustomResourceDefinition
		specFormat string
	}{
		"GitOpsPolicy":       {manifests.CRD(manifests.Policies), "%s"},
		"GitOpsTarget":       {manifests.CRD(manifests.Targets), "{install: %s}"},
		"GitOpsInstall":      {manifests.CRD(manifests.Installs), "%s"},
		"slim GitOpsInstall": {slim, "%s"},
	} {
		t.Run(name, func(t *testing.T) {
			install(t, cluster, kind.crd)
			check := func(t *testing.T, name, spec, refusal string) {
				t.Helper()
				objects, err := kube.Decode(fmt.Sprintf("apiVersion: %s/v1alpha1\nkind: %s\nmetadata: {name: %s, namespace: default}\nspec: %s",
					kind.crd.Spec.Group, kind.crd.Spec.Names.Kind, name, fmt.Sprintf(kind.specFormat, spec)))
				require.NoError(t, err)
				err = cluster.Client.Create(t.Context(), objects[0], client.DryRunAll, client.FieldValidation("Strict"))
				if refusal == "" {
					assert.NoError(t, err)
				} else {
					assert.ErrorContains(t, err, refusal)
				}
			}
			for _, tt := range settings {
				t.Run(tt.name, func(t *testing.T) { check(t, "cluster", tt.spec, tt.refusal) })
			}
			t.Run("an unknown field", func(t *testing.T) {
				refusal := "unknown field"
				if kind.crd == slim {
					// Only the hub writes through this CRD, and its spec may be of a later release. Strict
					// validation passes only if no field is dropped.
					refusal = ""
				}
				check(t, "cluster", "{operator: {chanel: latest}}", refusal)
				check(t, "cluster", "{later: 1}", refusal)
			})
			switch kind.crd.Spec.Names.Plural {
			case manifests.Installs:
				check(t, "other", "{}", "must be named cluster")
			case manifests.Policies:
				check(t, "other", "{}", "")
				check(t, "other", "{rollout: {maxConcurrency: 10%, maxFailures: 0, minSuccessTime: 0s, promoteFrom: {name: dev, soakTime: 24h}}}", "")
				check(t, "other", "{rollout: {maxConcurrency: 3, maxFailures: 0%}}", "")
				check(t, "other", "{rollout: {maxConcurrency: 0}}", "at least 1")
				check(t, "other", "{rollout: {maxConcurrency: '10'}}", "or a percentage")
				check(t, "other", "{rollout: {maxFailures: 101%}}", "or a percentage")
				check(t, "other", "{rollout: {progressDeadline: 1d}}", "progressDeadline")
				check(t, "other", "{rollout: {minSuccessTime: '{{hub 1 hub}}'}}", "minSuccessTime")
				check(t, "other", "{rollout: {promoteFrom: {name: dev}}}", "soakTime")
				check(t, "other", "{clusterInfo: {clusterName: other}}", "unknown field")
				for _, tt := range changeControl {
					check(t, "other", tt.spec, tt.refusal)
				}
			}
		})
	}
	t.Run("GitOpsApproval", func(t *testing.T) { checkApprovals(t, cluster) })
	t.Run("the largest policy", func(t *testing.T) { checkLargestPolicyIsStored(t, cluster.Client) })
}

func install(t *testing.T, cluster *kube.Cluster, crd *apiextensionsv1.CustomResourceDefinition) {
	encoded, err := json.Marshal(crd)
	require.NoError(t, err)
	require.NoError(t, cluster.Apply(t.Context(), string(encoded)))
}

func checkApprovals(t *testing.T, cluster *kube.Cluster) {
	install(t, cluster, manifests.CRD(manifests.Approvals))
	approval := func(fields string) client.Object {
		objects, err := kube.Decode(`{apiVersion: gitops.open-cluster-management.io/v1alpha1, kind: GitOpsApproval,
			metadata: {name: a, namespace: default}, spec: {policy: prod, approvedBy: alice, ` + fields + `}}`)
		require.NoError(t, err)
		return objects[0]
	}
	for fields, refusal := range map[string]string{
		`reason: none`: "set either version",
		`stage: rest`:  "set either version",
		`version: 1.21.2, rollout: prod-1, stage: rest`: "set either version",
		`version: "1.21"`: "a full version",
	} {
		assert.ErrorContains(t, cluster.Client.Create(t.Context(), approval(fields)), refusal, fields)
	}
	stored, edited := approval(`version: 1.21.2`), approval(`version: 1.21.3`)
	require.NoError(t, cluster.Client.Create(t.Context(), stored))
	edited.SetResourceVersion(stored.GetResourceVersion())
	assert.ErrorContains(t, cluster.Client.Update(t.Context(), edited), "cannot be edited")
}
