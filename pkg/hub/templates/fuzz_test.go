package templates

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// FuzzResolve checks what must be true of any template, whether it fails or not.
func FuzzResolve(f *testing.F) {
	for _, seed := range []string{
		`a {{hub- .ManagedClusterLabels.region | upper -hub}} {{ b }}`,
		`{{hub index .ManagedClusterLabels "zone" | default "}}" hub}}`,
		`{{hub range $k, $v := fromConfigMap "" "cm" "k" | fromYaml hub}}{{hub if eq $k "a" hub}}{{hub continue hub}}{{hub end hub}}{{hub $v hub}}{{hub end hub}}`,
		`{{hub with (lookup "v1" "ConfigMap" "" "cm").data hub}}{{hub set . "x" 'x' | toJson | toLiteral hub}}{{hub else hub}}-1{{hub end hub}}`,
		`{{hub merge (dict "a" .ManagedClusterLabels) (dict "a" .PolicyMetadata.labels) | toYaml | indent 2 hub}}`,
		`{{hub $n := -1 hub}}{{hub $n = regexSplit "\\b" "a b" $n | len hub}}{{hub printf "%03d" $n | toInt hub}}`,
		`{{hub copyConfigMapData "" "cm" hub}}{{hub /* comment */ hub}}`,
	} {
		f.Add(seed, "a: [1, 2]\nb: {c: d}")
	}
	f.Fuzz(func(t *testing.T, text, stored string) {
		if !strings.Contains(text, startDelim) {
			text = startDelim + " " + text + " " + stopDelim
		}
		document, err := Parse(map[string]any{"before": "{{hub 1 hub}}", "value": text, "zlast": "{{hub 2 hub}}"},
			field.NewPath("spec"), func(string) Rule { return Rule{Typed: true} })
		var failure *Error
		if err != nil {
			require.ErrorAs(t, err, &failure)
			require.Equal(t, "spec.value", failure.Field, "the rewritten source must parse if the template does")
			return
		}
		in := inputsWith(stored)
		first, _, err := document.Resolve(in)
		second, _, secondErr := document.Resolve(in)
		require.Equal(t, inputsWith(stored), in, "the inputs must not change")
		require.Equal(t, err == nil, secondErr == nil, "the same inputs must give the same result")
		require.Equal(t, first, second, "the same inputs must give the same result")
		if err != nil {
			require.ErrorAs(t, err, &failure)
			return
		}
		require.Equal(t, map[string]any{"before": "1", "value": first["value"], "zlast": "2"}, first, "the other values must not change")
		_, err = json.Marshal(first)
		require.NoError(t, err)
	})
}

// FuzzFromYAML checks that fromYAML gives what the library does.
func FuzzFromYAML(f *testing.F) {
	for _, seed := range []string{
		"", "# only a comment", "~", "a: 1\n---\nb: 2",
		"a: [1, 0x10, 1.10, 1e3, .inf, yes, true, null, '1', 2026-01-02, !!binary aGk=, !custom x, ! 1, <<]\nb: |\n  text\nc:",
		"1: a\ntrue: b\n~: c\n0x1: d",
		"base: &b {a: 1, b: 2}\none: {<<: *b, a: 3}\nmany: {<<: [{c: 1, <<: {d: 1}}, *b, {c: 2, d: 2}], '<': 1}",
		"a: &k key\n*k : 1\nb: {<<: {1: x}}\nc: {2: y, <<: {z: 1}}",
		"a: &k b\n*k : 1\nb: 2", "a: {<<: {~: 1}}",
		"a: 1\na: 2", "<<: 1", "[a]: 1", "a: [",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := fromYAML(text)
		var want any
		wantErr := yamlv3.Unmarshal([]byte(text), &want)
		switch {
		case errors.Is(err, ErrLimit):
		case wantErr != nil:
			require.Error(t, err)
		default:
			require.NoError(t, err)
			// NaN is not equal to itself, but prints the same.
			require.Equal(t, fmt.Sprintf("%#v", want), fmt.Sprintf("%#v", got))
		}
	})
}
