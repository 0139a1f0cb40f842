package templates_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

const awkward = "it's: \"x\"\nother: {{hub 1 hub}}\n"

func resolve(t *testing.T, text string) (any, error) {
	t.Helper()
	document, err := templates.Parse(map[string]any{"value": text, "other": "kept"}, field.NewPath("spec"),
		func(string) templates.Rule { return templates.Rule{Typed: true} })
	if err != nil {
		return nil, err
	}
	content, _, err := document.Resolve(templates.Inputs{
		Policy: &metav1.ObjectMeta{Namespace: "apps", Name: "dev"},
		Cluster: &clusterv1.ManagedCluster{
			ObjectMeta: metav1.ObjectMeta{Name: "c1", Labels: map[string]string{"region": "eu"}},
			Spec:       clusterv1.ManagedClusterSpec{ManagedClusterClientConfigs: []clusterv1.ClientConfig{{URL: "https://c1.example.com"}}},
		},
		ConfigMaps: templates.Listed([]corev1.ConfigMap{
			{ObjectMeta: metav1.ObjectMeta{Name: "cm"}, Data: map[string]string{"n": "24", "word": "many", "awkward": awkward}},
			{ObjectMeta: metav1.ObjectMeta{Name: "small", Labels: map[string]string{"a": "b"}}, Data: map[string]string{"k": "v"}},
		}),
	})
	if err == nil {
		assert.Equal(t, map[string]any{"value": content["value"], "other": "kept"}, content, "only the value changes")
	}
	return content["value"], err
}

func TestValues(t *testing.T) {
	for text, want := range map[string]any{
		`{{name}} {{hub .ManagedClusterName hub}} {{ .x }}`:                                                      "{{name}} c1 {{ .x }}",
		`a {{hub- .ManagedClusterLabels.region -hub}} b`:                                                         "aeub",
		`{{hub index .ManagedClusterLabels "region" | upper hub}}`:                                               "EU",
		`{{hub index .ManagedClusterLabels "zone" | default "a" hub}}`:                                           "a",
		`{{hub .ManagedClusterLabels.zone | default "a" hub}}`:                                                   "a",
		`{{hub .PolicyMetadata.name hub}}`:                                                                       "dev",
		`{{hub fromConfigMap "" "cm" "awkward" hub}}`:                                                            awkward,
		`{{hub fromConfigMap "apps" "cm" "n" hub}}`:                                                              "24",
		`{{hub fromConfigMap "" "cm" "n" | toInt hub}}`:                                                          24,
		`n={{hub fromConfigMap "" "cm" "n" | toInt hub}}`:                                                        "n=24",
		`{{hub fromConfigMap "" "cm" "no" | default "3" | toInt hub}}`:                                           3,
		`{{hub fromConfigMap "" "cm" "no" | toInt | default 3 hub}}`:                                             3,
		`{{hub if fromConfigMap "" "cm" "no" hub}}a{{hub else hub}}b{{hub end hub}}`:                             "b",
		`{{hub $x := "true" hub}} {{hub $x | toBool hub}}`:                                                       true,
		`{{hub "[a, 1]" | toLiteral hub}}`:                                                                       []any{"a", int64(1)},
		`{{hub copyConfigMapData "" "small" hub}}`:                                                               map[string]any{"k": "v"},
		`{{hub dict "a" 1 "b" 2 | toYAML | indent 2 hub}}`:                                                       "a: 1\n  b: 2",
		`{{hub dict "b" 1 "c" 1 "a" 2 | keys | join "," hub}}`:                                                   "a,b,c",
		`{{hub range $i, $n := seq 1 3 | splitList " " hub}}{{hub printf "%02d%s" $i $n hub}}{{hub end hub}}`:    "001012023",
		`{{hub range (lookup "v1" "ConfigMap" "" "" "a=b").items hub}}{{hub .metadata.name hub}}{{hub end hub}}`: "small",
		`{{hub (index (lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" .ManagedClusterName).spec.managedClusterClientConfigs 0).url hub}}`: "https://c1.example.com",
	} {
		got, err := resolve(t, text)
		if assert.NoError(t, err, text) {
			assert.Equal(t, want, got, text)
		}
	}
}

func TestErrors(t *testing.T) {
	for action, want := range map[string]string{
		`fromConfigMap "" "cm" "no" | toInt`:                                      `ConfigMap apps/cm has no key "no"`,
		`fromConfigMap "" "no" "n"`:                                               `there is no ConfigMap apps/no to read the key "n"`,
		`fromConfigMap "" "cm" "word" | toInt`:                                    `"many" is not an integer (after reading the key "word" of ConfigMap apps/cm)`,
		`fromConfigMap "" "cm" "word" | toBool`:                                   `neither true nor false`,
		`(lookup "v1" "ConfigMap" "" "cm").data.no`:                               `.data.no has no value: provide one, or add | default (after reading ConfigMap apps/cm)`,
		`printf "%s" .ManagedClusterLabels.zone`:                                  `.ManagedClusterLabels.zone has no value`,
		`index .ManagedClusterLabels "zone"`:                                      `no label "zone"`,
		`.Nothing`:                                                                `can't evaluate field Nothing`,
		`fromConfigMap "other" "cm" "n"`:                                          `namespace "other" cannot be read`,
		`lookup "v1" "Secret" "" "s"`:                                             `reads only ConfigMaps`,
		`lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" "c2"`: `its own ManagedCluster`,
		`fromSecret "" "s" "k"`:                                                   `no secrets`,
		`now`:                                                                     `clock`,
		`randInt 1 9`:                                                             `random`,
		`_begin`:                                                                  `no function "_begin"`,
		`"!" | b64dec`:                                                            `illegal base64`,
		`"/w==" | b64dec`:                                                         `UTF-8`,
		`"[&a x, *a]" | toLiteral`:                                                `aliases`,
		`"" | toLiteral`:                                                          `empty value`,
		`if`:                                                                      `cannot be parsed`,
		`define "a" hub}}{{hub template "a" hub}}{{hub end hub}}{{hub template "a"`: `recursion`,
	} {
		_, err := resolve(t, "{{hub "+action+" hub}}")
		assert.ErrorContains(t, err, "spec.value: ", action)
		assert.ErrorContains(t, err, want, action)
	}
}

func TestKeysMayHaveNoTemplate(t *testing.T) {
	_, err := templates.Parse(map[string]any{"{{hub 1 hub}}": ""}, field.NewPath("spec"), nil)
	require.ErrorContains(t, err, "only values may")
}

func TestLimits(t *testing.T) {
	for _, action := range []string{
		`range 9000000000000 hub}}{{hub end`,
		`repeat 9000000000000 "x"`,
		`repeat 300000 "x"`,
		`until 9000000000000`,
		`untilStep 0 9223372036854775807 9223372036854775806`,
		`seq 9000000000000`,
		`nindent 9000000000000 "x"`,
		`printf "%999999d" (until 9999)`,
		`until 50000 | uniq`,
		`replace "" (repeat 99999 "x") (repeat 99999 "x")`,
		`regexFindAll "x*y|x" (repeat 999999 "x") -1`,
		`$s := "x" hub}}{{hub range 99 hub}}{{hub $s = print $s $s hub}}{{hub end`,
		`$l := list hub}}{{hub range 99 hub}}{{hub $l = list $l $l hub}}{{hub end`,
		`$d := dict hub}}{{hub set $d "self" $d`,
		`$d := dict hub}}{{hub range 99 hub}}{{hub $_ := merge $d (dict "x" $d) (dict "x" $d) hub}}{{hub end`,
	} {
		_, err := resolve(t, "{{hub "+action+" hub}}")
		assert.ErrorIs(t, err, templates.ErrLimit, action)
	}
}
