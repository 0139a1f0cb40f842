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

// onUnselectedNode reports whether a pod runs on a node that the target selector does not match.
func (m *mover) onUnselectedNode(pod *corev1.Pod) bool {
	return slices.ContainsFunc(m.Nodes, func(node *corev1.Node) bool { return node.Name == pod.Spec.NodeName && !m.matches(node) })
}

// hasMisplacedPod reports whether a workload must be restarted to get one of its pods onto the right nodes.
func (m *mover) hasMisplacedPod(w workload.Workload) bool {
	return slices.ContainsFunc(m.podsOf(w), func(pod *corev1.Pod) bool { return m.isMisplaced(pod, &w.Template.Spec) })
}

func (m *mover) isMisplaced(pod *corev1.Pod, template *corev1.PodSpec) bool {
	if m.target.fromPolicy {
		return m.onUnselectedNode(pod)
	}
	// If the policy sets no selector, a pod is misplaced only because of a selector that the agent wrote earlier.
	return m.hasRetiredSelector(pod, template.NodeSelector) || (len(m.stored.Retired) > 0 && m.onUnselectedNode(pod))
}

// stuckPod returns a pod that is not working and whose replacement would be placed differently, or nil. Only deleting
// it helps: a StatefulSet never replaces such a pod, and no controller reacts to a change of the namespace's selector.
// A pod that was created from the newest template after cutoff is skipped, since its replacement would be the same.
func (m *mover) stuckPod(cutoff time.Time) *corev1.Pod {
	for _, w := range m.running() {
		if pod := m.stuckPodOf(w, cutoff); pod != nil {
			return pod
		}
	}
	return nil
}

func (m *mover) stuckPodOf(w workload.Workload, cutoff time.Time) *corev1.Pod {
	for _, pod := range m.podsOf(w) {
		superseded := w.Revision != "" && !w.ManualUpdate && pod.Labels[appsv1.StatefulSetRevisionLabel] != w.Revision
		if (superseded || pod.CreationTimestamp.Time.Before(cutoff)) && m.isStuck(pod, w) && !m.templateOutdated(w) {
			return pod
		}
	}
	return nil
}

// isStuck reports whether a pod is Pending with an outdated placement, or has failed on a node where an earlier move
// put it.
func (m *mover) isStuck(pod *corev1.Pod, w workload.Workload) bool {
	template := &w.Template.Spec
	if pod.Spec.NodeName == "" {
		return m.lacksPlacement(pod, template)
	}
	withdrawn := without(m.stored.Withdrawn, template.Tolerations)
	carriesWithdrawn := len(without(withdrawn, pod.Spec.Tolerations)) < len(withdrawn)
	movedHere := m.isMisplaced(pod, template) && (m.stored.IsRepair || m.hasRetiredSelector(pod, template.NodeSelector))
	return !w.ManualUpdate && !workload.Ready(pod) && (carriesWithdrawn || movedHere) && m.failureCheck().Failed(pod)
}

// lacksPlacement reports whether a pod lacks the selector or the tolerations that a new pod would get.
func (m *mover) lacksPlacement(pod *corev1.Pod, template *corev1.PodSpec) bool {
	if len(without(template.Tolerations, pod.Spec.Tolerations)) > 0 {
		return true
	}
	if m.target.value == nil {
		// Any other pair may come from the cluster's default selector.
		return m.hasRetiredSelector(pod, template.NodeSelector)
	}
	return !labels.Equals(pod.Spec.NodeSelector, labels.Merge(template.NodeSelector, m.target.selector))
}

// hasUnscheduledPod reports whether a workload has a pod without a node.
func (m *mover) hasUnscheduledPod(w workload.Workload) bool {
	return slices.ContainsFunc(m.podsOf(w), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
}

// podsOutsideSelector names the pods that run on nodes that the policy's selector does not match.
func (m *mover) podsOutsideSelector() []string {
	var names []string
	for _, pod := range m.Pods {
		if m.target.fromPolicy && workload.Alive(pod) && m.onUnselectedNode(pod) {
			names = append(names, fmt.Sprintf("%s on %s", pod.Name, pod.Spec.NodeName))
		}
	}
	return names
}

// notReadyCause returns why a workload is not ready, for a message.
func (m *mover) notReadyCause(w workload.Workload) string {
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
