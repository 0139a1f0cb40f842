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

// fits reports whether the target placement has nodes for every workload, and room for all the pods that have yet to
// move. If not, it reports the obstacle.
func (m *mover) fits() bool {
	obstacle := m.Check(m.target.selector, m.targetWorkloads()...)
	if obstacle != nil && obstacle.Cause == fit.TightRoom && m.isRepair() {
		// A workload is down already, so a move that will probably fit is better than none.
		return true
	}
	return m.noObstacle(obstacle)
}

// hasNodes is like fits, but ignores free room. It is used before steps that stop no working pod.
func (m *mover) hasNodes() bool { return m.noObstacle(m.lackOfNodes()) }

func (m *mover) lackOfNodes() *fit.Obstacle {
	return m.CheckNodes(m.target.selector, m.targetWorkloads()...)
}

func (m *mover) noObstacle(obstacle *fit.Obstacle) bool {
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
	m.report(outcome, reason, "not moving %s: %s", m.describeMove(), obstacle.Message)
	return false
}

// targetWorkloads returns the workloads as they will be under the target placement.
func (m *mover) targetWorkloads() (demands []fit.Workload) {
	// Which pods are misplaced depends on the selector pairs that the move retires, which may not be recorded yet.
	moving := *m
	moving.stored = m.newMoveRecord()
	for _, w := range m.running() {
		demand := fit.WorkloadOf(w, m.expectedPodSpec(w), m.Pods)
		restarted := slices.ContainsFunc(m.operatorCRs, func(c operatorCR) bool { return c.restarts() && c.appliesTo(w) })
		demand.Stays = !restarted && !m.templateOutdated(w) && !moving.hasMisplacedPod(w) && m.stuckPodOf(w, m.Now) == nil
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
