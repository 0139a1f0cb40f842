package importer_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer/input"
)

const (
	policyAPI = "apiVersion: policy.open-cluster-management.io/v1"
	csv       = "openshift-gitops-operator.v"
	configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: ns}, data: {%s}}"
	argoCD    = "{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, metadata: {name: a, namespace: ns}}"
	enforce   = "remediationAction: enforce"
)

// The builders return flow YAML. Their first argument has more fields of the spec.

func subscription(fields string) string {
	return "{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: s, namespace: ops}, spec: {name: openshift-gitops-operator, " + fields + "}}"
}

func operatorPolicy(fields string) string {
	return "{" + policyAPI + ", kind: OperatorPolicy, metadata: {name: o}, spec: {subscription: {name: openshift-gitops-operator}, " + fields + "}}"
}

func configuration(fields string, objects ...string) string {
	var list string
	for _, object := range objects {
		list += "{complianceType: musthave, objectDefinition: " + object + "},"
	}
	return "{" + policyAPI + ", kind: ConfigurationPolicy, metadata: {name: c}, spec: {object-templates: [" + list + "], " + fields + "}}"
}

func policy(fields string, templates ...string) string {
	var list string
	for _, template := range templates {
		list += "{objectDefinition: " + template + "},"
	}
	return "---\n{" + policyAPI + ", kind: Policy, metadata: {name: p}, spec: {policy-templates: [" + list + "], " + fields + "}}\n"
}

// enforcing is a Policy that enforces a Subscription and more objects.
func enforcing(objects ...string) string {
	return policy(enforce, configuration("", append([]string{subscription("")}, objects...)...))
}

// placed binds the policies p and q to a Placement or a PlacementRule.
func placed(kind, fields string) string {
	group := map[string]string{"Placement": "cluster", "PlacementRule": "apps"}[kind]
	return fmt.Sprintf(`---
{%s, kind: PlacementBinding, metadata: {name: b}, placementRef: {kind: %s, name: x}, subjects: [{kind: Policy, name: p}, {kind: Policy, name: q}]}
---
{apiVersion: %s.open-cluster-management.io/v1, kind: %[2]s, metadata: {name: x}, spec: {%[4]s}}
`, policyAPI, kind, group, fields)
}

func swap(text, old, replacement string) string { return strings.Replace(text, old, replacement, 1) }

func importFrom(name, stdin string) (*importer.Result, error) {
	in, err := input.Read([]string{name}, strings.NewReader(stdin))
	if err != nil {
		return &importer.Result{}, err
	}
	return importer.Import(in, importer.Options{})
}

func importText(text string) (*importer.Result, error) { return importFrom("-", text) }

func notes(result *importer.Result) string {
	var all strings.Builder
	for _, note := range result.Notes {
		fmt.Fprintf(&all, "%s: %s: %s\n", note.Kind, note.Position, note.Message)
	}
	return all.String()
}

var policySchema = sync.OnceValues(func() (*spec.Schema, error) {
	encoded, err := json.Marshal(manifests.CRD("gitopspolicies").Spec.Versions[0].Schema.OpenAPIV3Schema)
	if err != nil {
		return nil, err
	}
	schema := &spec.Schema{}
	return schema, json.Unmarshal(encoded, schema)
})

// printed returns the output and the values, having checked its policies against the CRD's schema.
func printed(t *testing.T, result *importer.Result) string {
	t.Helper()
	schema, err := policySchema()
	require.NoError(t, err)
	out, err := result.Manifests()
	require.NoError(t, err)
	for _, document := range strings.Split(string(out), "\n---\n")[:len(result.Policies)] {
		var decoded map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(document), &decoded))
		require.NoError(t, validate.AgainstSchema(schema, decoded, strfmt.Default))
	}
	values, err := result.Values()
	require.NoError(t, err)
	if values == nil {
		return string(out)
	}
	return string(out) + "---\n" + string(values)
}
