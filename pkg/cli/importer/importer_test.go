package importer_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

func TestSamples(t *testing.T) {
	for name, source := range map[string]string{"environments": "environments", "operator-policy": "operator-policy.yaml"} {
		result, err := importFrom("testdata/"+source, "")
		require.NoError(t, err)
		want, err := os.ReadFile("testdata/" + name + ".want.yaml")
		require.NoError(t, err)
		assert.Equal(t, string(want), printed(t, result))
		assert.False(t, result.Has(importer.Failed, importer.Informs, importer.NotConverted), notes(result))
		for _, p := range result.Policies {
			cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: "c1"}}
			_, err := resolve.NewResolver(&p.ObjectMeta, &p.Spec, resolve.DefaultObjectRules()).Resolve(cluster, templates.Listed(nil))
			assert.NoError(t, err, p.Name)
		}
	}
}

const (
	informs    = "remediationAction: inform"
	noUpgrades = "upgradeApproval: None"
	upgrades   = "upgradeApproval: Automatic"
)

func raw(text string) string {
	return swap(configuration("object-templates-raw: "+strconv.Quote(text)), "name: c", "name: raw")
}

// example says what the output has and lacks, and what a note says and none does.
type example struct{ input, has, lacks, note, noNote string }

var conversions = map[string]example{
	"Manual":             {input: subscription("installPlanApproval: Manual"), has: noUpgrades, note: "first install"},
	"OLM's default":      {input: subscription(""), has: upgrades, note: "OLM takes as Automatic"},
	"misspelt approval":  {input: subscription("installplanApproval: Manual"), has: noUpgrades, note: "spec.installplanApproval"},
	"templated approval": {input: subscription("installPlanApproval: '{{hub .ManagedClusterName hub}}'"), has: noUpgrades, note: "not plainly"},
	"no policy":          {input: subscription(""), has: informs, note: "no policy says to enforce"},
	"number as channel":  {input: subscription("channel: 1.10"), has: `channel: "1.10"`},
	"boolean as value":   {input: subscription("config: {env: [{name: A, value: true}]}"), has: `value: "true"`},
	"number as data":     {input: enforcing(fmt.Sprintf(configMap, "v: 1.10")), has: `v: "1.10"`},

	"listed versions":    {input: operatorPolicy("versions: ['" + csv + "1.1.0 , " + csv + "1.2.0,', '']"), has: "- " + csv + "1.1.0\n    - " + csv + "1.2.0\n  rem"},
	"blank versions":     {input: operatorPolicy("versions: [' ', ',']"), lacks: "versions", note: "only blanks"},
	"templated versions": {input: operatorPolicy(enforce + ", versions: ['{{ fromClusterClaim \"v\" }}']"), has: informs, note: "exactly one version"},
	"both approvals":     {input: swap(operatorPolicy(upgrades), "subscription: {", "subscription: {installPlanApproval: Manual, "), has: noUpgrades},
	"removal":            {input: operatorPolicy(enforce + ", complianceType: mustnothave"), has: "complianceType: mustnothave", lacks: enforce, note: "in any namespace"},
	"unsubscribe":        {input: swap(enforcing(), "musthave", "mustnothave"), has: "clusterServiceVersions: Keep", lacks: enforce},

	"parent enforces":  {input: policy("remediationAction: Enforce", operatorPolicy(informs)) + placed("Placement", ""), has: enforce, note: "retire it"},
	"parent informs":   {input: policy(informs, operatorPolicy(enforce)), has: informs},
	"parent is silent": {input: policy("", operatorPolicy(enforce)), has: enforce},
	"InformOnly":       {input: policy(enforce, configuration("remediationAction: InformOnly", subscription(""))), has: informs},
	"disabled":         {input: policy("disabled: true", operatorPolicy(enforce)) + placed("Placement", ""), has: informs, lacks: "Placement", note: "is disabled"},
	"dependency":       {input: policy("dependencies: [{name: gate}]", operatorPolicy(enforce)), has: informs, note: "waits for the policy gate"},
	"pruning":          {input: policy(enforce, configuration("pruneObjectBehavior: DeleteAll", subscription(""))) + placed("Placement", ""), note: "pruneObjectBehavior to None first"},
	"no operator":      {input: policy(enforce, configuration("", argoCD)) + placed("Placement", ""), has: informs, lacks: "Placement"},

	"checked object":   {input: policy("", operatorPolicy(enforce), configuration(informs, argoCD)), lacks: "ArgoCD", note: "only checked"},
	"forbidden object": {input: policy(enforce, operatorPolicy(""), swap(configuration("", argoCD), "musthave", "mustnothave")), lacks: "ArgoCD", note: "mustnothave"},
	"other kind":       {input: enforcing("{apiVersion: a.io/v1, kind: B, metadata: {name: b}}"), has: "ApplicationSet.argoproj.io\n  - B.a.io", note: "add B.a.io"},
	"Secret":           {input: enforcing("{apiVersion: v1, kind: Secret, metadata: {name: b}}"), lacks: "Secret", note: "cannot hold a Secret"},
	"managed template": {input: enforcing(fmt.Sprintf(configMap, `a: '{{ lookup "x" }}'`)), lacks: "ConfigMap", note: "data.a holds a managed-cluster"},
	"refused template": {input: enforcing(fmt.Sprintf(configMap, `a: '{{hub fromSecret "" "a" "b" hub}}'`)), lacks: "ConfigMap", note: "is refused"},
	"placeholder":      {input: enforcing(swap(argoCD, "namespace: ns", "namespace: <NS>")), lacks: "ArgoCD", note: "placeholder <NS>"},
	"selected namespace": {
		input: policy(enforce, configuration("namespaceSelector: {include: [one]}", subscription(""), swap(argoCD, ", namespace: ns", ""))),
		has:   "name: a\n        namespace: one",
	},
	"raw loop": {input: policy(enforce, operatorPolicy(""), raw("{{ range $x }}\n- a: b\n{{ end }}")), note: "generate keys or whole lines"},

	"second policy": {
		input: enforcing() + swap(policy(enforce, configuration("", argoCD)), "name: p", "name: q") + placed("Placement", ""),
		has:   "kind: ArgoCD", note: "now part of GitOpsPolicy default/p",
	},
	"second policy elsewhere": {
		input: enforcing() + swap(policy(enforce, configuration("", argoCD)), "name: p", "name: r") + placed("Placement", ""),
		lacks: "ArgoCD", note: "same clusters",
	},
	"timed toleration": {
		input: enforcing() + placed("Placement", "tolerations: [{key: cluster.open-cluster-management.io/unreachable, tolerationSeconds: 5}]"),
		has:   "unreachable\n    operator: Exists", lacks: "tolerationSeconds",
	},
	"named clusters": {input: enforcing() + placed("PlacementRule", "clusters: [{name: c1}]"), has: "key: name\n          operator: In\n          values:\n          - c1"},
	"some clusters":  {input: enforcing() + placed("PlacementRule", "clusterReplicas: 1"), has: informs, note: "may choose other ones"},
	"subFilter":      {input: enforcing() + swap(placed("Placement", ""), "subjects", "subFilter: restricted, subjects"), lacks: "kind: Placement", note: "no placement"},
}

func TestConversions(t *testing.T) { checkConversions(t, conversions) }

func checkConversions(t *testing.T, examples map[string]example) {
	for name, c := range examples {
		t.Run(name, func(t *testing.T) {
			result, err := importText(c.input)
			require.NoError(t, err)
			out := printed(t, result)
			assert.Contains(t, out, c.has)
			if c.lacks != "" {
				assert.NotContains(t, out, c.lacks)
			}
			assert.Contains(t, notes(result), c.note)
			if c.noNote != "" {
				assert.NotContains(t, notes(result), c.noNote)
			}
		})
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	patch := "{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: openshift-gitops-operator}, spec: {channel: a}}"
	for input, want := range map[string]string{
		"":     "no Subscription or OperatorPolicy",
		argoCD: "no Subscription or OperatorPolicy",
		patch:  "looks like a Kustomize patch",
		subscription("channel: '{{ .Values.c }}'"):                        "Helm",
		subscription("channel: <CHANNEL>"):                                "placeholder <CHANNEL>",
		subscription("channel: [a]"):                                      "spec.channel must be text",
		subscription("startingCSV: newest"):                               "spec.operator.startingCSV",
		operatorPolicy("versions: ['>=1.14']"):                            "allows nothing",
		policy("disabled: 'true'", operatorPolicy("")):                    "spec.disabled must be true or false",
		enforcing(subscription("channel: b"), subscription("channel: c")): "installs the operator twice",
		enforcing() + enforcing(argoCD):                                   "another Policy of this name",
		swap(enforcing(), "complianceType", "type"):                       "the complianceType",
		policy("", raw("{{ if . }}\n- {complianceType: musthave, objectDefinition: "+patch+"}\n{{ end }}")): "Subscription cannot be read",
	} {
		_, err := importText(input)
		assert.ErrorContains(t, err, want, input)
	}
}

func FuzzImport(f *testing.F) {
	for _, c := range conversions {
		f.Add(c.input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		result, err := importText(input)
		if err != nil {
			return
		}
		printed(t, result)
		// An escape or a tag can spell a word in another way.
		if strings.ContainsAny(input, "\\!\x00") {
			return
		}
		for _, p := range result.Policies {
			if p.Spec.Enforced() {
				assert.Contains(t, strings.ToLower(input), "enforce")
			}
		}
	})
}

func TestAMistypedPackageIsNamed(t *testing.T) {
	for _, input := range []string{subscription(""), enforcing(argoCD), operatorPolicy("")} {
		result, err := importText(swap(input, "openshift-gitops-operator", "OpenShift-GitOps"))
		require.ErrorIs(t, err, importer.ErrNothing)
		assert.Contains(t, notes(result), `its package is "OpenShift-GitOps"`)
	}
}
