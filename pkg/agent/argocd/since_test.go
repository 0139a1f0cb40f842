package argocd

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
)

func TestHealthySinceLastsOnlyIfThePodsShowNoOutage(t *testing.T) {
	at := func(ago time.Duration) metav1.Time { return metav1.NewTime(now.Add(-ago)) }
	old, reported, gap := at(2*time.Hour), at(time.Hour), at(time.Minute)
	restarted := func(when metav1.Time) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{
				{Ready: true, RestartCount: 1, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: when}}},
			}
		}
	}
	for name, tc := range map[string]struct {
		change func(*corev1.Pod)
		want   metav1.Time
	}{
		"untouched":          {func(*corev1.Pod) {}, reported},
		"an earlier restart": {restarted(old), reported},
		"a restart":          {restarted(gap), gap},
		"replaced":           {func(pod *corev1.Pod) { pod.CreationTimestamp = gap }, gap},
		"unready for a time": {func(pod *corev1.Pod) { pod.Status.Conditions[0].LastTransitionTime = gap }, gap},
		"a clock ahead":      {restarted(at(-time.Minute)), at(-time.Minute)},
		"another's pod":      {func(pod *corev1.Pod) { pod.CreationTimestamp, pod.OwnerReferences = gap, nil }, reported},
	} {
		for _, ofOperator := range []bool{false, true} {
			s := healthy()
			s.onlyPod(serverAt, corev1.PodRunning, corev1.ContainerStatus{Ready: true})
			pod := s.Instance.Pods[0]
			pod.CreationTimestamp = old
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: old}}
			tc.change(pod)
			workload.TrimPod(pod)
			if ofOperator {
				s.Operator, s.OperatorPods, s.Instance = s.Instance.Workloads, s.Instance.Pods, nil
			}
			since := HealthySince(&reported, LastPodChange(s), now)
			assert.WithinDuration(t, tc.want.Time, since.Time, 0, name)
			assert.Equal(t, since, HealthySince(since, LastPodChange(s), now.Add(time.Second)), name)
		}
	}
}
