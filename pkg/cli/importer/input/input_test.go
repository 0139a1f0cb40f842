package input_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer/input"
)

const subscription = "apiVersion: operators.coreos.com/v1alpha1\nkind: Subscription\nmetadata: {name: gitops}\nspec: {channel: 1.10, source: a}\n"

type files map[string]string

// enter writes the files into a new working directory.
func (f files) enter(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range f {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func (f files) read(t *testing.T, names ...string) *input.Input {
	f.enter(t)
	in, err := input.Read(names, nil)
	require.NoError(t, err)
	return in
}

func lost(in *input.Input) (messages []string) {
	for _, note := range in.Notes {
		if note.Lost {
			messages = append(messages, note.Position.String()+": "+note.Message)
		}
	}
	return messages
}

func asJSON(t *testing.T, value any) string {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

func TestKustomizeRendersOverlaysSilently(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("# a comment\n" + subscription)
	require.NoError(t, err)
	tree := files{
		"base/kustomization.yaml": "\uFEFFresources: [s.yaml]",
		"base/s.yaml":             utf16,
		"part/kustomization.yaml": "kind: Component\npatchesStrategicMerge: [p.yaml]",
		"part/p.yaml":             strings.Replace(subscription, "channel: 1.10, source: a", "source: mirror", 1),
		"prod/kustomization.yaml": `bases: [../base]
components: [../part]
namePrefix: p-
namespace: ops
vars: [{name: V, objref: {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, name: gitops}}]
transformers: [t.yaml]
patches: [{target: {kind: Subscription}, patch: '[{"op": "add", "path": "/metadata/annotations", "value": {"a": "yes"}}]'}]`,
		"prod/t.yaml":       "{apiVersion: builtin, kind: SuffixTransformer, metadata: {name: t}, suffix: -s, fieldSpecs: [{path: metadata/name}]}",
		"prod/unlisted.yml": subscription,
	}
	terminal, err := os.Create(filepath.Join(t.TempDir(), "terminal"))
	require.NoError(t, err)
	var logs bytes.Buffer
	stdout, stderr, writer := os.Stdout, os.Stderr, log.Writer()
	defer func() { os.Stdout, os.Stderr = stdout, stderr; log.SetOutput(writer) }()
	for _, name := range []string{".", "prod", "prod/kustomization.yaml"} {
		os.Stdout, os.Stderr = terminal, terminal
		log.SetOutput(&logs)
		in := tree.read(t, name)
		os.Stdout, os.Stderr = stdout, stderr
		require.Empty(t, lost(in))
		require.Len(t, in.Documents, 1)
		d := in.Documents[0]
		assert.Equal(t, "base/s.yaml:2 prod", d.String()+" "+d.Unit)
		assert.Equal(t, `{"annotations":{"a":"yes"},"name":"p-gitops-s","namespace":"ops"}`, asJSON(t, d.Object()["metadata"]))
		assert.Equal(t, `{"channel":1.10,"source":"mirror"}`, asJSON(t, d.Object()["spec"]))
		assert.Equal(t, name != "prod/kustomization.yaml", len(in.Notes) == 1, "the unlisted file is a remark")
	}
	printed, err := os.ReadFile(terminal.Name())
	require.NoError(t, err)
	assert.Empty(t, string(printed)+logs.String())
}

func TestNothingIsFetchedOrRun(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	const builtin = "{apiVersion: builtin, metadata: {name: t}, kind: "
	for _, k := range []string{
		"resources: [URL]", "Resources: [URL]", "bases: [URL]", "components: [URL]", "components: ['git::URL']", "crds: [URL]",
		"configurations: [URL]", "generators: [URL]", "transformers: [URL]", "validators: [URL]", "openapi: {path: URL}",
		"patches: [{path: URL}]", "patchesJson6902: [{path: URL}]", "patchesStrategicMerge: [URL]", "replacements: [{path: URL}]",
		"configMapGenerator: [{name: a, files: [k=URL]}]", "secretGenerator: [{name: a, envs: [URL]}]", "configMapGenerator: [{name: a, env: URL}]",
		"helmCharts: [{name: a, repo: URL}]", "helmChartInflationGenerator: [{chartName: a, chartRepoUrl: URL}]",
		"transformers: [t.yaml]", "transformers: [patched]", "resources: [nested]",
		"transformers: ['" + builtin + "PatchStrategicMergeTransformer, paths: [URL]}']",
		"transformers: ['" + builtin + "ValueAddTransformer, TargetFilePath: URL}']",
		"transformers: ['" + builtin + "ReplacementTransformer, replacements: [{path: URL}]}']",
		"generators: ['" + builtin + "ConfigMapGenerator, files: [URL]}']",
		"generators: ['" + builtin + "HelmChartInflationGenerator, name: a, repo: URL}']",
		"generators: ['{apiVersion: example.com/v1, kind: Mine, metadata: {name: a}}']",
	} {
		tree := files{
			"k/kustomization.yaml":         k,
			"k/t.yaml":                     builtin + "PatchTransformer, path: URL}",
			"k/nested/kustomization.yaml":  "resources: [URL]",
			"k/patched/t.yaml":             builtin + "PatchTransformer, path: local.yaml}",
			"k/patched/kustomization.yaml": "resources: [t.yaml]\npatches: [{patch: '" + builtin + "PatchTransformer, path: URL}'}]",
			"s.yaml":                       subscription,
		}
		for name := range tree {
			tree[name] = strings.ReplaceAll(tree[name], "URL", server.URL+"/org/repo")
		}
		in := tree.read(t, "k/kustomization.yaml", "s.yaml")
		require.Len(t, lost(in), 1, k)
		assert.Regexp(t, "is never (fetched|run).*kustomize build", lost(in)[0], k)
		assert.Len(t, in.Documents, 1, k)
	}
	files{"other.yaml": "resources: [" + server.URL + "/a]"}.enter(t)
	require.NoError(t, os.Symlink("other.yaml", "kustomization.yaml"))
	in, err := input.Read([]string{"."}, nil)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(lost(in), ""), "is never fetched")
	assert.Zero(t, requests.Load())
}

func TestOneBadPartDoesNotStopTheOthers(t *testing.T) {
	in := files{
		"README.md": "text", "good.yaml": subscription, "bad.yaml": "title\n\n" + subscription,
		"base/kustomization.yaml": "resources: [s.yaml]", "base/s.yaml": subscription,
		"broken/kustomization.yaml": "resources: [../base, gone.yaml]",
		"chart/Chart.yaml":          "name: a", "chart/templates/s.yaml": subscription,
		"loop1/kustomization.yaml": "resources: [../a, ../loop2]", "a/kustomization.yaml": "resources: [s.yaml]", "a/s.yaml": subscription,
		"unused/kustomization.yaml": "kind: Component\nresources: [s.yaml]", "unused/s.yaml": subscription, "loop2/kustomization.yaml": "resources: [../loop1]",
		"self/kustomization.yaml": "transformers: [.]",
	}.read(t, ".")
	require.Len(t, in.Documents, 1)
	assert.Equal(t, "good.yaml", in.Documents[0].File)
	require.Len(t, lost(in), 5)
	for i, want := range []string{"helm template", "^bad.yaml:1: invalid YAML", "refers to gone.yaml", "cycle", "includes itself"} {
		assert.Regexp(t, want, lost(in)[i])
	}
}

func TestTheBaseOfAnUnreadableOverlayIsInDoubt(t *testing.T) {
	in := files{"base/kustomization.yaml": "resources: [s.yaml]", "base/s.yaml": subscription, "prod/kustomization.yaml": "resources: [../base"}.read(t, ".")
	require.Len(t, lost(in), 1)
	assert.Equal(t, []string{"prod/kustomization.yaml cannot be read, and may change base/kustomization.yaml"}, in.Documents[0].Doubts)
}

func TestARepeatedKey(t *testing.T) {
	for repeat, doubts := range map[string]int{"kind: Subscription": 0, "kind: Other": 1} {
		for _, name := range []string{".", "s.yaml"} {
			in := files{"kustomization.yaml": "resources: [s.yaml]", "s.yaml": subscription + repeat}.read(t, name)
			assert.Empty(t, in.Notes)
			assert.Len(t, in.Documents[0].Repeats, 1)
			assert.Equal(t, repeat, "kind: "+in.Documents[0].GroupVersionKind().Kind)
			assert.Len(t, in.Documents[0].Doubts, doubts)
		}
	}
}

func TestErrors(t *testing.T) {
	doubling, many := files{"l0/kustomization.yaml": "resources: [s.yaml]", "l0/s.yaml": subscription}, files{}
	for i := range 30 {
		for _, side := range []string{"a", "b"} {
			doubling[fmt.Sprintf("%s%d/kustomization.yaml", side, i)] = fmt.Sprintf("namePrefix: %s\nresources: [../l%d]", side, i)
		}
		doubling[fmt.Sprintf("l%d/kustomization.yaml", i+1)] = fmt.Sprintf("resources: [../a%d, ../b%[1]d]", i)
	}
	for i := range input.MaxFiles {
		many[fmt.Sprint(i)] = ""
	}
	half := "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a, *a, *a]\n"
	for want, tree := range map[string]files{
		"a PolicyGenTemplate is ZTP input": {"crs/s.yaml": subscription, "site.yaml": "{apiVersion: ran.openshift.io/v1, kind: PolicyGenTemplate}"},
		"a SiteConfig is ZTP input":        {"kustomization.yaml": "generators: [s.yaml]", "s.yaml": "{apiVersion: ran.openshift.io/v1, kind: SiteConfig}"},
		"this is a Helm chart":             {"Chart.yaml": "name: a"},
		"more than 5000 times":             doubling,
		"more than 5000 files":             many,
		"b.yaml: the input is larger":      {"a.yaml": strings.Repeat("#", 5<<20), "b.yaml": strings.Repeat("#", 5<<20)},
		"references are expanded":          {"kustomization.yaml": "resources: [a.yaml, b.yaml]", "a.yaml": subscription + half, "b.yaml": subscription + half},
	} {
		tree.enter(t)
		_, err := input.Read([]string{"."}, nil)
		assert.ErrorContains(t, err, want)
	}
	for text, want := range map[string]string{"title\na: 1": "stdin:1: invalid YAML", "a: '{{ .Values.a }}'": "helm template"} {
		_, err := input.Read([]string{"-"}, strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
	_, err := input.Read([]string{"gone", "-"}, strings.NewReader(subscription))
	assert.ErrorContains(t, err, "gone: no such file")
}

func TestAliasesInAnInlinePatchAreLimited(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	in := files{"kustomization.yaml": fmt.Sprintf("patches: [{patch: %q}]", subscription+bomb)}.read(t, ".")
	require.Len(t, lost(in), 1)
	assert.Contains(t, lost(in)[0], "limit of 8 MiB")
}
