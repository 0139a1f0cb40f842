package chart_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// documents holds rendered objects of any kind, by Kind/namespace/name.
type documents map[string]map[string]any

func renderAny(t *testing.T, args ...string) documents {
	t.Helper()
	out, err := helm(t, append([]string{"template", "gitops", chart, "--namespace=hub"}, args...)...)
	require.NoError(t, err)
	objects, err := kube.Decode(out)
	require.NoError(t, err)
	rendered := documents{}
	for _, object := range objects {
		key := object.GetKind() + "/" + object.GetNamespace() + "/" + object.GetName()
		require.NotContains(t, rendered, key, "rendered twice")
		rendered[key] = object.Object
	}
	return rendered
}

// names returns the namespace/name of each object of a kind.
func (d documents) names(kind string) []string {
	var names []string
	for key := range d {
		if name, ok := strings.CutPrefix(key, kind+"/"); ok {
			names = append(names, name)
		}
	}
	return names
}

// at follows keys and indexes into an object that must exist, and returns nil for a missing key.
func (d documents) at(t *testing.T, key string, path ...any) any {
	t.Helper()
	require.NotNil(t, d[key], key)
	var value any = d[key]
	for _, step := range path {
		if index, ok := step.(int); ok {
			list, _ := value.([]any)
			require.Greater(t, len(list), index, path)
			value = list[index]
		} else {
			fields, _ := value.(map[string]any)
			value = fields[step.(string)]
		}
	}
	return value
}

func requireRefused(t *testing.T, cases map[string][]string) {
	for want, args := range cases {
		t.Run(want, func(t *testing.T) {
			_, err := helm(t, append([]string{"template", "gitops", chart, "--namespace=hub"}, args...)...)
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestObjectFlags(t *testing.T) {
	for values, want := range map[string][]string{
		`{}`:                  {},
		`{"allowedKinds":[]}`: {"--object-kinds="},
		`{"allowedKinds":["ConfigMap","Mouse.example.com=mice"]}`: {"--object-kinds=ConfigMap,Mouse.example.com=mice"},
		`{"enablePolicyOverride":true}`:                           {},
		`{"enablePolicyOverride":false}`:                          {"--enable-policy-override=false"},
		`{"policy":"sync","enablePolicyOverride":false}`:          {"--policy=sync"},
		`{"policy":"create-only","enablePolicyOverride":true}`:    {"--policy=create-only", "--enable-policy-override=true"},
	} {
		t.Run(values, func(t *testing.T) {
			args := one[*appsv1.Deployment](t, render(t, "--set-json=objects="+values)).Spec.Template.Spec.Containers[0].Args
			got := []string{}
			for _, arg := range args {
				if strings.HasPrefix(arg, "--object-kinds") || strings.HasPrefix(arg, "--policy") || strings.HasPrefix(arg, "--enable-policy") {
					got = append(got, arg)
				}
			}
			assert.Equal(t, want, got)
		})
	}
	requireRefused(t, map[string][]string{
		"cannot have Secret": {"--set=objects.allowedKinds={Secret}"},
		"allowedKinds":       {"--set=objects.allowedKinds={*}"},
		"policy":             {"--set=objects.policy=never"},
	})
}

func TestTheAgentsPullSecrets(t *testing.T) {
	const variables = "--set-json=agent.deploymentConfig.customizedVariables="
	config := one[*addonv1beta1.AddOnDeploymentConfig](t, render(t, variables+`[{"name":"imagePullSecrets","value":"a,b"}]`))
	assert.Equal(t, []addonv1beta1.CustomizedVariable{{Name: "imagePullSecrets", Value: "a,b"}}, config.Spec.CustomizedVariables)
	requireRefused(t, map[string][]string{"imagePullSecrets": {variables + `[{"name":"pullSecret","value":"a"}]`}})
}

func TestDefaultKindsAreTheManagers(t *testing.T) {
	content, err := os.ReadFile(chart + "/values.yaml")
	require.NoError(t, err)
	var values struct {
		Objects struct{ AllowedKinds []string }
	}
	require.NoError(t, yaml.Unmarshal(content, &values))
	assert.Equal(t, kinds.Default, strings.Join(values.Objects.AllowedKinds, ","))
}

func TestHubTemplatesPassThrough(t *testing.T) {
	const text = `{{hub- fromConfigMap "" "a-name-that-makes-this-line-long" (printf "%s  it's: max" .ManagedClusterName) | toInt -hub}}` + "\n{{ .plain }}"
	policy := map[string]any{"clusterInfo": map[string]any{"data": map[string]any{"size": text}}}
	values, err := yaml.Marshal(map[string]any{"defaultPolicy": policy, "environments": []any{map[string]any{"name": "dev", "policy": policy}}})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "values.yaml")
	require.NoError(t, os.WriteFile(path, values, 0o600))

	rendered := renderAny(t, placements, "--values="+path)
	for _, key := range []string{"GitOpsPolicy/hub/default", "GitOpsPolicy/dev-apps/dev"} {
		assert.Equal(t, text, rendered.at(t, key, "spec", "clusterInfo", "data", "size"))
	}
}
