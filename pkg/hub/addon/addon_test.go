package addon_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/addon"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

// hub is a Source with one cluster.
type hub struct {
	cluster clusterv1.ManagedCluster
	addOn   addonv1beta1.ManagedClusterAddOn
	target  *v1alpha1.GitOpsTarget
	config  *addonv1beta1.AddOnDeploymentConfig
	kinds   kinds.List
	works   []*workv1.ManifestWork
}

func (h *hub) AgentWorksOf(*addonv1beta1.ManagedClusterAddOn) []*workv1.ManifestWork { return h.works }

func (h *hub) Target(string) *v1alpha1.GitOpsTarget { return h.target }

func (h *hub) DeploymentConfig(addonv1beta1.ConfigReferent) (*addonv1beta1.AddOnDeploymentConfig, string, error) {
	return h.config, "present", nil
}

func newHub(t *testing.T) *hub {
	t.Helper()
	return &hub{kinds: kinds.Defaults(), target: &v1alpha1.GitOpsTarget{Spec: v1alpha1.GitOpsTargetSpec{
		Install: &v1alpha1.GitOpsInstallSpec{}, AgentImage: "registry.example.com/platform/addon:1",
	}}}
}

func (h *hub) attach(spec addonv1beta1.AddOnDeploymentConfigSpec, admittedHash string) {
	h.config = &addonv1beta1.AddOnDeploymentConfig{Spec: spec}
	h.addOn.Status.ConfigReferences = append(h.addOn.Status.ConfigReferences, addonv1beta1.ConfigReference{
		ConfigGroupResource: addonv1beta1.ConfigGroupResource{Group: addonv1beta1.GroupName, Resource: "addondeploymentconfigs"},
		DesiredConfig:       &addonv1beta1.ConfigSpecHash{ConfigReferent: addonv1beta1.ConfigReferent{Namespace: "ns", Name: "agent"}, SpecHash: admittedHash},
	})
}

func (h *hub) manifests(t *testing.T) ([]runtime.Object, error) {
	return addon.New(h, h.kinds, true).Manifests(t.Context(), &h.cluster, &h.addOn)
}

func rendered[T runtime.Object](t *testing.T, h *hub) T {
	t.Helper()
	objects, err := h.manifests(t)
	require.NoError(t, err)
	var found T
	require.True(t, slices.ContainsFunc(objects, func(object runtime.Object) (ok bool) {
		found, ok = object.(T)
		return ok
	}), "no %T", found)
	return found
}

func TestTheAgentDependsOnlyOnTheTargetsImage(t *testing.T) {
	h := newHub(t)
	before, err := h.manifests(t)
	require.NoError(t, err)
	h.target.Spec.Install.Operator.Channel = "another"
	after, err := h.manifests(t)
	require.NoError(t, err)
	assert.Equal(t, before, after)

	h.target.Spec.AgentImage = "addon:2"
	deployment := rendered[*appsv1.Deployment](t, h)
	assert.Equal(t, "open-cluster-management-agent-addon", deployment.Namespace)
	assert.Equal(t, "addon:2", deployment.Spec.Template.Spec.Containers[0].Image)
}

// Without that role the cluster could never finish deleting the GitOpsInstall's work.
func TestWhatOthersNeedStaysWhenTheAddOnGoes(t *testing.T) {
	objects, err := newHub(t).manifests(t)
	require.NoError(t, err)
	var kept []string
	for _, object := range objects {
		if object := object.(metav1.Object); maps.Equal(object.GetAnnotations(), map[string]string{addonv1beta1.DeletionOrphanAnnotationKey: ""}) {
			kept = append(kept, object.GetName())
		}
	}
	assert.Equal(t, []string{
		"open-cluster-management-agent-addon", "gitopscompliances." + v1alpha1.Group, "gitops-policy-work", "gitops-policy-framework", "gitops-policy-framework",
	}, kept)
}

// The hub drops nulls from a patched work, which then never equals what is rendered.
func TestManifestsHoldNoNull(t *testing.T) {
	objects, err := newHub(t).manifests(t)
	require.NoError(t, err)
	encoded, err := json.Marshal(objects)
	require.NoError(t, err)
	assert.NotContains(t, string(encoded), ":null")
}

func TestNothingIsRendered(t *testing.T) {
	var empty addonv1beta1.AddOnDeploymentConfigSpec
	for name, tt := range map[string]struct {
		change func(*hub)
		err    string
	}{
		"no target": {change: func(h *hub) { h.target = nil }},
		"no spec":   {change: func(h *hub) { h.target.Spec.Install = nil }},
		"no image":  {change: func(h *hub) { h.target.Spec.AgentImage = "" }},
		"the work still holds the GitOpsInstall": {change: func(h *hub) {
			h.works = []*workv1.ManifestWork{{Spec: workv1.ManifestWorkSpec{ManifestConfigs: feedback.InstallRules(true)}}}
		}},
		"another add-on":       {change: func(h *hub) { h.addOn.UID = "new" }},
		"OCM holds the config": {change: func(h *hub) { h.attach(empty, "older") }},
		"a missing config":     {func(h *hub) { h.attach(empty, ""); h.config = nil }, "no AddOnDeploymentConfig ns/agent"},
		"two configs":          {func(h *hub) { h.attach(empty, "present"); h.attach(empty, "present") }, "more than one"},
		"a bad container ID": {func(h *hub) {
			h.attach(addonv1beta1.AddOnDeploymentConfigSpec{ResourceRequirements: []addonv1beta1.ContainerResourceRequirements{{ContainerID: "*:(:*"}}}, "present")
		}, "resourceRequirements[0].containerID"},
		"a bad pull secret": {func(h *hub) {
			h.attach(addonv1beta1.AddOnDeploymentConfigSpec{CustomizedVariables: []addonv1beta1.CustomizedVariable{{Name: "imagePullSecrets", Value: "ns/name"}}}, "present")
		}, `"ns/name" is not the name of a Secret`},
		"a bad annotation": {func(h *hub) {
			h.cluster.Annotations = map[string]string{clusterv1.ClusterImageRegistriesAnnotationKey: "{"}
		}, clusterv1.ClusterImageRegistriesAnnotationKey},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHub(t)
			tt.change(h)
			objects, err := h.manifests(t)
			assert.Empty(t, objects)
			if tt.err == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tt.err)
			}
		})
	}
}

func TestDeploymentConfig(t *testing.T) {
	memory := func(amount string) corev1.ResourceRequirements {
		return corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(amount)}}
	}
	h := newHub(t)
	h.cluster.Annotations = map[string]string{clusterv1.ClusterImageRegistriesAnnotationKey: `{"registries":[{"mirror":"local.example.com"}]}`}
	assert.Equal(t, "local.example.com/addon:1", rendered[*appsv1.Deployment](t, h).Spec.Template.Spec.Containers[0].Image)

	placement := addonv1beta1.NodePlacement{NodeSelector: map[string]string{"zone": "a"}, Tolerations: []corev1.Toleration{{Key: "infra"}}}
	h.attach(addonv1beta1.AddOnDeploymentConfigSpec{
		AgentInstallNamespace: "agents",
		NodePlacement:         &placement,
		Registries:            []addonv1beta1.ImageMirror{{Source: "registry.example.com", Mirror: "mirror.example.com"}},
		ProxyConfig:           addonv1beta1.ProxyConfig{HTTPSProxy: "https://proxy.example.com", NoProxy: ".svc"},
		ResourceRequirements: []addonv1beta1.ContainerResourceRequirements{
			{ContainerID: "*:*:*", Resources: memory("1Gi")},
			{ContainerID: "deployments:*:agent", Resources: memory("2Gi")},
			{ContainerID: "jobs:*:*", Resources: memory("3Gi")},
		},
	}, "present")

	namespace := rendered[*corev1.Namespace](t, h)
	assert.Equal(t, "agents", namespace.Name)
	assert.Contains(t, namespace.Annotations, addonv1beta1.DeletionOrphanAnnotationKey)
	deployment := rendered[*appsv1.Deployment](t, h)
	pod := deployment.Spec.Template.Spec
	assert.Equal(t, "agents", deployment.Namespace)
	assert.Equal(t, placement, addonv1beta1.NodePlacement{NodeSelector: pod.NodeSelector, Tolerations: pod.Tolerations})
	assert.Equal(t, "mirror.example.com/platform/addon:1", pod.Containers[0].Image)
	assert.Equal(t, memory("2Gi"), pod.Containers[0].Resources)
	assert.Subset(t, pod.Containers[0].Env, []corev1.EnvVar{
		{Name: "AGENT_IMAGE", Value: "registry.example.com/platform/addon:1"},
		{Name: "HTTPS_PROXY", Value: "https://proxy.example.com"},
		{Name: "NO_PROXY", Value: ".svc,$(KUBERNETES_SERVICE_HOST)"},
	})
}

func TestPullSecrets(t *testing.T) {
	names := func(variables ...addonv1beta1.CustomizedVariable) []corev1.LocalObjectReference {
		h := newHub(t)
		h.attach(addonv1beta1.AddOnDeploymentConfigSpec{CustomizedVariables: variables}, "present")
		return rendered[*appsv1.Deployment](t, h).Spec.Template.Spec.ImagePullSecrets
	}
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "open-cluster-management-image-pull-credentials"}}, names(addonv1beta1.CustomizedVariable{Name: "other", Value: "x"}))
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "quay"}, {Name: "mirror"}}, names(addonv1beta1.CustomizedVariable{Name: "imagePullSecrets", Value: "quay, mirror,quay,"}))
	assert.Empty(t, names(addonv1beta1.CustomizedVariable{Name: "imagePullSecrets"}), "the ServiceAccount's are used only if the pod names none")
}

// The hub stores one work for each cluster, so its size is multiplied by the fleet's.
func TestWorkStaysSmall(t *testing.T) {
	const (
		limit = 20 << 10
		// What the framework adds: a name, a label, an owner, config hashes and an orphaning rule.
		frameworkSize = 800
		// reserve is room for a longer image or namespace than this test has.
		reserve = 1 << 10
	)
	size := func(v any) int {
		encoded, err := json.Marshal(v)
		require.NoError(t, err)
		return len(encoded)
	}
	objects, err := newHub(t).manifests(t)
	require.NoError(t, err)
	spec := workv1.ManifestWorkSpec{ManifestConfigs: feedback.AgentRules(true)}
	for _, object := range objects {
		spec.Workload.Manifests = append(spec.Workload.Manifests, workv1.Manifest{RawExtension: runtime.RawExtension{Object: object}})
	}
	crdSize := size(manifests.DeliveredCRD())
	t.Logf("the CRD has %d bytes, and the work's spec %d", crdSize, size(spec))
	assert.Less(t, size(spec)+frameworkSize+reserve, limit)
}

func TestAllowedKinds(t *testing.T) {
	h := newHub(t)
	args := func() []string { return rendered[*appsv1.Deployment](t, h).Spec.Template.Spec.Containers[0].Args }
	base := manifests.Agent("any")
	assert.Equal(t, base.Deployment.Spec.Template.Spec.Containers[0].Args, args())

	const list = "Deployment.apps,ConfigMap,StatefulSet.apps"
	require.NoError(t, h.kinds.Set(list))
	assert.Contains(t, args(), "--object-kinds="+list)
	verbs := []string{"get", "list", "watch", "create", "patch", "delete"}
	assert.ElementsMatch(t, []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: verbs},
		{APIGroups: []string{"apps"}, Resources: []string{"deployments", "statefulsets"}, Verbs: verbs},
	}, rendered[*rbacv1.ClusterRole](t, h).Rules[len(base.ClusterRole.Rules):])
}

func TestAnRBACKindBringsOnlyTheVerbThatItNeeds(t *testing.T) {
	for kind, want := range map[string]string{
		"ClusterRole": "[escalate] [clusterroles]", "Role": "[escalate] [roles]",
		"ClusterRoleBinding": "[bind] [clusterroles]", "RoleBinding": "[bind] [clusterroles roles]",
	} {
		h := newHub(t)
		require.NoError(t, h.kinds.Set(kind+"."+rbacv1.GroupName))
		added := rendered[*rbacv1.ClusterRole](t, h).Rules[len(manifests.Agent("any").ClusterRole.Rules):]
		require.Len(t, added, 2)
		assert.Equal(t, want, fmt.Sprint(added[1].Verbs, added[1].Resources))
	}
}
