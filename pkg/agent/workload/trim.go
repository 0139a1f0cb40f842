package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelpers "k8s.io/component-helpers/resource"
)

// TrimTemplate reduces a pod template to its placement, its containers' images, commands and resources, and the values
// of the named environment variables. Of the other variables it keeps only the names.
//
// Each list is either dropped whole or keeps all its entries. The agent patches a workload from this copy, and a patch
// that empties a shortened list would delete the entries that the copy lacks.
func TrimTemplate(template *corev1.PodTemplateSpec, keepEnv ...string) {
	spec := &template.Spec
	containers := make([]corev1.Container, len(spec.Containers))
	for i, c := range spec.Containers {
		containers[i] = corev1.Container{Name: c.Name, Image: c.Image, Command: c.Command, Resources: c.Resources}
		for _, variable := range c.Env {
			if !slices.Contains(keepEnv, variable.Name) {
				variable = corev1.EnvVar{Name: variable.Name}
			}
			containers[i].Env = append(containers[i].Env, variable)
		}
	}
	var inits []corev1.Container
	for _, c := range spec.InitContainers {
		inits = append(inits, corev1.Container{Name: c.Name, Resources: c.Resources, RestartPolicy: c.RestartPolicy})
	}
	*spec = corev1.PodSpec{
		NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations, Affinity: spec.Affinity,
		Containers: containers, InitContainers: inits, Resources: spec.Resources, ServiceAccountName: spec.ServiceAccountName,
	}
}

// TrimPod reduces a pod to its node, its placement, its readiness and its faults. Its requests are summed into a
// single container.
func TrimPod(pod *corev1.Pod) {
	pod.Annotations = nil
	requests := resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{UseStatusResources: true})
	pod.Spec = corev1.PodSpec{
		NodeName: pod.Spec.NodeName, NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations,
		Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}},
	}
	var conditions []corev1.PodCondition
	if c := Unscheduled(pod); c != nil {
		conditions = []corev1.PodCondition{*c}
	}
	if c := readiness(pod); c != nil {
		conditions = append(conditions, corev1.PodCondition{Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime})
	}
	pod.Status = corev1.PodStatus{
		Phase:                 pod.Status.Phase,
		Conditions:            conditions,
		InitContainerStatuses: trimContainers(pod.Status.InitContainerStatuses),
		ContainerStatuses:     trimContainers(pod.Status.ContainerStatuses),
	}
}

func trimContainers(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	var troubled []corev1.ContainerStatus
	for _, s := range statuses {
		if s.Ready && s.RestartCount == 0 {
			continue
		}
		kept := corev1.ContainerStatus{Name: s.Name, Image: s.Image, Ready: s.Ready, RestartCount: s.RestartCount}
		kept.State.Running = s.State.Running
		if waiting := s.State.Waiting; waiting != nil {
			kept.State.Waiting = &corev1.ContainerStateWaiting{Reason: waiting.Reason}
		}
		if last := s.LastTerminationState.Terminated; last != nil {
			kept.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{StartedAt: last.StartedAt, FinishedAt: last.FinishedAt}
		}
		troubled = append(troubled, kept)
	}
	return troubled
}
