// Package templates_test compares the manager's templates with ACM's library, go-template-utils,
// which the product does not link.
package templates_test

import (
	"encoding/json"
	"testing"

	acm "github.com/stolostron/go-template-utils/v7/pkg/templates"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

var cluster = &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: "c1", Labels: map[string]string{"region": "eu"}}}

func parse(text string) (*templates.Document, error) {
	return templates.Parse(map[string]any{"value": text}, field.NewPath("spec"), func(string) templates.Rule { return templates.Rule{Typed: true} })
}

// ours returns the resolved document as JSON.
func ours(t *testing.T, text string) string {
	t.Helper()
	document, err := parse(text)
	require.NoError(t, err, text)
	content, _, err := document.Resolve(templates.Inputs{Policy: &metav1.ObjectMeta{}, Cluster: cluster})
	require.NoError(t, err, text)
	encoded, err := json.Marshal(content)
	require.NoError(t, err)
	return string(encoded)
}

func theirs(t *testing.T, text string) string {
	t.Helper()
	// No template here reads the hub, so the library needs no clients.
	resolver, err := acm.NewResolverWithClients(nil, nil, acm.Config{StartDelim: "{{hub", StopDelim: "hub}}"})
	require.NoError(t, err)
	document, err := json.Marshal(map[string]string{"value": text})
	require.NoError(t, err)
	result, err := resolver.ResolveTemplate(document, struct {
		ManagedClusterName   string
		ManagedClusterLabels map[string]string
	}{cluster.Name, cluster.Labels}, nil)
	require.NoError(t, err, text)
	return string(result.ResolvedJSON)
}

func TestValuesMatchACM(t *testing.T) {
	for _, text := range []string{
		`{{name}} {{hub .ManagedClusterName hub}} {{hub- index .ManagedClusterLabels "region" | upper hub}}`,
		`{{hub .ManagedClusterLabels.zone | default "a" hub}}`,
		`{{hub range $i, $n := until 3 hub}}{{hub if $i hub}},{{hub end hub}}{{hub printf "%02d" $n hub}}{{hub end hub}}`,
		`{{hub "24" | toInt hub}}`,
		`{{hub "true" | toBool hub}}`,
		`{{hub "[a, 1, {b: c}]" | toLiteral hub}}`,
	} {
		assert.JSONEq(t, theirs(t, text), ours(t, text), text)
	}
}

// Each result is encoded, since in ACM a newline or a quote would alter the document around it.
func TestFunctionsThatACMAddsMatch(t *testing.T) {
	const value = `(dict "b" (list 1 1.5 "<x>" "1.10" "yes" (dict "c" "two\nlines\n") (list)) "a10" true "a9" "")`
	for _, call := range []string{
		`toYaml ` + value, `toYAML ` + value, `toYaml "text"`,
		`toJSON ` + value, `mustToJSON ` + value, `toRawJSON ` + value, `mustToRawJSON ` + value,
		`fromYaml "a: [1, 1.10, 0x10, yes, true, ~, 2026-01-02]\nb: {1: x}"`, `fromYAML "a: &a {b: 1}\nc: {<<: *a, d: 2}"`,
		`fromJSON "{\"a\": [1, null]}"`, `mustFromJSON "[1.5]"`,
		`base64enc "é"`, `b64enc "a"`, `base64dec "w6k="`, `b64dec "YQ=="`,
		`indent 2 " a\nb\n"`, `nindent 2 "a\nb"`, `atoi "12"`, `slice (list 1 2 3) 1`,
	} {
		text := `{{hub ` + call + ` | printf "%#v" | b64enc hub}}`
		assert.JSONEq(t, theirs(t, text), ours(t, text), call)
	}
}

func TestEverySprigFunctionOfACMIsAvailableOrRefusedWithAReason(t *testing.T) {
	for _, name := range acm.AvailableSprigFunctions() {
		if _, err := parse("{{hub " + name + " hub}}"); err != nil {
			assert.ErrorContains(t, err, name+" is not available: ")
		}
	}
}
