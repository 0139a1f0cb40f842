package foreign

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func decode[T any](t *testing.T, document string) *T {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(document))
	require.NoError(t, err)
	object := new(T)
	require.NoError(t, json.Unmarshal(data, object))
	return object
}

func TestTheSubscriptionsThatAPolicyWrites(t *testing.T) {
	const (
		kind      = "apiVersion: operators.coreos.com/v1alpha1, kind: Subscription"
		meta      = "metadata: {namespace: ns, name: sub}"
		full      = meta + ", spec: {name: pkg}"
		evaluated = "lastEvaluatedGeneration: 2"
		related   = evaluated + ", relatedObjects: [{object: {" + kind + ", " + meta + "}}]"
	)
	template := func(compliance, fields string) string {
		return fmt.Sprintf("{complianceType: %s, objectDefinition: {%s, %s}}", compliance, kind, fields)
	}
	list := func(templates ...string) string { return "object-templates: [" + strings.Join(templates, ", ") + "]" }
	raw := func(lines ...string) string {
		return fmt.Sprintf("object-templates-raw: %q", strings.Join(lines, "\n"))
	}
	writer, check := template("musthave", full), template("musthave", meta+", status: {state: AtLatestKnown}")
	branch := raw(`{{- if eq "a" "b" }}`, "- "+writer, "- "+check, "{{- end }}")
	for name, c := range map[string]struct {
		spec, status      string
		named, subscribes bool
	}{
		"musthave":                      {list(writer), "", true, true},
		"mustonlyhave":                  {list(template("MustOnlyHave", meta)), "", true, false},
		"mustnothave":                   {list(template("mustnothave", full)), "", true, false},
		"a namespace selector":          {list(template("musthave", "metadata: {name: sub}, spec: {channel: a}")), "", true, false},
		"a selector that leaves it out": {list(template("mustnothave", "metadata: {name: sub}")), evaluated, false, false},
		"a check of the status":         {list(check), related, false, false},
		"a check of all":                {list(template("musthave", "spec: {name: pkg}")), related, false, false},
		"a check beside another's":      {list(check, template("musthave", "metadata: {name: other}, spec: {name: other}")), related, false, false},
		"an object selector":            {list("{complianceType: musthave, objectSelector: {}, objectDefinition: {" + kind + ", spec: {channel: a}}}"), related, true, false},
		"a templated name":              {list(template("musthave", `metadata: {name: "{{ .ObjectName }}"}, spec: {channel: a}`)), related, true, false},
		"ACM's kind of that name":       {list(strings.Replace(writer, "operators.coreos.com", "apps.open-cluster-management.io", 1)), "", false, false},
		"after a malformed template":    {list("{objectDefinition: {metadata: 1, spec: []}}", writer), "", true, true},
		"raw":                           {raw("- " + writer), evaluated, true, true},
		"a branch, not evaluated yet":   {branch, "lastEvaluatedGeneration: 1", true, true},
		"a branch that is taken":        {branch, related, true, false},
		"a branch that is not":          {branch, evaluated, false, false},
		"raw that only its status has":  {raw("Subscription: ]{{ . }}"), related, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			const document = "{metadata: {name: p, generation: 2}, spec: {remediationAction: %s, %s}, status: {%s}}"
			refs := decode[ConfigurationPolicy](t, fmt.Sprintf(document, "Enforce", c.spec, c.status)).Subscriptions
			assert.Equal(t, c.named, slices.ContainsFunc(refs, func(r SubscriptionRef) bool { return r.Names("ns", "sub") }), refs)
			assert.Equal(t, c.subscribes, slices.ContainsFunc(refs, func(r SubscriptionRef) bool { return r.Package == "pkg" }), refs)
			assert.Empty(t, decode[ConfigurationPolicy](t, fmt.Sprintf(document, "inform", c.spec, c.status)).Subscriptions)
		})
	}
}

func TestAPolicyKeepsNoTemplateAndIgnoresItsEvaluations(t *testing.T) {
	const document = `{metadata: {name: p, generation: 1, resourceVersion: "%d", annotations: {copy: hunter2}}, spec: {remediationAction: %s, object-templates: [
  {complianceType: musthave, objectDefinition: {apiVersion: v1, kind: Secret, stringData: {password: hunter2}}},
  {complianceType: mustnothave, objectDefinition: {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: sub}}}]}}`
	version := func(n int, action string) *ConfigurationPolicy {
		return decode[ConfigurationPolicy](t, fmt.Sprintf(document, n, action))
	}
	assert.NotContains(t, fmt.Sprintf("%#v", version(1, "enforce")), "hunter2")
	assert.True(t, version(2, "enforce").Unchanged(version(1, "enforce")))
	assert.False(t, version(2, "inform").Unchanged(version(1, "enforce")))
}

func TestAnApplicationKeepsOnlyItsOLMSubscriptions(t *testing.T) {
	const document = `{spec: {destination: {name: in-cluster}}, status: {health: {status: Healthy}, resources: [
  {group: apps, kind: Deployment, name: d}, {group: %s, kind: Subscription, namespace: ns, name: sub}]}}`
	with := decode[Application](t, fmt.Sprintf(document, "operators.coreos.com"))
	without := decode[Application](t, fmt.Sprintf(document, "apps.open-cluster-management.io"))
	assert.Equal(t, []SubscriptionRef{{Namespace: "ns", Name: "sub"}}, with.Subscriptions)
	assert.Equal(t, "in-cluster", with.Destination.Name)
	assert.Equal(t, &Application{Status: ApplicationStatus{Health: ApplicationVerdict{"Healthy"}}}, without)
	assert.False(t, with.Unchanged(without))
}
