package nodeplacement

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
)

func (m *mover) podsOf(w workload.Workload) []*corev1.Pod { return w.Pods(m.Pods) }

// elsewhere reports whether a pod runs on a node that the target does not select.
func (m *mover) elsewhere(pod *corev1.Pod) bool {
	return slices.ContainsFunc(m.Nodes, func(node *corev1.Node) bool { return node.Name == pod.Spec.NodeName && !m.matches(node) })
}

// misplaced reports whether a workload has a pod that only a restart will put right.
func (m *mover) misplaced(w workload.Workload) bool {
	return slices.ContainsFunc(m.podsOf(w), func(pod *corev1.Pod) bool { return m.outOfPlace(pod, &w.Template.Spec) })
}

func (m *mover) outOfPlace(pod *corev1.Pod, template *corev1.PodSpec) bool {
	if m.target.ours {
		return m.elsewhere(pod)
	}
	// A policy with only tolerations has no opinion on a selector that it never replaced.
	return m.carriesRetired(pod, template.NodeSelector) || (len(m.memory.Retired) > 0 && m.elsewhere(pod))
}

// stranded returns a pod that does not work, and whose replacement would be placed otherwise.
// A StatefulSet never replaces such a pod by itself, and no controller does for a namespace's change.
// A pod that was made from the newest template after the cutoff would only be made the same again.
func (m *mover) stranded(cutoff time.Time) *corev1.Pod {
	for _, w := range m.running() {
		if pod := m.strandedOf(w, cutoff); pod != nil {
			return pod
		}
	}
	return nil
}

func (m *mover) strandedOf(w workload.Workload, cutoff time.Time) *corev1.Pod {
	for _, pod := range m.podsOf(w) {
		superseded := w.Revision != "" && !w.Manual && pod.Labels[appsv1.StatefulSetRevisionLabel] != w.Revision
		if (superseded || pod.CreationTimestamp.Time.Before(cutoff)) && m.stuck(pod, w) && !m.stale(w) {
			return pod
		}
	}
	return nil
}

// stuck reports whether a pod waits for the wrong nodes, or has failed where an earlier move put it.
func (m *mover) stuck(pod *corev1.Pod, w workload.Workload) bool {
	template := &w.Template.Spec
	if pod.Spec.NodeName == "" {
		return m.outdated(pod, template)
	}
	withdrawn := without(m.memory.Withdrawn, template.Tolerations)
	carriesWithdrawn := len(without(withdrawn, pod.Spec.Tolerations)) < len(withdrawn)
	movedHere := m.outOfPlace(pod, template) && (m.memory.Mends || m.carriesRetired(pod, template.NodeSelector))
	return !w.Manual && !workload.Ready(pod) && (carriesWithdrawn || movedHere) && m.triage().Failed(pod)
}

// outdated reports whether a pod lacks the selector or the tolerations that a new one would get.
func (m *mover) outdated(pod *corev1.Pod, template *corev1.PodSpec) bool {
	if len(without(template.Tolerations, pod.Spec.Tolerations)) > 0 {
		return true
	}
	if m.target.value == nil {
		// Any other pair may come from the cluster's default selector.
		return m.carriesRetired(pod, template.NodeSelector)
	}
	return !labels.Equals(pod.Spec.NodeSelector, labels.Merge(template.NodeSelector, m.target.selector))
}

// homeless reports whether a workload has a pod without a node.
func (m *mover) homeless(w workload.Workload) bool {
	return slices.ContainsFunc(m.podsOf(w), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
}

// strays names the pods that run outside the policy's selector.
func (m *mover) strays() []string {
	var names []string
	for _, pod := range m.Pods {
		if m.target.ours && workload.Alive(pod) && m.elsewhere(pod) {
			names = append(names, fmt.Sprintf("%s on %s", pod.Name, pod.Spec.NodeName))
		}
	}
	return names
}

// trouble returns what keeps a workload from being ready.
func (m *mover) trouble(w workload.Workload) string {
	if w.Failure != "" {
		return w.Failure
	}
	for _, pod := range m.podsOf(w) {
		if c := workload.Unscheduled(pod); c != nil {
			return fmt.Sprintf("pod %s cannot be scheduled: %s", pod.Name, c.Message)
		}
		for _, c := range workload.Containers(pod) {
			switch {
			case c.Ready:
			case workload.CannotPull(c):
				return fmt.Sprintf("pod %s cannot pull image %s", pod.Name, c.Image)
			case c.RestartCount > 0:
				return fmt.Sprintf("container %s of pod %s keeps stopping", c.Name, pod.Name)
			}
		}
	}
	return "its new pods are missing or not ready"
}
