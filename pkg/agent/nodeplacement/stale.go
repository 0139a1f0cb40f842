package nodeplacement

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
)

// leftStale reports whether the operator has updated the templates of a workload's siblings, and not
// its own. It places the notifications controller only when it creates it, and it abandons a workload
// whose section is removed from the ArgoCD. If most of the siblings are stale too, it has just not got there.
func (m *mover) leftStale(w workload.Workload) bool {
	if !m.stale(w) {
		return false
	}
	owner := metav1.GetControllerOfNoCopy(w)
	var stale, current int
	for _, sibling := range m.running() {
		other := metav1.GetControllerOfNoCopy(sibling)
		switch {
		case other == nil || other.Kind != owner.Kind || other.Name != owner.Name:
		case m.stale(sibling):
			stale++
		case slices.ContainsFunc(m.carriers, func(c carrier) bool { return c.governs(sibling) }):
			current++
		}
	}
	return current >= stale
}

// nextLeftStale returns a workload whose template the agent should now update itself, or nil. Like any
// restart it waits until the others have come back, unless it is down already.
func (m *mover) nextLeftStale(busy []workload.Workload) *workload.Workload {
	calm := !slices.ContainsFunc(busy, func(w workload.Workload) bool { return !m.leftStale(w) })
	for _, w := range busy {
		if m.leftStale(w) && m.restarts(w) < maxRestarts && (calm || !w.Serving) {
			return &w
		}
	}
	return nil
}

// catchUp gives a workload the selector and the tolerations that the operator should have.
func (m *mover) catchUp(w workload.Workload) action.Action {
	after, wanted := m.counted(w), m.foresee(w)
	after.Template.Spec.NodeSelector, after.Template.Spec.Tolerations = wanted.NodeSelector, wanted.Tolerations
	return action.Patch(w.Object, after.Object, "update the node selector and the tolerations of %s", w).AsIrreversible()
}
