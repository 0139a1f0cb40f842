package nodeplacement

import (
	"cmp"
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// takeTurns decides for each namespace, and lets only one move at a time. So a placement that does not work stops at
// the first instance, and each check of free room counts the pods that have moved before. Inform mode changes nothing,
// and reports every move.
func (s *Snapshot) takeTurns(movers []*mover) (results []action.Result) {
	var queue []*mover
	for _, m := range movers {
		if m.prepare() {
			queue = append(queue, m)
		}
	}
	slices.SortStableFunc(queue, func(a, b *mover) int { return cmp.Compare(b.progress(), a.progress()) })
	var ahead *mover
	for _, m := range queue {
		m.ahead = ahead
		m.decide()
		if ahead == nil && s.Settings.Enforced() && m.keepsTurn() {
			ahead = m
		}
	}
	for _, m := range movers {
		results = append(results, *m.result)
	}
	return results
}

// progress is how far a namespace's move has come. The move that has come furthest goes on first.
type progress int

const (
	atRest progress = iota
	begun
	restarting
)

func (m *mover) progress() progress {
	if m.stored.Done || m.stored.Since.IsZero() {
		return atRest
	}
	// A placement that is not written yet outdates the pod templates, but has restarted nothing.
	written := *m
	written.operatorCRs = slices.DeleteFunc(slices.Clone(m.operatorCRs), operatorCR.restarts)
	if slices.ContainsFunc(m.running(), written.blocksNextRestart) {
		return restarting
	}
	return begun
}

// keepsTurn reports, after a decision, whether the other namespaces must wait. They do not wait for a move that cannot
// begin, or that has stopped for lack of nodes with its workloads up.
func (m *mover) keepsTurn() bool {
	finding := m.result.Findings[condition]
	return m.progress() == restarting || finding.Reason == v1alpha1.ReasonMoving ||
		m.progress() == begun && v1alpha1.WaitsToBegin(finding.Reason)
}

// hasTurn reports whether no other namespace's move comes first, and reports the wait if one does.
func (m *mover) hasTurn() bool {
	if m.ahead == nil {
		return true
	}
	if !m.hasNodes() {
		// Unlike free room, this does not depend on the other move, so it is reported at once.
		return false
	}
	reason := v1alpha1.ReasonMoving
	if theirs := m.ahead.result.Findings[condition].Reason; v1alpha1.WaitsToBegin(theirs) {
		// Nothing is moving, so the hub may give the cluster's slot to another.
		reason = theirs
	}
	m.report(action.Progressing, reason, "moving %s waits for the move of namespace %s", m.describeMove(), m.ahead.Namespace.Name)
	return false
}
