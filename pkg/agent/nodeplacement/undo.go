package nodeplacement

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// noPlacementID is the ID of an empty placement.
const noPlacementID = "none"

// placementID returns a digest that identifies the desired placement in the namespace's record.
func (m *mover) placementID() string {
	if len(m.selector()) == 0 && len(m.want.Tolerations) == 0 {
		return noPlacementID
	}
	digest := sha256.New()
	_, _ = fmt.Fprintln(digest, m.selector())
	for _, t := range m.want.Tolerations {
		_, _ = fmt.Fprintln(digest, t.Key, t.Operator, t.Value, t.Effect)
	}
	return fmt.Sprintf("%.6x", digest.Sum(nil))
}

// isRepair reports whether the desired placement replaces one that has broken a workload. A failure is blamed on the
// last move only if that move never finished, or if the policy now reverts it. Any other failure may be unrelated to
// placement, and does not justify restarting healthy workloads outside a window.
func (m *mover) isRepair() bool {
	last := m.stored
	switch {
	case last.Since.IsZero():
		return false
	case m.downUnschedulable():
		return true
	case last.To == m.placementID():
		return last.IsRepair && !last.Done && m.brokenSince(time.Time{})
	}
	return (!last.Done || last.previousID() == m.placementID()) && m.brokenSince(last.Since.Time)
}

// restartsAreRepairs is like isRepair for each instance that the move restarts, without the workloads of the
// namespace's other instances. One that is broken does not justify restarting a healthy one outside a window.
func (m *mover) restartsAreRepairs() bool {
	return !slices.ContainsFunc(m.operatorCRs, func(c operatorCR) bool {
		alone := *m
		// An object that restarts no instance, such as a GitopsService with no default one, is judged with the namespace.
		if slices.ContainsFunc(m.Workloads, func(w workload.Workload) bool { return instanceOf(w) == c.instance() }) {
			alone.Workloads = slices.DeleteFunc(slices.Clone(m.Workloads), func(w workload.Workload) bool {
				return instanceOf(w) != "" && instanceOf(w) != c.instance()
			})
		}
		return c.restarts() && !alone.isRepair()
	})
}

// fallsBack reports whether a Preferred placement should be abandoned, because its nodes are gone and a workload is
// down as a result. Once the move back has begun, it continues for as long as the nodes are missing.
func (m *mover) fallsBack() bool {
	if m.want.Mode != v1alpha1.PlacementPreferred || !m.target.fromPolicy {
		return false
	}
	goingBack := m.stored.To == noPlacementID && !m.stored.Done
	return (goingBack || m.stored.Selector != nil && m.downUnschedulable()) && m.lackOfNodes() != nil
}

// downUnschedulable reports whether a workload has no ready pod, and has a pod that cannot be scheduled.
func (m *mover) downUnschedulable() bool {
	return slices.ContainsFunc(m.running(), func(w workload.Workload) bool {
		return !w.Serving && slices.ContainsFunc(m.podsOf(w), func(pod *corev1.Pod) bool { return workload.Unscheduled(pod) != nil })
	})
}

func (m *mover) brokenSince(since time.Time) bool {
	return slices.ContainsFunc(m.running(), func(w workload.Workload) bool { return m.failureCheck().BrokenSince(w, m.Pods, since) })
}

func (m *mover) failureCheck() workload.FailureCheck {
	return workload.FailureCheck{Now: m.Now, Patience: m.Patience, Recheck: m.result.Recheck}
}
