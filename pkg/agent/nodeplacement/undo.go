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

// unplaced is the id of a placement that asks for nothing.
const unplaced = "none"

// id tells the wanted placement from others, in the namespace's record.
func (m *mover) id() string {
	if len(m.selector()) == 0 && len(m.want.Tolerations) == 0 {
		return unplaced
	}
	digest := sha256.New()
	_, _ = fmt.Fprintln(digest, m.selector())
	for _, t := range m.want.Tolerations {
		_, _ = fmt.Fprintln(digest, t.Key, t.Operator, t.Value, t.Effect)
	}
	return fmt.Sprintf("%.6x", digest.Sum(nil))
}

// mends reports whether the wanted placement replaces one that has broken a workload. A failure counts
// against the last move if that never ended, or if the policy now takes it back. Any other failure may
// have nothing to do with placement, and is no cause to restart the workloads that still run.
func (m *mover) mends() bool {
	last := m.memory
	switch {
	case last.Since.IsZero():
		return false
	case m.downForWantOfNodes():
		return true
	case last.To == m.id():
		return last.Mends && !last.Done && m.brokenSince(time.Time{})
	}
	return (!last.Done || last.origin() == m.id()) && m.brokenSince(last.Since.Time)
}

// fallsBack reports whether a preferred placement is to be given up, because its nodes have gone and
// have taken a workload down. The move back then goes on to its end.
func (m *mover) fallsBack() bool {
	if m.want.Mode != v1alpha1.PlacementPreferred || !m.target.ours {
		return false
	}
	begun := m.memory.To == unplaced && !m.memory.Done
	return (begun || m.memory.Claim != nil && m.downForWantOfNodes()) && m.lackOfNodes() != nil
}

// downForWantOfNodes reports whether a workload has no ready pod, and one that the scheduler has refused.
func (m *mover) downForWantOfNodes() bool {
	return slices.ContainsFunc(m.running(), func(w workload.Workload) bool {
		return !w.Serving && slices.ContainsFunc(m.podsOf(w), func(pod *corev1.Pod) bool { return workload.Unscheduled(pod) != nil })
	})
}

func (m *mover) brokenSince(since time.Time) bool {
	return slices.ContainsFunc(m.running(), func(w workload.Workload) bool { return m.triage().BrokenSince(w, m.Pods, since) })
}

func (m *mover) triage() workload.Triage {
	return workload.Triage{Now: m.Now, Patience: m.Patience, Recheck: m.result.Recheck}
}
