package workload

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// crashLoop is the waiting reason of a container that keeps exiting.
	crashLoop = "CrashLoopBackOff"
	// steadyRun is how long a container must run for its exit not to count as a crash loop. The kubelet resets its
	// back-off after the same time.
	steadyRun = 10 * time.Minute
	// minRecovery is the shortest time that a container must stay up to count as recovered.
	minRecovery = 30 * time.Second
)

// pullFailures are the kubelet's reasons for an image that it cannot pull. They alternate while the failure lasts.
var pullFailures = []string{
	"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable", "SignatureValidationFailed",
}

// Alive reports whether a pod has neither finished nor been deleted.
func Alive(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// Pods picks the workload's live pods from those of its namespace.
func (w Workload) Pods(all []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(all), func(pod *corev1.Pod) bool { return !Alive(pod) || !w.Owns(pod) })
}

// Containers returns the statuses of a pod's containers, with those of its init containers.
func Containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// Unscheduled returns the condition that says why the scheduler has refused a pod, or nil.
func Unscheduled(pod *corev1.Pod) *corev1.PodCondition {
	for i, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

func readiness(pod *corev1.Pod) *corev1.PodCondition {
	for i, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// Ready reports whether a pod is ready.
func Ready(pod *corev1.Pod) bool {
	ready := readiness(pod)
	return ready != nil && ready.Status == corev1.ConditionTrue
}

// LastChange returns when a pod was created, restarted a container, or became ready or unready, whichever was last.
// Restarts are checked too, because a kubelet that could not reach the API server may never report the change of
// readiness.
func LastChange(pod *corev1.Pod) time.Time {
	times := []time.Time{pod.CreationTimestamp.Time}
	if ready := readiness(pod); ready != nil {
		times = append(times, ready.LastTransitionTime.Time)
	}
	for _, c := range Containers(pod) {
		if c.RestartCount > 0 && c.State.Running != nil {
			times = append(times, c.State.Running.StartedAt.Time)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// CannotPull reports whether a container waits for an image that the kubelet has failed to get.
func CannotPull(c corev1.ContainerStatus) bool {
	return c.State.Waiting != nil && slices.Contains(pullFailures, c.State.Waiting.Reason)
}

// Restarting reports whether a container keeps restarting. Such a container may be ready between two crashes, so it
// counts as restarting until it has been up for twice as long as its last run. If it is running, until is that time.
func Restarting(c corev1.ContainerStatus, now time.Time) (restarting bool, until time.Time) {
	if c.State.Waiting != nil && c.State.Waiting.Reason == crashLoop {
		return true, until
	}
	last := c.LastTerminationState.Terminated
	if c.RestartCount < 2 || last == nil {
		return false, until
	}
	lasted := last.FinishedAt.Sub(last.StartedAt.Time)
	switch {
	case lasted >= steadyRun:
		return false, until
	case c.State.Running == nil:
		// An init container that has finally succeeded is not running, but is ready.
		return !c.Ready, until
	}
	if recovered := c.State.Running.StartedAt.Add(max(2*lasted, minRecovery)); now.Before(recovered) {
		return true, recovered
	}
	return false, until
}
