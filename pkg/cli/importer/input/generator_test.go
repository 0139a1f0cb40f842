package input_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer/input"
)

const generator = "apiVersion: policy.open-cluster-management.io/v1\nkind: PolicyGenerator\nmetadata: {name: g}\n"

func TestAGeneratorUnderKustomize(t *testing.T) {
	in := files{
		"kustomization.yaml": "namespace: prod\ngenerators: [config/g.yaml]\n" +
			`patches: [{target: {kind: Policy, name: b}, patch: '[{"op": "replace", "path": "/spec/disabled", "value": true}]'}]`,
		"config/g.yaml": generator + `policyDefaults:
  {namespace: fleet, remediationAction: enforce, orderPolicies: true, generatePolicyPlacement: false, standards: [s, t], evaluationInterval: {compliant: 1h}}
policies:
- name: a
  evaluationInterval: {noncompliant: 1m}
  manifests: [{path: s.yaml, objectSelector: {matchLabels: {}}, patches: [{metadata: {namespace: ops}, spec: {source: mirror}}]}]
- {name: b, orderManifests: true, manifests: [{path: s.yaml}, {path: more, remediationAction: inform}]}`,
		"s.yaml": subscription, "more/kustomization.yaml": "resources: [s.yaml]\nnamePrefix: x", "more/s.yaml": subscription,
	}.read(t, ".")
	require.Empty(t, in.Notes)
	require.Len(t, in.Documents, 2)
	a, b := asJSON(t, in.Documents[0].Value), asJSON(t, in.Documents[1].Value)
	assert.Equal(t, "s.yaml:1 config/g.yaml:1", in.Documents[0].String()+" "+in.Documents[1].String())
	assert.JSONEq(t, `{"disabled": false, "remediationAction": "enforce", "policy-templates": [{"objectDefinition": {
		"apiVersion": "policy.open-cluster-management.io/v1", "kind": "ConfigurationPolicy", "metadata": {"name": "a"},
		"spec": {"remediationAction": "enforce", "severity": "low", "evaluationInterval": {"compliant": "1h", "noncompliant": "1m"},
		"object-templates": [{"complianceType": "musthave", "objectSelector": {"matchLabels": {}}, "objectDefinition": {
			"apiVersion": "operators.coreos.com/v1alpha1", "kind": "Subscription", "metadata": {"name": "gitops", "namespace": "ops"},
			"spec": {"channel": 1.10, "source": "mirror"}}}]}}}]}`, asJSON(t, in.Documents[0].Object()["spec"]))
	for _, want := range []string{`"channel":1.10`, `"namespace":"prod"`, `/standards":"s,t"`} {
		assert.Contains(t, a, want)
	}
	for _, want := range []string{`"disabled":true`, `"kind":"Policy","name":"a"`, `"kind":"ConfigurationPolicy","name":"b"}]`, `"name":"b2"`, "xgitops"} {
		assert.Contains(t, b, want)
	}
	assert.NotContains(t, b, "mirror")
	assert.NotContains(t, in.Documents[1].Object()["spec"], "remediationAction", "its templates disagree")
}

func TestGeneratedPlacements(t *testing.T) {
	const (
		all   = `{"matchExpressions":[]}`
		shops = `{"matchExpressions":[{"key":"a","operator":"In","values":["b"]},{"key":"c","operator":"Exists"}]}`
		label = "placement: {labelSelector: {a: b, c: ''}}"
	)
	for _, c := range []struct{ defaults, policy, rest, bound, selector, doubt string }{
		{bound: "Policy p>Placement placement-p", selector: all},
		{defaults: label, bound: "Policy p>Placement placement-p", selector: shops},
		{defaults: label, policy: "placement: {placementName: mine}", bound: "Policy p>Placement mine"},
		{policy: "placement: {name: r, clusterSelectors: {a: b, c: ''}}", bound: "Policy p>PlacementRule r", selector: shops},
		{policy: "placement: {placementPath: p.yaml}", bound: "Policy p>Placement file", selector: "shops"},
		{policy: "generatePolicyPlacement: false"},
		{rest: "policySets: [{name: s, policies: [p], generatePolicySetPlacement: false}]"},
		{policy: "policySets: [s]", rest: "policySetDefaults: {generatePolicySetPlacement: false}"},
		{policy: "policySets: [s]", rest: "policySetDefaults: {" + label + "}", bound: "PolicySet s>Placement placement-s", selector: shops},
		{defaults: label, policy: "policySets: [s]", bound: "PolicySet s>Placement placement-s", selector: all, doubt: "every cluster"},
		{policy: "generatePolicyPlacement: false, novel: 1", doubt: `unknown field "policies[0].novel"`},
	} {
		tree := files{"s.yaml": subscription, "g.yaml": generator +
			fmt.Sprintf("policyDefaults: {namespace: fleet, %s}\npolicies: [{name: p, manifests: [{path: s.yaml}], %s}]\n%s", c.defaults, c.policy, c.rest)}
		if strings.Contains(c.policy, "p.yaml") {
			tree["p.yaml"] = "{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: Placement, metadata: {name: file, namespace: fleet}, spec: {clusterSets: [shops]}}"
		}
		in := tree.read(t, ".")
		require.Empty(t, in.Notes, c)
		var bound, specs string
		for _, d := range in.Documents {
			switch d.GroupVersionKind().Kind {
			case "Subscription":
				t.Error("the manifest was read again")
			case "Placement", "PlacementRule":
				specs += asJSON(t, d.Object()["spec"])
			case "PlacementBinding":
				subject, ref := d.Object()["subjects"].([]any)[0].(map[string]any), d.Object()["placementRef"].(map[string]any)
				bound += fmt.Sprintf("%s %s>%s %s", subject["kind"], subject["name"], ref["kind"], ref["name"])
			}
		}
		assert.Equal(t, c.bound, bound, c)
		for want, got := range map[*string]string{&c.selector: specs, &c.doubt: strings.Join(in.Documents[0].Doubts, "")} {
			assert.Contains(t, got, *want, c)
			assert.Equal(t, *want == "", got == "", c)
		}
	}
}

func TestAGeneratorThatFailsIsLostWithItsManifests(t *testing.T) {
	const start = generator + "policyDefaults: {namespace: fleet}\npolicies: [{name: p, manifests: [{path: s.yaml}, "
	for rest, want := range map[string]string{
		"{path: gone.yaml}]}]": "refers to gone.yaml",
		"{path: ..}]}]":        "must name a file or folder under",
		"{path: s.yaml, remediationAction: enforce}]}]": "consolidateManifests: false",
		"], placement: {labelSelector: {a: true}}}]":    "must be text",
	} {
		in := files{"in/g.yaml": start + rest, "in/s.yaml": subscription, "in/other.yaml": subscription}.read(t, "in")
		require.Len(t, lost(in), 1, rest)
		assert.Contains(t, lost(in)[0], want)
		require.Len(t, in.Documents, 1, rest)
		assert.Equal(t, "in/other.yaml", in.Documents[0].File)
	}
	in, err := input.Read([]string{"-"}, strings.NewReader(start+"]}]"))
	require.NoError(t, err)
	assert.Contains(t, lost(in)[0], "import its folder")
}
