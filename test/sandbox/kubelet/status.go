package kubelet

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	reasonCreating     = "ContainerCreating"
	reasonInitializing = "PodInitializing"
	reasonConfig       = "CreateContainerConfigError"
	reasonPull         = "ImagePullBackOff"
	reasonCrash        = "CrashLoopBackOff"
)

// state is how a container is doing.
type state struct {
	// waiting is why it is not running, if it is not.
	waiting  string
	message  string
	ready    bool
	restarts int32
	// completed is set for an init container that has done its work.
	completed bool
}

func (k *Kubelet) writeStatus(ctx context.Context, pod *corev1.Pod, status *corev1.PodStatus) error {
	if equality.Semantic.DeepEqual(&pod.Status, status) {
		return nil
	}
	pod.Status = *status
	return k.cluster.Client.Status().Update(ctx, pod)
}

func podStatus(pod *corev1.Pod, inits, states []state) *corev1.PodStatus {
	status := pod.Status.DeepCopy()
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	status.InitContainerStatuses = containerStatuses(pod.Spec.InitContainers, inits, status.InitContainerStatuses)
	status.ContainerStatuses = containerStatuses(pod.Spec.Containers, states, status.ContainerStatuses)
	if !slices.ContainsFunc(states, func(s state) bool { return s.waiting != "" && s.waiting != reasonCrash }) {
		status.Phase = corev1.PodRunning
	}
	unready := func(s state) bool { return !s.ready }
	setCondition(status, corev1.PodInitialized, !slices.ContainsFunc(inits, unready))
	setCondition(status, corev1.ContainersReady, !slices.ContainsFunc(states, unready))
	setCondition(status, corev1.PodReady, !slices.ContainsFunc(states, unready))
	return status
}

func containerStatuses(specs []corev1.Container, states []state, previous []corev1.ContainerStatus) []corev1.ContainerStatus {
	var statuses []corev1.ContainerStatus
	now := metav1.Now()
	for i, s := range states {
		last := lastStatus(previous, specs[i].Name)
		status := corev1.ContainerStatus{
			Name: specs[i].Name, Image: specs[i].Image, Ready: s.ready, Started: new(s.waiting == "" && !s.completed),
			RestartCount: s.restarts, LastTerminationState: last.LastTerminationState,
		}
		if s.restarts > last.RestartCount {
			status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1, StartedAt: now, FinishedAt: now}
			last.State = corev1.ContainerState{}
		}
		switch {
		case s.waiting != "":
			status.State.Waiting = &corev1.ContainerStateWaiting{Reason: s.waiting, Message: s.message}
		case s.completed:
			status.State.Terminated = cmp.Or(last.State.Terminated, &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: now, FinishedAt: now})
		default:
			status.State.Running = cmp.Or(last.State.Running, &corev1.ContainerStateRunning{StartedAt: now})
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// lastStatus returns the status of the named container, which is empty if it has none yet.
func lastStatus(statuses []corev1.ContainerStatus, name string) corev1.ContainerStatus {
	if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == name }); i >= 0 {
		return statuses[i]
	}
	return corev1.ContainerStatus{}
}

// unreachableStatus is what the node controller makes of a pod on a node that is not ready.
func unreachableStatus(pod *corev1.Pod) *corev1.PodStatus {
	status := pod.Status.DeepCopy()
	setCondition(status, corev1.PodReady, false)
	return status
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool) {
	want := corev1.PodCondition{Type: kind, Status: conditionStatus(holds), LastTransitionTime: metav1.Now()}
	for i, condition := range status.Conditions {
		if condition.Type == kind {
			if condition.Status != want.Status {
				status.Conditions[i] = want
			}
			return
		}
	}
	status.Conditions = append(status.Conditions, want)
}

func conditionStatus(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}
