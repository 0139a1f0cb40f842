package rollout

import (
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// round is how the rollout stands while one pass admits clusters.
type round struct {
	*planner
	// open means that clusters may be admitted at all.
	open   bool
	halted bool
	// mending means that there is a change for a cluster that has failed, which the canaries have to try.
	mending bool
	// relapsed means that a canary has succeeded on its spec, and is no longer well on it.
	relapsed bool
	// overBudget means that only clusters that have failed may be admitted.
	overBudget bool
	// heldBack means that the canaries, or a failure, keep other clusters from their turn.
	heldBack bool
	canaries []*cluster
}

func (p *planner) newRound(state v1alpha1.RolloutState, obstacle string) *round {
	r := &round{planner: p, halted: state == v1alpha1.RolloutHalted, canaries: p.where(func(c *cluster) bool { return c.canary })}
	r.open = !p.rules.Paused && obstacle == ""
	r.mending = slices.ContainsFunc(p.clusters, func(c *cluster) bool { return !c.canary && c.Online && c.pending() && p.due(c) && p.retrying(c) })
	r.relapsed = slices.ContainsFunc(r.canaries, func(c *cluster) bool {
		return p.retrying(c) || c.inProgress() && c.spec.Admission.MinSuccessTime != nil
	})
	r.overBudget = len(p.where(p.retrying)) > p.budget()
	r.heldBack = !r.open || r.halted || r.overBudget
	return r
}

// freeSlots returns how many more clusters may be in progress. Relapses can make that negative.
func (p *planner) freeSlots() int {
	return p.scale(p.rules.MaxConcurrency, len(p.clusters), true) - len(p.where(func(c *cluster) bool { return c.spec.Admission.Running() }))
}

// stops reports whether a pause or a failure keeps a cluster from beginning anything more. A cluster
// that has failed goes on trying, since that is how it recovers, and so does one that is going back.
func (r *round) stops(c *cluster) bool {
	switch {
	case !c.inProgress() && !r.failed(c), r.installsBaseline(c):
		return false
	case !r.open:
		return true
	case r.retrying(c), c.spec.Install != nil && c.spec.Admission.Previous == c.spec.Install.Revision:
		return false
	case c.canary:
		return r.halted && !r.mending
	}
	return r.halted || r.relapsed || r.overBudget
}
