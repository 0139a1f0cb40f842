package doctor_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/doctor"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/preflight"
)

const healthy = `
managerNamespace: {value: ops}
managers: {value: [{metadata: {namespace: ops, name: manager}, spec: {replicas: 2}, status: {availableReplicas: 2}}]}
addOn:
  value:
    spec:
      installStrategy:
        type: Placements
        placements:
        - {namespace: apps, name: gitops-policy-opt-in, configs: [{<<: &policy {group: gitops.open-cluster-management.io, resource: gitopspolicies}, namespace: ops, name: default}]}
        - {namespace: apps, name: dev, configs: [{<<: *policy, namespace: apps, name: dev}]}
addOns: {value: [{metadata: {namespace: a}, status: {configReferences: [{<<: *policy, desiredConfig: {namespace: apps, name: dev}}]}}]}
policies: {value: [{metadata: {namespace: ops, name: default}}, {metadata: {namespace: apps, name: dev}}]}
clusters: {value: [{metadata: {name: a, labels: {cluster.open-cluster-management.io/clusterset: dev}}}]}
agentWorks: {value: [a]}
installWorks: {value: [a]}
sets: {value: [{metadata: {name: dev}}]}
bindings: {value: [{metadata: {namespace: apps}, spec: {clusterSet: dev}}]}
placements:
  value:
  - {metadata: {namespace: apps, name: gitops-policy-opt-in}, spec: {tolerations: [{operator: Exists}]}}
  - metadata: {namespace: apps, name: dev}
    spec:
      clusterSets: [dev]
      tolerations: [{key: cluster.open-cluster-management.io/unreachable}, {key: cluster.open-cluster-management.io/unavailable}]
decisions:
  value:
  - {metadata: {namespace: apps, labels: {cluster.open-cluster-management.io/placement: gitops-policy-opt-in}}, status: {decisions: [{clusterName: a}]}}
  - {metadata: {namespace: apps, labels: &dev {cluster.open-cluster-management.io/placement: dev}}, status: {decisions: [{clusterName: a}]}}
applicationSets:
  value:
  - metadata: {namespace: apps, name: apps}
    spec: {generators: [{matrix: {generators: [{clusterDecisionResource: {configMapRef: generator, labelSelector: {matchLabels: *dev}}}]}}]}
argoCDs:
  apps:
    controllers: {value: [{serviceAccount: appset, mayList: true}]}
    configMaps:
      generator:
        value: {data: {apiVersion: cluster.open-cluster-management.io/v1beta1, kind: placementdecisions, statusListKey: decisions, matchKey: clusterName}}
`

func TestDiagnose(t *testing.T) {
	type hub = *doctor.Hub
	forbidden := apierrors.NewForbidden(corev1.Resource("things"), "", errors.New("no"))
	for name, test := range map[string]struct {
		change func(hub)
		// want has each check that is not OK, and says a part of one of the findings.
		want []string
		says string
	}{
		"healthy": {change: func(hub) {}},
		"old OCM": {func(h hub) { h.OCM = &preflight.Unmet{Problem: "too old", Fix: "upgrade"} }, []string{"OCM Error"}, "too old"},
		"one CRD unread, one outdated": {
			func(h hub) { h.CRDs = errors.Join(forbidden, &preflight.Unmet{Problem: "outdated", Fix: "apply"}) }, []string{"CRDs Error"}, "forbidden",
		},
		"no manager":          {func(h hub) { h.Managers.Value = nil }, []string{"Manager Error"}, "no Deployment"},
		"two managers":        {func(h hub) { h.Managers.Value = append(h.Managers.Value, h.Managers.Value...) }, []string{"Manager Error"}, "more than one"},
		"manager down":        {func(h hub) { h.Managers.Value[0].Status.AvailableReplicas = 0 }, []string{"Manager Error"}, "no available replica"},
		"one replica down":    {func(h hub) { h.Managers.Value[0].Status.AvailableReplicas = 1 }, []string{"Manager Warning"}, "1 of 2"},
		"no add-on":           {func(h hub) { h.AddOn.Value = nil }, []string{"AddOn Error", "Placements Skipped"}, "no ClusterManagementAddOn"},
		"missing policy":      {func(h hub) { h.Policies.Value = h.Policies.Value[:1] }, []string{"AddOn Error"}, "apps/dev is attached"},
		"missing binding":     {func(h hub) { h.Bindings.Value = nil }, []string{"Bindings Error"}, "dev, which is not bound"},
		"missing set":         {func(h hub) { h.Sets.Value = nil }, []string{"Bindings Error"}, "dev, which does not exist"},
		"cluster outside set": {func(h hub) { h.Clusters.Value[0].Labels = nil }, []string{"Bindings Error"}, "which follow them: a"},
		"missing Placement":   {func(h hub) { h.Placements.Value = h.Placements.Value[1:] }, []string{"Placements Error"}, "attaches no policy"},
		"a rolloutStrategy": {
			func(h hub) { h.AddOn.Value.Spec.InstallStrategy.Placements[1].RolloutStrategy.Type = "Progressive" }, []string{"Placements Warning"}, "does not stage the edits",
		},
		"no install work": {func(h hub) { h.InstallWorks.Value = nil }, []string{"ManifestWorks Warning"}, "gitops-policy-install for their GitOpsInstall: a"},
		"no agent work":   {func(h hub) { h.AgentWorks.Value = nil }, []string{"ManifestWorks Warning"}, "deploy-0 for the agent: a"},
		"empty opt-in":    {change: func(h hub) { h.Decisions.Value = h.Decisions.Value[1:] }},
		"empty Placement": {
			func(h hub) { h.Decisions.Value[1].Status.Decisions = nil }, []string{"Placements Warning", "ApplicationSets Warning"}, "selects no cluster",
		},
		"opt-in listed last": {
			func(h hub) { p := h.AddOn.Value.Spec.InstallStrategy.Placements; p[0], p[1] = p[1], p[0] }, []string{"Placements Warning"}, "different policies to a",
		},
		"toleration that ends": {
			func(h hub) { h.Placements.Value[1].Spec.Tolerations[0].TolerationSeconds = new(int64(300)) },
			[]string{"Placements Warning", "ApplicationSets Warning"}, "loses the add-on",
		},
		"decisions forbidden": {
			func(h hub) { h.Decisions.Value, h.Decisions.Err = nil, forbidden }, []string{"Placements Unknown", "ApplicationSets Unknown"}, "forbidden",
		},
		"no Argo CD": {func(h hub) { h.ApplicationSets.Err = &meta.NoKindMatchError{} }, []string{"ApplicationSets Skipped"}, "does not serve"},
		"no generator ConfigMap": {
			func(h hub) { clear(h.ArgoCDs["apps"].ConfigMaps) }, []string{"ApplicationSets Error"}, "apps/generator does not exist",
		},
		"kind for resource": {
			func(h hub) { h.ArgoCDs["apps"].ConfigMaps["generator"].Value.Data["kind"] = "PlacementDecision" },
			[]string{"ApplicationSets Error"}, "does not describe",
		},
		"no decision matches": {
			func(h hub) { h.ApplicationSets.Value[0].Spec.All()[0].LabelSelector.MatchLabels["other"] = "label" },
			[]string{"ApplicationSets Error"}, "generates nothing",
		},
		"no RBAC": {func(h hub) { h.ArgoCDs["apps"].Controllers.Value[0].MayList = false }, []string{"ApplicationSets Error"}, "apps/appset may not list"},
	} {
		t.Run(name, func(t *testing.T) {
			var h doctor.Hub
			require.NoError(t, yaml.Unmarshal([]byte(healthy), &h))
			test.change(&h)
			var got []string
			var said string
			for _, check := range doctor.Diagnose(&h).Checks {
				if check.Status != doctor.OK {
					got = append(got, check.Name+" "+string(check.Status))
				}
				for _, finding := range check.Findings {
					said += finding.Message + "\n"
					assert.Equal(t, finding.Status == doctor.Skipped, finding.Fix == "", finding.Message)
				}
			}
			assert.Equal(t, test.want, got, said)
			assert.Contains(t, said, test.says)
		})
	}
}
