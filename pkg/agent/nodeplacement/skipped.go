package nodeplacement

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
)

// skippedByOperator reports whether the operator has updated the pod templates of a workload's siblings, but not of
// the workload itself. The operator places the notifications controller only when it creates it, and stops updating a
// workload whose section is removed from the ArgoCD. If most of the owner's workloads are outdated, the operator is
// assumed to be still at work.
func (m *mover) skippedByOperator(w workload.Workload) bool {
	if !m.templateOutdated(w) {
		return false
	}
	owner := metav1.GetControllerOfNoCopy(w)
	var stale, current int
	for _, sibling := range m.running() {
		other := metav1.GetControllerOfNoCopy(sibling)
		switch {
		case other == nil || other.Kind != owner.Kind || other.Name != owner.Name:
		case m.templateOutdated(sibling):
			stale++
		case slices.ContainsFunc(m.operatorCRs, func(c operatorCR) bool { return c.appliesTo(sibling) }):
			current++
		}
	}
	return current >= stale
}

// nextSkipped returns a skipped workload whose template the agent should now update itself, or nil. As with any
// restart, the other workloads must be ready first, unless this one is down already.
func (m *mover) nextSkipped(busy []workload.Workload) *workload.Workload {
	othersReady := !slices.ContainsFunc(busy, func(w workload.Workload) bool { return !m.skippedByOperator(w) })
	for _, w := range busy {
		if m.skippedByOperator(w) && m.restartCount(w) < maxRestarts && (othersReady || !w.Serving) {
			return &w
		}
	}
	return nil
}

// updateTemplate gives a skipped workload the selector and the tolerations that the operator should have given it.
func (m *mover) updateTemplate(w workload.Workload) action.Action {
	after, wanted := m.withRestartCounted(w), m.expectedPodSpec(w)
	after.Template.Spec.NodeSelector, after.Template.Spec.Tolerations = wanted.NodeSelector, wanted.Tolerations
	return action.Patch(w.Object, after.Object, "update the node selector and the tolerations of %s", w).AsIrreversible()
}
