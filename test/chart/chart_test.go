// Package chart_test renders the Helm chart, and checks it and the examples.
package chart_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/ocmapi"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	chart      = "../../charts/gitops-policy-addon"
	examples   = "../../examples"
	placements = "--set=installStrategy=Placements"
)

func helm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	path, err := tools.Find("helm")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, stderr.String())
	}
	return string(out), nil
}

// render renders the chart for a hub that serves the add-on API v1beta1.
func render(t *testing.T, args ...string) []runtime.Object {
	t.Helper()
	return renderOffline(t, append(args, "--api-versions="+string(ocmapi.V1beta1))...)
}

func renderOffline(t *testing.T, args ...string) []runtime.Object {
	t.Helper()
	out, err := helm(t, append([]string{"template", "gitops", chart, "--namespace=hub"}, args...)...)
	require.NoError(t, err)
	return decode(t, out)
}

// decode refuses unknown kinds and fields, and policies that the manager would refuse.
func decode(t *testing.T, manifests string) []runtime.Object {
	t.Helper()
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, rbacv1.AddToScheme,
		addonv1alpha1.Install, addonv1beta1.Install, clusterv1beta1.Install, clusterv1beta2.Install, v1alpha1.AddToScheme)
	require.NoError(t, builder.AddToScheme(scheme))
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()

	documents, err := kube.Decode(manifests)
	require.NoError(t, err)
	var objects []runtime.Object
	for _, document := range documents {
		encoded, err := document.MarshalJSON()
		require.NoError(t, err)
		object, err := runtime.Decode(decoder, encoded)
		require.NoError(t, err)
		objects = append(objects, object)
	}
	for _, policy := range all[*v1alpha1.GitOpsPolicy](objects) {
		_, err := resolve.NewResolver(&policy.ObjectMeta, &policy.Spec, resolve.DefaultObjectRules()).Resolve(&clusterv1.ManagedCluster{}, nil)
		require.NoError(t, err)
	}
	return objects
}

func all[T runtime.Object](objects []runtime.Object) []T {
	var found []T
	for _, object := range objects {
		if typed, ok := object.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

func one[T runtime.Object](t *testing.T, objects []runtime.Object) T {
	t.Helper()
	found := all[T](objects)
	require.Len(t, found, 1)
	return found[0]
}

func managerRole(t *testing.T, objects []runtime.Object) *rbacv1.ClusterRole {
	t.Helper()
	roles := all[*rbacv1.ClusterRole](objects)
	i := slices.IndexFunc(roles, func(role *rbacv1.ClusterRole) bool { return role.Name == "gitops-policy-manager" })
	require.GreaterOrEqual(t, i, 0, "the manager has no ClusterRole")
	return roles[i]
}

func TestManual(t *testing.T) {
	objects := render(t, "--set=agent.deploymentConfig.agentInstallNamespace=agents")
	addOn := one[*addonv1beta1.ClusterManagementAddOn](t, objects)
	policy := one[*v1alpha1.GitOpsPolicy](t, objects)
	config := one[*addonv1beta1.AddOnDeploymentConfig](t, objects)

	assert.EqualValues(t, "Manual", addOn.Spec.InstallStrategy.Type)
	require.Len(t, addOn.Spec.DefaultConfigs, 2)
	assert.Equal(t, addonv1beta1.ConfigReferent{Namespace: "hub", Name: policy.Name}, addOn.Spec.DefaultConfigs[0].ConfigReferent)
	assert.Equal(t, addonv1beta1.ConfigReferent{Namespace: "hub", Name: config.Name}, addOn.Spec.DefaultConfigs[1].ConfigReferent)
	assert.True(t, policy.Spec.Enforced(), "a bare add-on installs the operator")
	assert.Empty(t, all[*clusterv1beta1.Placement](objects))
}

func TestPlacements(t *testing.T) {
	objects := render(t, placements)
	addOn := one[*addonv1beta1.ClusterManagementAddOn](t, objects)
	assert.Empty(t, addOn.Spec.DefaultConfigs)
	var attached, policies []string
	for _, p := range addOn.Spec.InstallStrategy.Placements {
		attached = append(attached, fmt.Sprintf("%s/%s: %s/%s", p.Namespace, p.Name, p.Configs[0].Namespace, p.Configs[0].Name))
	}
	assert.Equal(t, []string{
		"hub/gitops-policy-opt-in: hub/default", "dev-apps/gitops-policy-dev: dev-apps/dev", "prod-apps/gitops-policy-prod: prod-apps/prod",
	}, attached)
	for _, p := range all[*v1alpha1.GitOpsPolicy](objects) {
		policies = append(policies, fmt.Sprintf("%s %s %s %s %s", p.Name, p.Spec.RemediationAction, p.Spec.Operator.Channel, p.Spec.Operator.UpgradeApproval, p.Spec.Severity))
	}
	assert.Subset(t, policies, []string{"dev enforce latest Automatic high", "prod inform gitops-1.21 None critical"})

	require.Len(t, all[*clusterv1beta1.Placement](objects), 3)
	for _, placement := range all[*clusterv1beta1.Placement](objects) {
		assert.ElementsMatch(t, []clusterv1beta1.Toleration{
			{Key: clusterv1.ManagedClusterTaintUnreachable, Operator: clusterv1beta1.TolerationOpExists},
			{Key: clusterv1.ManagedClusterTaintUnavailable, Operator: clusterv1beta1.TolerationOpExists},
		}, placement.Spec.Tolerations)
	}
	for _, namespace := range all[*corev1.Namespace](objects) {
		assert.Equal(t, "keep", namespace.Annotations["helm.sh/resource-policy"])
	}
	for _, set := range all[*clusterv1beta2.ManagedClusterSet](objects) {
		assert.Equal(t, "keep", set.Annotations["helm.sh/resource-policy"])
	}
}

func TestEnvironments(t *testing.T) {
	for name, tt := range map[string]struct {
		arg                                  string
		namespaces, sets, bindings, policies int
	}{
		"with staging":       {"--values=" + examples + "/cluster-sets/values.yaml", 3, 3, 4, 4},
		"existing sets":      {"--values=" + examples + "/cluster-sets/existing-sets-values.yaml", 0, 0, 1, 3},
		"a shared namespace": {`--set-json=environments=[{"name":"a","namespace":"apps"},{"name":"b","namespace":"apps"}]`, 1, 2, 3, 3},
		"no opt-in":          {"--set=optIn.enabled=false", 2, 2, 2, 3},
	} {
		t.Run(name, func(t *testing.T) {
			objects := render(t, placements, tt.arg)
			assert.Len(t, all[*corev1.Namespace](objects), tt.namespaces)
			assert.Len(t, all[*clusterv1beta2.ManagedClusterSet](objects), tt.sets)
			assert.Len(t, all[*clusterv1beta2.ManagedClusterSetBinding](objects), tt.bindings)
			assert.Len(t, all[*v1alpha1.GitOpsPolicy](objects), tt.policies)
		})
	}
}

// Promotion needs the source to be on the same channel.
func TestThePromotionExamplesFitTheChartsOwnDev(t *testing.T) {
	named := func(objects []runtime.Object, name string) *v1alpha1.GitOpsPolicy {
		policies := all[*v1alpha1.GitOpsPolicy](objects)
		i := slices.IndexFunc(policies, func(p *v1alpha1.GitOpsPolicy) bool { return p.Name == name })
		require.GreaterOrEqual(t, i, 0, name)
		return policies[i]
	}
	dev, example := named(render(t, placements), "dev"), render(t, "--values="+examples+"/promotion/values.yaml")
	assert.Equal(t, dev, named(example, "dev"))

	page, err := os.ReadFile("../../docs/rollouts.md")
	require.NoError(t, err)
	_, block, _ := strings.Cut(string(page), "```yaml\n")
	block, _, _ = strings.Cut(block, "```")
	documented := &v1alpha1.GitOpsPolicy{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(block), documented))

	for _, prod := range []*v1alpha1.GitOpsPolicy{named(example, "prod"), documented} {
		source, _ := prod.Source()
		assert.Equal(t, v1alpha1.PolicyReference{Namespace: dev.Namespace, Name: dev.Name}, source)
		assert.Equal(t, dev.Spec.Operator.Track(), prod.Spec.Operator.Track())
	}
}

func TestBadValues(t *testing.T) {
	requireRefused(t, map[string][]string{
		"installStrategy":   {"--set=installStrategy=Everywhere"},
		"clusterSets":       {"--set=clusterSets=dev"},
		"two entries named": {placements, `--set-json=environments=[{"name":"a"},{"name":"a"}]`},
		"is taken":          {placements, `--set-json=environments=[{"name":"default","namespace":"hub"}]`},
		"select no cluster": {placements, "--set-json=environments=[]", "--set=optIn.enabled=false"},
	})
}

func TestPerClusterExamples(t *testing.T) {
	paths, err := filepath.Glob(examples + "/per-cluster/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, v1alpha1.AddOnName, one[*addonv1alpha1.ManagedClusterAddOn](t, decode(t, string(content))).Name,
				"every supported hub serves v1alpha1")
		})
	}
}

func TestChartShipsTheHubCRDs(t *testing.T) {
	var generated string
	for _, plural := range []string{"gitopsapprovals", "gitopspolicies", "gitopsrollouts", "gitopstargets"} {
		content, err := os.ReadFile("../../manifests/crds/" + v1alpha1.Group + "_" + plural + ".yaml")
		require.NoError(t, err)
		generated += string(content)
	}
	want, err := kube.Decode(generated)
	require.NoError(t, err)
	shown, err := helm(t, "show", "crds", chart)
	require.NoError(t, err)
	got, err := kube.Decode(shown)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
