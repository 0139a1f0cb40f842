package nodeplacement

import (
	corev1 "k8s.io/api/core/v1"
)

// TrimPod keeps where a pod runs, where it asked to, and why it is not ready.
func TrimPod(pod *corev1.Pod) {
	pod.Annotations = nil
	pod.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName, NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations}
	pod.Status = corev1.PodStatus{
		Phase:                 pod.Status.Phase,
		Conditions:            pod.Status.Conditions,
		InitContainerStatuses: trimContainers(pod.Status.InitContainerStatuses),
		ContainerStatuses:     trimContainers(pod.Status.ContainerStatuses),
	}
}

func trimContainers(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	var troubled []corev1.ContainerStatus
	for _, s := range statuses {
		if !s.Ready {
			troubled = append(troubled, corev1.ContainerStatus{
				Name: s.Name, RestartCount: s.RestartCount, State: corev1.ContainerState{Waiting: s.State.Waiting},
			})
		}
	}
	return troubled
}

// TrimNode keeps what says whether a pod may run on a node.
func TrimNode(node *corev1.Node) {
	var ready []corev1.NodeCondition
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			ready = append(ready, corev1.NodeCondition{Type: c.Type, Status: c.Status})
		}
	}
	node.Annotations = nil
	node.Spec = corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints}
	node.Status = corev1.NodeStatus{Conditions: ready}
}
