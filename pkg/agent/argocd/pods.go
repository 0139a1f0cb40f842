package argocd

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
)

// PullFailure is an image that a workload's pod could not pull.
type PullFailure struct {
	Workload, Image string
	// MainImage is the image that the workload's main container had at the time.
	MainImage string
}

// pullFailures returns the images that cannot be pulled, including earlier failures that have not cleared. The
// operator deletes and recreates a StatefulSet with such a pod every few seconds, so the pods alone would show the
// failure only part of the time.
func (s *Snapshot) pullFailures() []PullFailure {
	failures := slices.DeleteFunc(slices.Clone(s.Unpullable), s.pullFailureCleared)
	for _, w := range s.Instance.Workloads {
		for _, pod := range w.Pods(s.Instance.Pods) {
			for _, c := range workload.Containers(pod) {
				failure := PullFailure{w.GetName(), c.Image, w.MainContainer().Image}
				if !w.Ready && workload.CannotPull(c) && !slices.Contains(failures, failure) {
					failures = append(failures, failure)
				}
			}
		}
	}
	return failures
}

// pullFailureCleared reports whether the failure's workload has changed or recovered, or has a pod that no longer
// waits for the image.
func (s *Snapshot) pullFailureCleared(failure PullFailure) bool {
	i := slices.IndexFunc(s.Instance.Workloads, func(w workload.Workload) bool { return w.GetName() == failure.Workload })
	if i < 0 {
		return len(s.Instance.missingComponents()) == 0
	}
	w := s.Instance.Workloads[i]
	return w.Ready || w.Failure != "" || w.MainContainer().Image != failure.MainImage || slices.ContainsFunc(w.Pods(s.Instance.Pods), func(pod *corev1.Pod) bool {
		containers := workload.Containers(pod)
		usesImage := slices.ContainsFunc(containers, func(c corev1.ContainerStatus) bool { return c.Image == failure.Image })
		return pod.Status.Phase == corev1.PodRunning || workload.Unscheduled(pod) != nil || len(containers) > 0 && !usesImage ||
			slices.ContainsFunc(containers, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
	})
}

// restarting names the containers that keep restarting. recoveries are the times at which those that are running now
// will count as recovered. stayedUp is true if the deadline has passed, and each container is ready and has not
// restarted since the deadline.
func (s *Snapshot) restarting() (names []string, recoveries []time.Time, stayedUp bool) {
	stayedUp = !s.Now.Before(s.deadline())
	for _, w := range s.Instance.Workloads {
		for _, pod := range w.Pods(s.Instance.Pods) {
			for _, c := range workload.Containers(pod) {
				if restarting, until := workload.Restarting(c, s.Now); restarting {
					names, recoveries = append(names, c.Name+" of "+w.String()), append(recoveries, until)
					stayedUp = stayedUp && c.Ready && c.State.Running != nil && c.State.Running.StartedAt.Time.Before(s.deadline())
				}
			}
		}
	}
	return names, recoveries, stayedUp
}
