package fit

import (
	corev1 "k8s.io/api/core/v1"
)

// TrimNode drops the fields of a node that do not affect scheduling.
func TrimNode(node *corev1.Node) {
	var ready []corev1.NodeCondition
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			ready = append(ready, corev1.NodeCondition{Type: c.Type, Status: c.Status})
		}
	}
	node.Annotations = nil
	node.Spec = corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints}
	node.Status = corev1.NodeStatus{Conditions: ready, Allocatable: node.Status.Allocatable}
}
