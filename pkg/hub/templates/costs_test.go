package templates

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
)

func parseValue(text string) (*Document, error) {
	return Parse(map[string]any{"value": text}, field.NewPath("spec"), func(string) Rule { return Rule{Typed: true} })
}

func mustParse(t *testing.T, action string) *Document {
	t.Helper()
	document, err := parseValue("{{hub " + action + " hub}}")
	require.NoError(t, err)
	return document
}

// inputsWith has one ConfigMap, cm, whose key k has the text.
func inputsWith(text string) Inputs {
	return Inputs{
		Policy:     &metav1.ObjectMeta{Namespace: "apps", Name: "dev", Labels: map[string]string{"team": "a"}},
		Cluster:    &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: "c1", Labels: map[string]string{"region": "eu"}}},
		ConfigMaps: Listed([]corev1.ConfigMap{{ObjectMeta: metav1.ObjectMeta{Name: "cm"}, Data: map[string]string{"k": text}}}),
	}
}

func valueFor(t *testing.T, document *Document, in Inputs) any {
	t.Helper()
	content, _, err := document.Resolve(in)
	require.NoError(t, err)
	return content["value"]
}

func yamlTable(bytes int) string {
	var table strings.Builder
	for i := 0; table.Len() < bytes; i++ {
		fmt.Fprintf(&table, "c%d: gitops-1.21-for-the-cluster\n", i)
	}
	return table.String()
}

func TestEveryFunctionIsLinearCostedOrRefused(t *testing.T) {
	for name := range sprigFunctions {
		_, isRefused := refused[name]
		classes := 0
		for _, in := range []bool{linear.Has(name), costs[name] != nil, isRefused} {
			if in {
				classes++
			}
		}
		assert.Equal(t, 1, classes, name)
	}
	for name := range linear.Union(sets.KeySet(costs)) {
		_, err := parseValue("{{hub " + name + " hub}}")
		assert.NoError(t, err, "%s is listed, but does not exist", name)
	}
}

// The arguments are well within the limits, so only the cost of the call can refuse it.
func TestCostlyCallIsRefusedBeforeItRuns(t *testing.T) {
	for _, action := range []string{
		`trimAll (print (repeat 100000 "é") "ü") (repeat 100000 "ü")`,
		`trimall (print (repeat 100000 "é") "ü") (repeat 100000 "ü")`,
		`contains (repeat 100000 "x") (repeat 200000 "y")`,
		`replace (repeat 100000 "x") "" (repeat 200000 "y")`,
		`splitList (repeat 100000 "x") (repeat 200000 "y")`,
		`split "" (repeat 500000 "x")`,
		`splitn "" -1 (repeat 500000 "x")`,
		`has (dict (repeat 500000 "x") 1) (until 20000)`,
		`mulf ` + strings.Repeat("1e300 ", 300),
		`toYaml (until 140000)`,
		`deepCopy (until 140000)`,
		`merge dict (dict "a" (until 140000))`,
		`fromYaml (repeat 1500000 "#\n")`,
		`semverCompare (repeat 70000 "1") "1.0.0"`,
		`printf (repeat 1000000 "%d")`,
		`regexFindAll "x*y|x" (repeat 20000 "x") -1`,
		`regexSplit "\\Bx*y|x" (repeat 20000 "x") -1`,
		`regexReplaceAll "x*y|\\Qx" (repeat 20000 "x") ""`,
		`regexMatch "x{1000}y" (repeat 20000 "x")`,
		`regexMatch (print "(?i)" (repeat 50 "[B-\\x{1e942}]")) ""`,
	} {
		_, _, err := mustParse(t, "$_ := "+action).Resolve(inputsWith(""))
		name, _, _ := strings.Cut(action, " ")
		assert.ErrorIs(t, err, ErrLimit, "%.80s", action)
		assert.ErrorContains(t, err, "spec.value: "+name+": ", "%.80s", action)
	}
}

func TestOrdinaryCallsOnLargeInputPass(t *testing.T) {
	in := inputsWith(yamlTable(200_000))
	for _, call := range []string{
		`trimAll " \t\n" $text`, `contains "c77: gitops" $text`, `replace "gitops" "argo" $text`, `splitList "\n" $text`,
		`fromYaml $text | toYaml`, `fromYaml $text | toJson | fromJson`,
		`regexMatch "(?i)c77: [a-z-]+" $text`, `regexReplaceAll "\\s+" $text "-"`,
	} {
		assert.Equal(t, "false", valueFor(t, mustParse(t, `$text := fromConfigMap "" "cm" "k" hub}}{{hub `+call+" | empty"), in), call)
	}
	assert.Equal(t, "gitops-1.21-for-the-cluster",
		valueFor(t, mustParse(t, `index (fromConfigMap "" "cm" "k" | fromYaml) .ManagedClusterName`), inputsWith(yamlTable(1<<20))))
}

func TestLongSourceIsMetered(t *testing.T) {
	for _, action := range []string{
		`range 1000 hub}}{{hub $_ := add ` + strings.Repeat("1 ", 5000) + `hub}}{{hub end`,
		`range 1000 hub}}{{hub $_ := (dict)` + strings.Repeat(".a", 5000) + ` hub}}{{hub end`,
	} {
		_, _, err := mustParse(t, action).Resolve(inputsWith(""))
		assert.ErrorIs(t, err, errWork, "%.80s", action)
	}
	_, err := parseValue("{{hub " + strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000) + " hub}}")
	assert.ErrorIs(t, err, ErrLimit)
}

func TestYAMLCannotExpandWithoutBound(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 25 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	document := mustParse(t, `fromConfigMap "" "cm" "k" | fromYaml`)
	for _, text := range []string{bomb, "a: &a [*a]", "&a {<<: *a}"} {
		_, _, err := document.Resolve(inputsWith(text))
		assert.ErrorIs(t, err, ErrLimit)
	}
	_, _, err := document.Resolve(inputsWith(strings.Repeat("a: 1\n", 100_000)))
	assert.ErrorContains(t, err, `line 2: the key "a" repeats that of line 1`)
}

func TestErrorIsShort(t *testing.T) {
	_, _, err := mustParse(t, `fail (repeat 1000000 "x")`).Resolve(inputsWith(""))
	require.Error(t, err)
	assert.Less(t, len(err.Error()), 2000)
}

func TestEachVersionOfAConfigMapIsConvertedOnce(t *testing.T) {
	for name, action := range map[string]string{
		"fromYaml": `fromConfigMap "" "cm" "k" | fromYaml`,
		"fromJson": `fromConfigMap "" "cm" "k" | fromJson`,
		"lookup":   `lookup "v1" "ConfigMap" "" "cm"`,
		"list":     `lookup "v1" "ConfigMap" "" ""`,
	} {
		t.Run(name, func(t *testing.T) {
			document := mustParse(t, action+" | toJson")
			var seen []map[string]any
			document.program.Funcs(map[string]any{"toJson": func(m map[string]any) string { seen = append(seen, m); return fmt.Sprint(m) }})

			in := inputsWith(`{"a": "old"}`)
			assert.Contains(t, valueFor(t, document, in), "old")
			firstCost := document.run.budget
			assert.Contains(t, valueFor(t, document, in), "old")
			assert.Equal(t, reflect.ValueOf(seen[0]).Pointer(), reflect.ValueOf(seen[1]).Pointer())
			assert.Equal(t, firstCost, document.run.budget, "a cluster's cost must not depend on the clusters before it")
			assert.Contains(t, valueFor(t, document, inputsWith(`{"a": "new"}`)), "new")
		})
	}
}

func TestChangingAMapAffectsNoOtherCluster(t *testing.T) {
	in := inputsWith("a: {count: 0}")
	for action, want := range map[string]string{
		`$m := (fromConfigMap "" "cm" "k" | fromYaml).a hub}}{{hub set $m "count" (add1 $m.count)`:                 "map[count:1]",
		`$m := (lookup "v1" "ConfigMap" "" "cm").data hub}}{{hub len $m hub}}{{hub unset $m "k"`:                   "1map[]",
		`merge (dict "a" .ManagedClusterLabels) (dict "a" .PolicyMetadata.labels)`:                                 "map[a:map[region:eu team:a]]",
		`mergeOverwrite (dict "a" .PolicyMetadata.labels) (dict "a" .ManagedClusterLabels) | values | first | len`: "2",
	} {
		document := mustParse(t, action)
		for range 2 {
			assert.Equal(t, want, valueFor(t, document, in), action)
		}
	}
	assert.Equal(t, inputsWith("a: {count: 0}"), in)
}

// With the race detector, this finds state that two policies share.
func TestDocumentsRunConcurrently(t *testing.T) {
	in := inputsWith("a: {b: c}")
	labels := maps.Clone(in.Cluster.Labels)
	var group sync.WaitGroup
	for range 4 {
		document := mustParse(t, `merge (dict "l" .ManagedClusterLabels) (dict "l" .PolicyMetadata.labels) (fromConfigMap "" "cm" "k" | fromYaml) | toJson`)
		group.Go(func() {
			for range 50 {
				content, _, err := document.Resolve(in)
				assert.NoError(t, err)
				assert.Equal(t, `{"a":{"b":"c"},"l":{"region":"eu","team":"a"}}`, content["value"])
			}
		})
	}
	group.Wait()
	assert.Equal(t, labels, in.Cluster.Labels)
}
