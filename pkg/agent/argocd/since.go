package argocd

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
)

// SteadySince returns when a pod of the instance or of the operator was last created, restarted, or
// changed its readiness. It shows an outage that the agent did not see, for want of a process or of an
// API server.
func SteadySince(s *Snapshot) (since time.Time) {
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

// HealthySince returns the status field of a Compliant cluster, from what it reported last and from
// [SteadySince]. It takes a pod's time as it is, so that a node whose clock is ahead moves it only once.
func HealthySince(reported *metav1.Time, steady, now time.Time) *metav1.Time {
	since := now
	if reported != nil {
		since = reported.Time
	}
	if steady.After(since) {
		since = steady
	}
	return new(metav1.NewTime(since).Rfc3339Copy())
}
