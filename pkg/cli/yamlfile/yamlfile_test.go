package yamlfile_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

func TestEverySpellingGivesTheSameObject(t *testing.T) {
	const plain = "kind: A\nv: 1.10\nok: true\ns: a/😀\n"
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, "\n", "\r\n"))
		require.NoError(t, err)
		return encoded
	}
	for name, input := range map[string]string{
		"comments":   "# a\n---\n---\n" + plain + "---\n# b\n",
		"Windows":    "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16LE":   utf16(unicode.LittleEndian),
		"UTF-16BE":   utf16(unicode.BigEndian),
		"JSON":       "{\n\t\"kind\":\"A\",\"v\":1.10,\"ok\":true,\"s\":\"a\\/\\ud83d\\ude00\"}",
		"List":       "kind: List\nitems:\n- {kind: A, v: 1.10, ok: yes, s: a/😀}",
		"merged key": "kind: A\n<<: {kind: B, v: 1.10, ok: on, s: a/😀}",
	} {
		documents, err := yamlfile.Read("f", strings.NewReader(input))
		require.NoError(t, err, name)
		require.Len(t, documents, 1, name)
		assert.Equal(t, map[string]any{"kind": "A", "v": json.Number("1.10"), "ok": true, "s": "a/😀"}, documents[0].Object(), name)
	}
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for input, want := range map[string]string{
		"title\n\n# a\nb: 1":                           `f:1: invalid YAML: this line is not a key with a value`,
		"a: 1\n---\ntitle\nb: 1":                       `f:3: invalid YAML: this line is not a key with a value`,
		"a:\n  b: 1\n  c: 1\n  d: 1\n e: 1\nf: 1":      `f:5: invalid YAML: did not find expected key: " e: 1"`,
		"a: 1\nb: {{ .Values.b }}":                     "f:2: a template stands outside quotes",
		"{{- if .Values.a }}\na: 1\n{{- end }}":        "helm template",
		"a:\n\tb: 1":                                   `: "\tb: 1"`,
		"a:\n\u00A0\u00A0b: 1":                         `f:2: the key "\u00a0\u00a0b" begins with an invisible character`,
		"a: 1\n---\n\uFEFFb: 1":                        `f:3: the key "\ufeffb" begins with an invisible character`,
		"a\x00:\x00 \x001\x00":                         "f:1: this is not UTF-8, or UTF-16 with a byte order mark",
		"a:\n  <<: 1":                                  "f:2: yaml: map merge requires map",
		"&a {<<: *a}":                                  "contains itself",
		"a: 1\nb: caf\xe9":                             "f:2: this is not UTF-8",
		"```yaml\na: 1\n```":                           ": \"```yaml\"",
		"a:\u00A01\nb: 2":                              `: "a:\u00a01"`,
		"a:\n\tb: 1\nc: 1\nd: |\n  {{ x }}":            "f:2: invalid YAML: found character",
		"a: 1\nb: 1\nc: 1\nd: 1\ne: {{ .Values.e }}-x": "f:5: invalid YAML: a template stands outside quotes",
		"a: &a [*a]":                                   "an alias refers to itself",
		"a: !vault x":                                  "f:1: the tag !vault",
		bomb:                                           "limit of 8 MiB once its aliases are expanded",
		strings.Repeat("#", yamlfile.MaxSize+1):        "f: the input is larger than the limit of 8 MiB",
	} {
		_, err := yamlfile.Read("f", strings.NewReader(input))
		assert.ErrorContains(t, err, want)
	}
}

func TestTheLastOfARepeatedKeyCounts(t *testing.T) {
	documents, err := yamlfile.Parse("f", []byte("kind: List\nitems:\n- a: 1\n  a: 1\n- b: 1\n- c: 1\n  c: 2"))
	require.NoError(t, err)
	assert.Equal(t, []yamlfile.Repeat{{Position: yamlfile.Position{File: "f", Line: 4}, Key: "a", First: 3}}, documents[0].Repeats)
	assert.Empty(t, documents[1].Repeats)
	assert.True(t, documents[2].Repeats[0].Differs)
	assert.Equal(t, map[string]any{"c": json.Number("2")}, documents[2].Value)
}

func TestASeriesOfJSONObjects(t *testing.T) {
	documents, err := yamlfile.Parse("f", []byte("{\"a\":1}\n\n{\"a\":2}{\"a\":3}"))
	require.NoError(t, err)
	require.Len(t, documents, 3)
	assert.Equal(t, 3, documents[1].Line)
}

func TestDecodeIsStrict(t *testing.T) {
	documents, err := yamlfile.Parse("f", []byte("kind: List\nitems:\n- {channel: 1.10}\n- {Channel: a}\n- {channel: a}"))
	require.NoError(t, err)
	var spec struct {
		Channel string `json:"channel"`
	}
	assert.ErrorContains(t, documents[0].Decode(&spec), "put the value in quotes")
	assert.ErrorContains(t, documents[1].Decode(&spec), `f:4: unknown field "Channel"`)
	require.NoError(t, documents[2].Decode(&spec))
	assert.Equal(t, "a", spec.Channel)
}
