package rollout

import (
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// gates are the states of the whole rollout that decide which clusters may go on.
type gates struct {
	// open is false during a pause, and while no canary can be found.
	open   bool
	halted bool
	// specFixPending and agentFixPending mean that there is a new spec, or a new agent, for a cluster that has
	// failed. The canaries have to try it, even during a halt.
	specFixPending, agentFixPending bool
	// canaryUnhealthy means that a canary has failed, or has stopped being healthy.
	canaryUnhealthy bool
	// overBudget means that more than maxFailures clusters are retrying, so that no other may be admitted.
	overBudget bool
	// blocked means that the queue does not move, for any of these reasons or because the canaries are not done.
	blocked bool
}

// round is the part of a pass that admits and stops clusters.
type round struct {
	*pass
	gates
	canaries, retryingClusters []*cluster
}

func (r *round) setGates(state v1alpha1.RolloutState, obstacle string) {
	r.open, r.halted = !r.rules.Paused && obstacle == "", state == v1alpha1.RolloutHalted
	for _, c := range r.retryingClusters {
		if !c.canary && c.Online {
			r.specFixPending = r.specFixPending || c.specPending() && c.specDue()
			r.agentFixPending = r.agentFixPending || r.agentPending(c)
		}
	}
	r.canaryUnhealthy = slices.ContainsFunc(r.canaries, func(c *cluster) bool {
		a := c.spec.Admission
		return r.retrying(c) || c.inProgress() && (a.MinSuccessTime != nil || agentOnly(a) && c.reported() && c.upgradingOrDown())
	})
	r.overBudget = len(r.retryingClusters) > r.maxFailures()
	r.blocked = !r.open || r.halted || r.overBudget
}

// applyGates withdraws the permits of the clusters that must stop, and serves the joiners.
func (r *round) applyGates() {
	if r.gates != r.lastGates {
		r.evaluateAll(r.index.gated.names())
		r.lastGates = r.gates
	}
	for _, c := range r.where(func(c *cluster) bool { return !c.departed && r.mustStop(c) && c.hasPermitToWithdraw() }) {
		r.change(c, withdraw)
	}
	r.serveJoiners()
}

// mustStop reports whether a pause or a failure keeps a cluster from beginning anything more. Short of a pause, a
// cluster that has failed goes on trying, since that is how it recovers, and so does one that is being reverted.
func (r *round) mustStop(c *cluster) bool {
	switch {
	case !c.inProgress() && !r.failed(c), r.installsBaseline(c):
		return false
	case !r.open:
		return true
	case r.retrying(c), c.spec.Install != nil && c.spec.Admission.Previous == c.spec.Install.Revision:
		return false
	case c.canary:
		return r.halted && !r.specFixPending
	}
	return r.halted || r.canaryUnhealthy || r.overBudget
}
