package argocd

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
)

// LastPodChange returns the last time that a pod of the instance or of the operator was created, restarted a
// container, or changed its readiness. It reveals an outage that happened while the agent or the API server was down.
func LastPodChange(s *Snapshot) (since time.Time) {
	workloads, pods := s.Operator, s.OperatorPods
	if s.Instance != nil {
		workloads, pods = slices.Concat(workloads, s.Instance.Workloads), slices.Concat(pods, s.Instance.Pods)
	}
	for _, w := range workloads {
		for _, pod := range w.Pods(pods) {
			if changed := workload.LastChange(pod); changed.After(since) {
				since = changed
			}
		}
	}
	return since
}

// HealthySince returns status.healthySince for a Compliant cluster: the value reported before, or else now, or
// [LastPodChange] if that is later. A pod's time is not capped at now, so that a node whose clock is ahead changes the
// value only once.
func HealthySince(reported *metav1.Time, lastPodChange, now time.Time) *metav1.Time {
	since := now
	if reported != nil {
		since = reported.Time
	}
	if lastPodChange.After(since) {
		since = lastPodChange
	}
	return new(metav1.NewTime(since).Rfc3339Copy())
}
