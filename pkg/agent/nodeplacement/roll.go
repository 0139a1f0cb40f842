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
	// RestartedAt is the pod template annotation that kubectl restarts a workload with. The operator
	// keeps it, where it would strip one under our own domain and so restart the pods again.
	RestartedAt = "kubectl.kubernetes.io/restartedAt"
	// RestartsAnnotation holds the start of a move, and how often that move has restarted the
	// workload that it is on. It is written in the same patch as the restart.
	RestartsAnnotation = v1alpha1.Group + "/restarts"

	// admissionLag lets admission, which reads namespaces from a cache, see a new selector. It counts
	// from a time that is rounded down, which leaves at least two seconds.
	admissionLag = 3 * time.Second
	// maxRestarts allows one more try after a restart that got the old selector all the same.
	maxRestarts = 2
)

// roll restarts the workloads that are in the wrong place, one at a time.
func (m *mover) roll() {
	misplaced := slices.DeleteFunc(m.running(), func(w workload.Workload) bool { return !m.misplaced(w) })
	if m.memory.Done || m.memory.Since.IsZero() {
		m.watch(misplaced)
		return
	}
	if m.Now.Before(m.admitted()) {
		m.moving()
		m.result.Recheck(m.admitted())
		return
	}
	busy := slices.DeleteFunc(m.running(), func(w workload.Workload) bool { return !m.busy(w) })
	next, stranded, leftStale := m.next(misplaced), m.stranded(m.admitted()), m.nextLeftStale(busy)
	switch {
	case len(busy) == 0 && next == nil && stranded == nil:
		m.finish(misplaced)
	case !m.hasNodes():
	case stranded != nil:
		m.free(stranded)
	case leftStale != nil:
		// One that does not serve has nothing to lose, and may be Pending for want of these very settings.
		if !leftStale.Serving || m.fits() && m.mayRestart() {
			m.do(m.catchUp(*leftStale))
			m.moving()
		}
	case len(busy) > 0:
		m.await(busy)
	case m.fits() && m.mayRestart():
		m.do(m.restart(*next))
		m.moving()
	}
}

// free deletes a stranded pod. One that has no node has never run, so that is no restart.
func (m *mover) free(pod *corev1.Pod) {
	switch {
	case pod.Spec.NodeName == "":
		m.do(action.Delete(pod, "delete pod %s, which is Pending with an outdated placement", pod.Name))
	case m.allowedBy(m.Window.PermitOnly()):
		m.do(action.Delete(pod, "delete pod %s, which has failed with an outdated placement", pod.Name))
	default:
		return
	}
	m.moving()
}

// watch starts a move if pods are out of place although the settings are right: they were right
// before the policy came, a node has lost its label, or the operator has left a workload stale.
func (m *mover) watch(misplaced []workload.Workload) {
	movable := slices.ContainsFunc(misplaced, func(w workload.Workload) bool { return !w.Manual }) || m.stranded(m.Now) != nil ||
		slices.ContainsFunc(m.running(), m.leftStale)
	switch {
	case (movable || (m.target.ours && slices.ContainsFunc(m.running(), m.homeless))) && !m.hasNodes():
	case movable:
		m.do(m.remember(m.begin(), "start moving %s", m.journey()))
		m.moving()
	default:
		m.finish(misplaced)
	}
}

// admitted is when new pods can be expected to get the selector.
func (m *mover) admitted() time.Time { return m.memory.Since.Add(admissionLag) }

// busy reports whether a workload has to come back before another may go. One that was broken
// before the move, and that the move has not touched, holds nothing up.
func (m *mover) busy(w workload.Workload) bool {
	return m.stale(w) || (!w.Ready && (w.Rolling || len(m.podsOf(w)) == 0 || m.touched(w).After(m.memory.Since.Add(-time.Second))))
}

// touched returns when a workload was last restarted or given a pod.
func (m *mover) touched(w workload.Workload) time.Time {
	// A missing or foreign value is the zero time, which is as good as never.
	last, _ := time.Parse(time.RFC3339, w.Template.Annotations[RestartedAt])
	for _, pod := range m.podsOf(w) {
		last = later(last, pod.CreationTimestamp.Time)
	}
	return last
}

func (m *mover) await(busy []workload.Workload) {
	for _, w := range busy {
		deadline := later(m.memory.Since.Time, m.touched(w)).Add(m.Patience)
		switch {
		case m.Now.Before(deadline):
			m.result.Recheck(deadline)
		case m.stale(w):
			m.report(action.Failing, v1alpha1.ReasonMoveStuck,
				"stopped moving %s: the operator has not updated the pod template of %s within %s; check that the operator is running",
				m.journey(), w, m.Patience)
		default:
			m.report(action.Failing, v1alpha1.ReasonMoveStuck,
				"stopped moving %s: %s has not come back within %s; mend it, or change the placement, and the move goes on (%s)",
				m.journey(), w, m.Patience, m.trouble(w))
		}
	}
	m.report(action.Progressing, v1alpha1.ReasonMoving, "moving %s: waiting for %s", m.journey(), workload.Names(busy))
}

// next returns the workload to restart, or nil. Those that keep their old pods until the new ones
// are ready go first, so that nodes that turn out not to work cost nothing.
func (m *mover) next(misplaced []workload.Workload) *workload.Workload {
	var next *workload.Workload
	for _, w := range misplaced {
		if !w.Manual && m.restarts(w) < maxRestarts && (next == nil || (w.Surges && !next.Surges)) {
			next = &w
		}
	}
	return next
}

// restarts returns how often this move has restarted a workload.
func (m *mover) restarts(w workload.Workload) int {
	for count := 1; count <= maxRestarts; count++ {
		if w.GetAnnotations()[RestartsAnnotation] == m.restartMark(count) {
			return count
		}
	}
	return 0
}

func (m *mover) restartMark(count int) string {
	return fmt.Sprintf("%d since %s", count, m.memory.Since.UTC().Format(time.RFC3339))
}

// counted returns a copy of a workload that has one more restart on record.
func (m *mover) counted(w workload.Workload) workload.Workload {
	after := w.Copy()
	after.SetAnnotations(labels.Merge(after.GetAnnotations(), labels.Set{RestartsAnnotation: m.restartMark(m.restarts(w) + 1)}))
	return after
}

func (m *mover) restart(w workload.Workload) action.Action {
	after := m.counted(w)
	// With whole seconds, a second restart could leave the template as it is.
	metav1.SetMetaDataAnnotation(&after.Template.ObjectMeta, RestartedAt, m.Now.UTC().Format(time.RFC3339Nano))
	return action.Patch(w.Object, after.Object, "restart %s", w).AsIrreversible()
}

// finish reports where the pods are when there is nothing left to restart, and closes the record.
func (m *mover) finish(misplaced []workload.Workload) {
	if strays := m.strays(); len(strays) > 0 {
		m.report(action.Failing, v1alpha1.ReasonPodsElsewhere, "pods of namespace %s run on nodes without %s: %s; %s",
			m.Namespace.Name, m.target.selector, text.List(strays), m.advice(misplaced))
	} else if m.target.ours {
		m.report(action.Met, v1alpha1.ReasonPlaced, "the pods of namespace %s run on nodes with %s", m.Namespace.Name, m.target.selector)
	} else if m.named {
		m.report(action.Met, v1alpha1.ReasonPlaced, "the placement selects no nodes, so the pods of namespace %s stay where they are", m.Namespace.Name)
	}

	next := m.memory
	next.Done, next.Withdrawn = true, nil
	switch {
	case !namespaceKey.On(m.Namespace):
	case !m.named:
		// A retired pair that has survived the restarts comes from the cluster's default selector.
		after := m.Namespace.DeepCopy()
		namespaceKey.Remove(after)
		m.do(action.Patch(m.Namespace, after, "forget the placement of namespace %s", after.Name).AsBookkeeping())
	case m.memory.Done || (m.target.ours && len(misplaced) > 0):
		// Leaving the move open keeps its restarts from being made again.
	default:
		if !m.target.ours {
			next.Retired = nil
		}
		m.do(m.remember(next, "record that the pods of namespace %s are in place", m.Namespace.Name).AsBookkeeping())
	}
}

// advice returns the fix for pods that are still elsewhere.
func (m *mover) advice(misplaced []workload.Workload) string {
	if !slices.ContainsFunc(misplaced, func(w workload.Workload) bool { return m.restarts(w) == maxRestarts }) {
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
