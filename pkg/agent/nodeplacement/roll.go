package nodeplacement

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const (
	// RestartedAt is the pod template annotation that kubectl rollout restart sets. The operator preserves it. It
	// would remove an annotation of our own, and so restart the pods a second time.
	RestartedAt = "kubectl.kubernetes.io/restartedAt"
	// RestartsAnnotation is on a workload. It has the start time of a move, and how often the move has
	// restarted the workload. It is written in the same patch as the restart.
	RestartsAnnotation = v1alpha1.Group + "/restarts"

	// admissionLag is the time for admission, which reads namespaces from a cache, to see a new selector. It counts
	// from a time that is rounded down to the second, so the wait is at least two seconds.
	admissionLag = 3 * time.Second
	// maxRestarts allows a second try in case the pods of the first restart still got the old selector.
	maxRestarts = 2
)

// roll restarts the workloads that are in the wrong place, one at a time.
func (m *mover) roll() {
	misplaced := slices.DeleteFunc(m.running(), func(w workload.Workload) bool { return !m.hasMisplacedPod(w) })
	if m.progress() == atRest {
		m.checkForDrift(misplaced)
		return
	}
	if m.Now.Before(m.selectorEffectiveAt()) {
		m.reportMoving()
		m.result.Recheck(m.selectorEffectiveAt())
		return
	}
	busy := slices.DeleteFunc(m.running(), func(w workload.Workload) bool { return !m.blocksNextRestart(w) })
	next, stuck, skipped := m.nextToRestart(misplaced), m.stuckPod(m.selectorEffectiveAt()), m.nextSkipped(busy)
	switch {
	case len(busy) == 0 && next == nil && stuck == nil:
		m.finish(misplaced)
	case !m.hasNodes():
	case stuck != nil:
		m.deleteStuckPod(stuck)
	case skipped != nil:
		// A workload with no ready pod is updated at once. It may be Pending precisely because it lacks this
		// placement.
		if !skipped.Serving || m.hasTurn() && m.fits() && m.mayRestart() {
			m.do(m.updateTemplate(*skipped))
			m.reportMoving()
		}
	case len(busy) > 0:
		m.awaitWorkloads(busy)
	case m.hasTurn() && m.fits() && m.mayRestart():
		m.do(m.restart(*next))
		m.reportMoving()
	}
}

// deleteStuckPod deletes a pod from stuckPod. A pod with no node has never run, so deleting it needs no permit.
func (m *mover) deleteStuckPod(pod *corev1.Pod) {
	switch {
	case pod.Spec.NodeName == "":
		m.do(action.Delete(pod, "delete pod %s, which is Pending with an outdated placement", pod.Name))
	case m.allowedBy(m.Window.PermitOnly()):
		m.do(action.Delete(pod, "delete pod %s, which has failed with an outdated placement", pod.Name))
	default:
		return
	}
	m.reportMoving()
}

// checkForDrift starts a move if pods are misplaced although the selector and the custom resources are right. That
// happens if those were right before the policy came, if a node has lost its label, or if the operator skipped a
// workload.
func (m *mover) checkForDrift(misplaced []workload.Workload) {
	movable := slices.ContainsFunc(misplaced, func(w workload.Workload) bool { return !w.ManualUpdate }) || m.stuckPod(m.Now) != nil ||
		slices.ContainsFunc(m.running(), m.skippedByOperator)
	switch {
	case (movable || (m.target.fromPolicy && slices.ContainsFunc(m.running(), m.hasUnscheduledPod))) && !m.hasNodes():
	case movable:
		m.do(m.writeRecord(m.newMoveRecord(), "start moving %s", m.describeMove()))
		m.reportMoving()
	default:
		m.finish(misplaced)
	}
}

// selectorEffectiveAt is when new pods can be expected to get the selector.
func (m *mover) selectorEffectiveAt() time.Time { return m.stored.Since.Add(admissionLag) }

// blocksNextRestart reports whether a workload must become ready before another is restarted. One that was already
// broken, and that this move has not touched, blocks nothing.
func (m *mover) blocksNextRestart(w workload.Workload) bool {
	return m.templateOutdated(w) || (!w.Ready && (w.Rolling || len(m.podsOf(w)) == 0 || m.lastRestarted(w).After(m.stored.Since.Add(-time.Second))))
}

// lastRestarted returns when a workload was last restarted or got a new pod.
func (m *mover) lastRestarted(w workload.Workload) time.Time {
	// A missing or malformed value parses as the zero time, which means never.
	last, _ := time.Parse(time.RFC3339, w.Template.Annotations[RestartedAt])
	for _, pod := range m.podsOf(w) {
		last = later(last, pod.CreationTimestamp.Time)
	}
	return last
}

func (m *mover) awaitWorkloads(busy []workload.Workload) {
	for _, w := range busy {
		deadline := later(m.stored.Since.Time, m.lastRestarted(w)).Add(m.Patience)
		switch {
		case m.Now.Before(deadline):
			m.result.Recheck(deadline)
		case m.templateOutdated(w):
			m.report(action.Failing, v1alpha1.ReasonMoveStuck,
				"stopped moving %s: the operator has not updated the pod template of %s within %s; check that the operator is running",
				m.describeMove(), w, m.Patience)
		default:
			m.report(action.Failing, v1alpha1.ReasonMoveStuck,
				"stopped moving %s: %s has not come back within %s; the move continues once you repair it or change the placement (%s)",
				m.describeMove(), w, m.Patience, m.notReadyCause(w))
		}
	}
	m.report(action.Progressing, v1alpha1.ReasonMoving, "moving %s: waiting for %s", m.describeMove(), workload.Names(busy))
}

// nextToRestart returns the workload to restart, or nil. Those that keep their old pods until the new ones are ready
// go first, so that there is no outage if the new nodes turn out not to work.
func (m *mover) nextToRestart(misplaced []workload.Workload) *workload.Workload {
	var next *workload.Workload
	for _, w := range misplaced {
		if !w.ManualUpdate && m.restartCount(w) < maxRestarts && (next == nil || (w.Surges && !next.Surges)) {
			next = &w
		}
	}
	return next
}

// restartCount returns how often this move has restarted a workload.
func (m *mover) restartCount(w workload.Workload) int {
	for count := 1; count <= maxRestarts; count++ {
		if w.GetAnnotations()[RestartsAnnotation] == m.restartMark(count) {
			return count
		}
	}
	return 0
}

func (m *mover) restartMark(count int) string {
	return fmt.Sprintf("%d since %s", count, m.stored.Since.UTC().Format(time.RFC3339))
}

// withRestartCounted returns a copy of a workload whose [RestartsAnnotation] counts one more restart.
func (m *mover) withRestartCounted(w workload.Workload) workload.Workload {
	after := w.Copy()
	after.SetAnnotations(labels.Merge(after.GetAnnotations(), labels.Set{RestartsAnnotation: m.restartMark(m.restartCount(w) + 1)}))
	return after
}

func (m *mover) restart(w workload.Workload) action.Action {
	after := m.withRestartCounted(w)
	// Use nanoseconds: a second restart within the same second would otherwise not change the template.
	metav1.SetMetaDataAnnotation(&after.Template.ObjectMeta, RestartedAt, m.Now.UTC().Format(time.RFC3339Nano))
	return action.Patch(w.Object, after.Object, "restart %s", w).AsIrreversible()
}

// finish reports where the pods are once there is nothing left to restart, and marks the move as done.
func (m *mover) finish(misplaced []workload.Workload) {
	if outside := m.podsOutsideSelector(); len(outside) > 0 {
		m.report(action.Failing, v1alpha1.ReasonPodsElsewhere, "pods of namespace %s run on nodes without %s: %s; %s",
			m.Namespace.Name, m.target.selector, text.List(outside), m.advice(misplaced))
	} else if m.target.fromPolicy {
		m.report(action.Met, v1alpha1.ReasonPlaced, "the pods of namespace %s run on nodes with %s", m.Namespace.Name, m.target.selector)
	} else if m.inPolicy {
		m.report(action.Met, v1alpha1.ReasonPlaced, "the placement selects no nodes, so the pods of namespace %s stay where they are", m.Namespace.Name)
	}

	next := m.stored
	next.Done, next.Withdrawn = true, nil
	switch {
	case !namespaceKey.On(m.Namespace):
	case !m.inPolicy:
		// If a pod still has a retired pair after the restarts, the pair comes from the cluster's default selector.
		after := m.Namespace.DeepCopy()
		namespaceKey.Remove(after)
		m.do(action.Patch(m.Namespace, after, "forget the placement of namespace %s", after.Name).AsBookkeeping())
	case m.stored.Done || (m.target.fromPolicy && len(misplaced) > 0):
		// A move with misplaced pods stays open, or a new move would start and restart them again.
	default:
		if !m.target.fromPolicy {
			next.Retired = nil
		}
		m.do(m.writeRecord(next, "record that the pods of namespace %s are in place", m.Namespace.Name).AsBookkeeping())
	}
}

// advice returns the fix for pods that are still on the wrong nodes.
func (m *mover) advice(misplaced []workload.Workload) string {
	if !slices.ContainsFunc(misplaced, func(w workload.Workload) bool { return m.restartCount(w) == maxRestarts }) {
		return "delete them, since no Deployment or StatefulSet replaces them on a restart"
	}
	advice := "two restarts did not move them; check that the cluster honours annotation " + m.target.key
	if m.target.key == fit.AlphaAnnotation {
		advice += " (it needs the PodNodeSelector admission plugin)"
	}
	return advice + ", then delete them"
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
