package nodeplacement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// fits reports whether the target has nodes for every workload, and room for all the pods that have yet
// to move. It says why if not.
func (m *mover) fits() bool {
	obstacle := m.Check(m.target.selector, m.demands()...)
	if obstacle != nil && obstacle.Cause == fit.TightRoom && m.mends() {
		// Room that may be enough is better than staying down.
		return true
	}
	return m.passes(obstacle)
}

// hasNodes is the part of fits that does not count room. It is for steps that stop no working pod.
func (m *mover) hasNodes() bool { return m.passes(m.lackOfNodes()) }

func (m *mover) lackOfNodes() *fit.Obstacle { return m.CheckNodes(m.target.selector, m.demands()...) }

func (m *mover) passes(obstacle *fit.Obstacle) bool {
	if obstacle == nil {
		return true
	}
	outcome, reason := action.Failing, v1alpha1.ReasonNoFittingNodes
	if m.want.Mode == v1alpha1.PlacementPreferred {
		outcome = action.Deferred
	}
	if obstacle.Cause == fit.Conflict {
		reason = v1alpha1.ReasonSelectorConflict
	}
	m.report(outcome, reason, "not moving %s: %s", m.journey(), obstacle.Message)
	return false
}

// demands returns the workloads as they will be at the target.
func (m *mover) demands() (demands []fit.Workload) {
	// Which pods are misplaced depends on what the move withdraws, and that may not be on record yet.
	begun := *m
	begun.memory = m.begin()
	for _, w := range m.running() {
		demand := fit.Of(w, m.foresee(w), m.Pods)
		restarted := slices.ContainsFunc(m.carriers, func(c carrier) bool { return c.restarts() && c.governs(w) })
		demand.Stays = !restarted && !m.stale(w) && !begun.misplaced(w) && m.strandedOf(w, m.Now) == nil
		demands = append(demands, demand)
	}
	if len(demands) == 0 {
		return []fit.Workload{{Name: "Argo CD", Spec: &corev1.PodSpec{Tolerations: m.want.Tolerations}, Replicas: 1, Stays: true}}
	}
	return demands
}

// running returns the workloads that should have pods.
func (m *mover) running() []workload.Workload {
	return slices.DeleteFunc(slices.Clone(m.Workloads), func(w workload.Workload) bool {
		return w.Replicas == 0 || w.GetDeletionTimestamp() != nil
	})
}

func (m *mover) matches(node *corev1.Node) bool {
	return m.target.selector.AsSelectorPreValidated().Matches(labels.Set(node.Labels))
}
