package chart_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

const (
	delivery = "--values=" + examples + "/delivery/values.yaml"
	devApps  = "ApplicationSet/openshift-gitops/gitops-apps-dev"
)

func TestDeliveryIsOffByDefault(t *testing.T) {
	for key := range renderAny(t, placements) {
		assert.NotContains(t, key, "/openshift-gitops/")
	}
}

func TestOnlyDevSyncsItself(t *testing.T) {
	rendered := renderAny(t, placements, "--set=delivery.repoURL=https://example.com/a.git,delivery.policies.enabled=true,delivery.apps.enabled=true")
	assert.Equal(t, []string{"hub/default"}, rendered.names("GitOpsPolicy"))
	assert.Empty(t, rendered.names("ArgoCD"))
	for name, want := range map[string]struct{ policy, apps any }{
		"dev":  {map[string]any{"prune": false, "selfHeal": true}, map[string]any{"prune": true, "selfHeal": true}},
		"prod": {},
	} {
		application, set := "Application/openshift-gitops/gitops-policy-"+name, "ApplicationSet/openshift-gitops/gitops-apps-"+name
		assert.Equal(t, want.policy, rendered.at(t, application, "spec", "syncPolicy", "automated"))
		assert.Equal(t, name, rendered.at(t, application, "spec", "source", "targetRevision"))
		assert.Nil(t, rendered.at(t, application, "metadata", "finalizers"))
		assert.Equal(t, want.apps, rendered.at(t, set, "spec", "template", "spec", "syncPolicy", "automated"))
		assert.Equal(t, map[string]any{"preserveResourcesOnDeletion": true}, rendered.at(t, set, "spec", "syncPolicy"))
		assert.Equal(t, "Prune=false,Delete=false", rendered.at(t, "Namespace//"+name+"-apps", "metadata", "annotations", "argocd.argoproj.io/sync-options"))
	}
}

func TestGitMayApproveOnlyIfAsked(t *testing.T) {
	const fromGit = "--set=delivery.repoURL=https://example.com/a.git,delivery.policies.enabled=true"
	for args, allowed := range map[string]bool{fromGit: false, fromGit + ",delivery.policies.approvals=true": true} {
		rendered := renderAny(t, placements, args)
		kinds := rendered.at(t, "AppProject/openshift-gitops/gitops-policy-prod", "spec", "namespaceResourceWhitelist")
		rules := rendered.at(t, "Role/prod-apps/gitops-policy-delivery-prod", "rules")
		assert.Equal(t, allowed, strings.Contains(fmt.Sprint(kinds), "GitOpsApproval"), args)
		assert.Equal(t, allowed, strings.Contains(fmt.Sprint(rules), "gitopsapprovals"), args)
	}
}

func TestEnvironmentsOverrideDelivery(t *testing.T) {
	rendered := renderAny(t, delivery, `--set-json=environments=[
		{"name":"dev","delivery":{"revision":"main","policies":{"enabled":false},"apps":{"applicationsSync":"create-update","clusterKinds":[]}}},
		{"name":"twin","clusterSet":"dev"},
		{"name":"bound","delivery":{"apps":{"createBinding":false}}},
		{"name":"prod","delivery":{"apps":{"enabled":false}}}]`, "--set=hubArgoCD.createPlacementGenerator=false")

	assert.ElementsMatch(t, []string{"hub/default", "dev-apps/dev"}, rendered.names("GitOpsPolicy"))
	assert.Len(t, rendered.names("Application"), 3)
	assert.Len(t, rendered.names("ApplicationSet"), 3)
	assert.Equal(t, []any{"dev", "bound"}, rendered.at(t, "Placement/openshift-gitops/gitops-all-clusters", "spec", "clusterSets"))
	assert.NotContains(t, rendered.names("ManagedClusterSetBinding"), "openshift-gitops/bound")
	assert.NotContains(t, rendered.names("ConfigMap"), "openshift-gitops/ocm-placement-generator")
	assert.Equal(t, "create-update", rendered.at(t, devApps, "spec", "syncPolicy", "applicationsSync"))
	assert.NotEmpty(t, rendered.at(t, devApps, "metadata", "finalizers"))
	assert.Equal(t, "main", rendered.at(t, devApps, "spec", "generators", 0, "matrix", "generators", 0, "git", "revision"))
	assert.Empty(t, rendered.at(t, "AppProject/openshift-gitops/gitops-apps-dev", "spec", "clusterResourceWhitelist"))
	assert.Equal(t, "CreateNamespace=false", rendered.at(t, devApps, "spec", "template", "spec", "syncPolicy", "syncOptions", 0))
}

func TestReleaseInArgoCDsNamespace(t *testing.T) {
	rendered := renderAny(t, delivery, "--set=hubArgoCD.namespace=hub", "--set=optIn.clusterSets={dev}")
	assert.Subset(t, rendered.names("ManagedClusterSetBinding"), []string{"hub/dev", "hub/prod"})
}

func TestApplicationTemplate(t *testing.T) {
	text, err := yaml.Marshal(renderAny(t, delivery).at(t, devApps, "spec", "template"))
	require.NoError(t, err)
	parsed, err := template.New("application").Option("missingkey=error").Parse(string(text))
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, parsed.Execute(&out, map[string]any{
		"name": "cluster1", "server": "https://cluster1.example.com",
		"path": map[string]any{"path": "apps/hello-world", "basenameNormalized": "hello-world"},
	}))
	assert.YAMLEq(t, `
metadata: {name: dev-cluster1-hello-world}
spec:
  project: gitops-apps-dev
  source: {repoURL: "https://git.example.com/platform/fleet.git", targetRevision: dev, path: apps/hello-world}
  destination: {server: "https://cluster1.example.com", namespace: hello-world}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=false]
`, out.String())
}

func TestProjectAllowsTheExampleApps(t *testing.T) {
	rendered := renderAny(t, delivery)
	var allowed []any
	for _, list := range []string{"namespaceResourceWhitelist", "clusterResourceWhitelist"} {
		allowed = append(allowed, rendered.at(t, "AppProject/openshift-gitops/gitops-apps-dev", "spec", list).([]any)...)
	}
	paths, err := filepath.Glob(examples + "/delivery/apps/*/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		objects, err := kube.Decode(string(content))
		require.NoError(t, err)
		for _, object := range objects {
			assert.Contains(t, allowed, map[string]any{"group": object.GroupVersionKind().Group, "kind": object.GetKind()})
		}
	}
}

func TestAnAppMayDeclareANamespaceOnlyIfAllowed(t *testing.T) {
	const project = "AppProject/openshift-gitops/gitops-apps-dev"
	namespace := map[string]any{"group": "", "kind": "Namespace"}
	assert.NotContains(t, renderAny(t, delivery).at(t, project, "spec", "clusterResourceWhitelist"), namespace)

	allowed := renderAny(t, delivery, "--set=delivery.apps.clusterKinds={Namespace}")
	assert.Contains(t, allowed.at(t, project, "spec", "clusterResourceWhitelist"), namespace)
	assert.Equal(t, "CreateNamespace=true", allowed.at(t, devApps, "spec", "template", "spec", "syncPolicy", "syncOptions", 0))
}

func TestTheExamplePolicyCreatesTheExampleAppsNamespace(t *testing.T) {
	content, err := os.ReadFile(examples + "/delivery/policies/policy.yaml")
	require.NoError(t, err)
	objects := one[*v1alpha1.GitOpsPolicy](t, decode(t, string(content))).Spec.Objects
	require.NotNil(t, objects)
	require.Len(t, objects.Items, 1)
	assert.JSONEq(t, `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "hello-world"}}`, string(objects.Items[0].Raw))
}

func TestTheHubGetsAppsOnlyIfAsked(t *testing.T) {
	selects := func(clusterLabels labels.Set, args ...string) bool {
		var placement clusterv1beta1.Placement
		convert(t, renderAny(t, append(args, delivery)...)["Placement/openshift-gitops/gitops-apps-dev"], &placement)
		return len(placement.Spec.Predicates) == 0 || slices.ContainsFunc(placement.Spec.Predicates, func(p clusterv1beta1.ClusterPredicate) bool {
			selector, err := metav1.LabelSelectorAsSelector(&p.RequiredClusterSelector.LabelSelector)
			require.NoError(t, err)
			return selector.Matches(clusterLabels)
		})
	}
	hub := labels.Set{"local-cluster": "true"}
	assert.True(t, selects(nil))
	assert.True(t, selects(labels.Set{"local-cluster": "false"}))
	assert.False(t, selects(hub))
	assert.True(t, selects(hub, "--set=delivery.apps.includeHub=true"))
}

func TestDeliveryIsRestricted(t *testing.T) {
	var objects []runtime.Object
	for document := range maps.Values(renderAny(t, delivery)) {
		if object := (&unstructured.Unstructured{Object: document}); strings.Contains(object.GetKind(), "Role") {
			encoded, err := object.MarshalJSON()
			require.NoError(t, err)
			objects = append(objects, decode(t, string(encoded))...)
		}
	}
	checkRBAC(t, objects)
}

func TestBadDelivery(t *testing.T) {
	requireRefused(t, map[string][]string{
		"set delivery.repoURL":            {placements, "--set=delivery.apps.enabled=true"},
		"need installStrategy=Placements": {delivery, "--set=installStrategy=Manual"},
		"in Argo CD's namespace":          {delivery, "--set=hubArgoCD.namespace=dev-apps"},
		"in the release's namespace":      {delivery, `--set-json=environments=[{"name":"a","namespace":"hub"}]`},
		"could remove an operator":        {delivery, "--set=delivery.apps.namespacedKinds={Subscription.operators.coreos.com}"},
		"namespacedKinds":                 {delivery, "--set-json=delivery.apps.namespacedKinds=[]"},
		"applicationsSync":                {delivery, "--set=delivery.apps.applicationsSync=never"},
		"path":                            {delivery, "--set=delivery.apps.path=/apps"},
	})
}
