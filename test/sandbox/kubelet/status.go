package kubelet

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	reasonCreating = "ContainerCreating"
	reasonConfig   = "CreateContainerConfigError"
	reasonPull     = "ImagePullBackOff"
	reasonCrash    = "CrashLoopBackOff"
)

// state is how a container is doing.
type state struct {
	// waiting is why it is not running, if it is not.
	waiting  string
	message  string
	ready    bool
	restarts int32
}

func (k *Kubelet) writeStatus(ctx context.Context, pod *corev1.Pod, status *corev1.PodStatus) error {
	if equality.Semantic.DeepEqual(&pod.Status, status) {
		return nil
	}
	pod.Status = *status
	return k.cluster.Client.Status().Update(ctx, pod)
}

func podStatus(pod *corev1.Pod, states []state) *corev1.PodStatus {
	status := pod.Status.DeepCopy()
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	status.ContainerStatuses = nil
	allReady, allCreated := true, true
	for i, s := range states {
		spec := &pod.Spec.Containers[i]
		container := corev1.ContainerStatus{
			Name: spec.Name, Image: spec.Image, Ready: s.ready, Started: new(s.waiting == ""), RestartCount: s.restarts,
		}
		if s.waiting == "" {
			container.State.Running = &corev1.ContainerStateRunning{StartedAt: *status.StartTime}
		} else {
			container.State.Waiting = &corev1.ContainerStateWaiting{Reason: s.waiting, Message: s.message}
		}
		status.ContainerStatuses = append(status.ContainerStatuses, container)
		allReady = allReady && s.ready
		allCreated = allCreated && (s.waiting == "" || s.waiting == reasonCrash)
	}
	if allCreated {
		status.Phase = corev1.PodRunning
	}
	setCondition(status, corev1.PodInitialized, true)
	setCondition(status, corev1.ContainersReady, allReady)
	setCondition(status, corev1.PodReady, allReady)
	return status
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
