package workload

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// FailureCheck distinguishes pods that have failed from those that are only starting.
type FailureCheck struct {
	Now time.Time
	// Patience is how long a pod with no other symptom may be unready.
	Patience time.Duration
	// Recheck is called with the time at which a result may change even if no pod does.
	Recheck func(time.Time)
}

// HasFault reports whether a pod has no node, cannot pull an image, or keeps restarting.
func HasFault(pod *corev1.Pod, now time.Time) bool {
	return Unscheduled(pod) != nil || slices.ContainsFunc(Containers(pod), func(c corev1.ContainerStatus) bool {
		restarting, _ := Restarting(c, now)
		return restarting || CannotPull(c)
	})
}

// Failed reports whether a pod has a fault, or has been unready for longer than the patience.
func (f FailureCheck) Failed(pod *corev1.Pod) bool {
	if HasFault(pod, f.Now) {
		return true
	}
	ready := readiness(pod)
	if ready == nil || ready.Status == corev1.ConditionTrue {
		return false
	}
	deadline := ready.LastTransitionTime.Add(f.Patience)
	if f.Now.Before(deadline) {
		f.Recheck(deadline)
		return false
	}
	return true
}

// BrokenSince reports whether a workload cannot create pods, or has a failed one that was created at or
// after a time. The pods are those of its namespace.
func (f FailureCheck) BrokenSince(w Workload, pods []*corev1.Pod, since time.Time) bool {
	return w.Failure != "" || slices.ContainsFunc(w.Pods(pods), func(pod *corev1.Pod) bool {
		return !pod.CreationTimestamp.Time.Before(since) && f.Failed(pod)
	})
}
