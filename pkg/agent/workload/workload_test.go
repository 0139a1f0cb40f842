package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestDeploymentReadiness(t *testing.T) {
	for name, tc := range map[string]struct {
		status appsv1.DeploymentStatus
		ready  bool
	}{
		"ready":                     {appsv1.DeploymentStatus{ObservedGeneration: 2, Replicas: 1, UpdatedReplicas: 1, AvailableReplicas: 1}, true},
		"at an older generation":    {appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: 1, UpdatedReplicas: 1, AvailableReplicas: 1}, false},
		"only the old pod is ready": {appsv1.DeploymentStatus{ObservedGeneration: 2, Replicas: 2, UpdatedReplicas: 1, AvailableReplicas: 1}, false},
		"the new pod was refused":   {appsv1.DeploymentStatus{ObservedGeneration: 2, Replicas: 1, AvailableReplicas: 1}, false},
		"down":                      {appsv1.DeploymentStatus{ObservedGeneration: 2, Replicas: 1, UpdatedReplicas: 1}, false},
	} {
		assert.Equal(t, tc.ready, FromDeployment(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Generation: 2}, Status: tc.status}).Ready, name)
	}
}

func TestStatefulSetReadiness(t *testing.T) {
	for name, tc := range map[string]struct {
		strategy appsv1.StatefulSetUpdateStrategyType
		status   appsv1.StatefulSetStatus
		ready    bool
	}{
		"ready":                  {"", appsv1.StatefulSetStatus{ObservedGeneration: 2, UpdatedReplicas: 1, AvailableReplicas: 1}, true},
		"at an older generation": {"", appsv1.StatefulSetStatus{ObservedGeneration: 1, UpdatedReplicas: 1, AvailableReplicas: 1}, false},
		"not updated":            {"", appsv1.StatefulSetStatus{ObservedGeneration: 2, AvailableReplicas: 1}, false},
		"updated only by hand":   {appsv1.OnDeleteStatefulSetStrategyType, appsv1.StatefulSetStatus{ObservedGeneration: 2, AvailableReplicas: 1}, true},
	} {
		set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Generation: 2}, Status: tc.status}
		set.Spec.UpdateStrategy.Type = tc.strategy
		assert.Equal(t, tc.ready, FromStatefulSet(set).Ready, name)
	}
}

func TestTrimTemplateKeepsOnlyTheNamedValues(t *testing.T) {
	template := &corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		NodeSelector: map[string]string{"zone": "a"},
		Volumes:      []corev1.Volume{{Name: "tmp"}},
		Containers:   []corev1.Container{{Name: "proxy"}, {Name: "main", Image: "argocd", Env: []corev1.EnvVar{{Name: "TOKEN", Value: "a"}, {Name: "KEPT", Value: "b"}}}},
	}}
	TrimTemplate(template, "KEPT")
	assert.Equal(t, corev1.PodSpec{
		NodeSelector: map[string]string{"zone": "a"},
		Containers:   []corev1.Container{{Name: "proxy"}, {Name: "main", Image: "argocd", Env: []corev1.EnvVar{{Name: "TOKEN"}, {Name: "KEPT", Value: "b"}}}},
	}, template.Spec)
}
