package chart_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
)

func TestBothProgramsAreRestricted(t *testing.T) {
	for name, objects := range map[string][]runtime.Object{"manager": render(t, placements), "agent": manifests.Agent("agents").List()} {
		t.Run(name+" RBAC", func(t *testing.T) { checkRBAC(t, objects) })
		t.Run(name+" pod", func(t *testing.T) { checkPod(t, &one[*appsv1.Deployment](t, objects).Spec.Template.Spec) })
	}
}

func checkRBAC(t *testing.T, objects []runtime.Object) {
	var rules []rbacv1.PolicyRule
	var roles []string
	for _, role := range all[*rbacv1.ClusterRole](objects) {
		rules, roles = append(rules, role.Rules...), append(roles, role.Name)
		for label := range role.Labels {
			assert.NotContains(t, label, "rbac.authorization.k8s.io/aggregate-to")
		}
	}
	for _, role := range all[*rbacv1.Role](objects) {
		rules, roles = append(rules, role.Rules...), append(roles, role.Name)
	}
	require.NotEmpty(t, rules)
	for _, rule := range rules {
		for _, word := range slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs, rule.NonResourceURLs) {
			assert.NotContains(t, word, "*")
			assert.NotContains(t, []string{"secrets", "escalate", "bind", "impersonate", rbacv1.GroupName}, word)
		}
	}
	for _, binding := range all[*rbacv1.ClusterRoleBinding](objects) {
		assert.Contains(t, roles, binding.RoleRef.Name)
	}
	for _, binding := range all[*rbacv1.RoleBinding](objects) {
		assert.Contains(t, roles, binding.RoleRef.Name)
	}
}

func checkPod(t *testing.T, pod *corev1.PodSpec) {
	require.NotNil(t, pod.SecurityContext)
	assert.Equal(t, ptr.To(true), pod.SecurityContext.RunAsNonRoot)
	assert.Equal(t, &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}, pod.SecurityContext.SeccompProfile)
	for _, container := range pod.Containers {
		assert.Equal(t, &corev1.SecurityContext{
			AllowPrivilegeEscalation: ptr.To(false),
			ReadOnlyRootFilesystem:   ptr.To(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		}, container.SecurityContext)
		assert.NotNil(t, container.LivenessProbe)
		assert.NotNil(t, container.ReadinessProbe)
		assert.Contains(t, container.Args, "--leader-elect")
	}
}
