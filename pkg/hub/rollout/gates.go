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
	// tooManyRetrying means that more than maxFailures of a stage's clusters are retrying, so that no other may be admitted.
	tooManyRetrying bool
	// waitsLong means that the rollout waits for a sign-off, a stage's soak or the end of a freeze.
	waitsLong bool
	// blocked means that the queue does not move, for any of these reasons or because the canaries or a stage are not done.
	blocked bool
}

// round is the part of a pass that admits and stops clusters.
type round struct {
	*pass
	gates
	canaries, retryingClusters []*cluster
	frontier                   frontier
	// awaitingSignOff has the stages in which only a sign-off keeps some cluster from being admitted.
	awaitingSignOff map[int]bool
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
	_, over := r.overBudget(r.retryingClusters)
	r.tooManyRetrying = len(over) > 0
	r.blocked = !r.open || r.halted || r.tooManyRetrying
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

// mustStop reports whether a cluster may begin nothing more. A freeze does not stop a first install. A failure
// does not stop a cluster that has failed, since trying is how it recovers, nor one that is being reverted.
func (r *round) mustStop(c *cluster) bool {
	switch a := c.spec.Admission; {
	case !c.inProgress() && !r.failed(c), r.installsBaseline(c):
		return false
	case !r.open, c.frozenBy != nil && (a.Previous != "" || a.Destination != ""):
		return true
	case c.spec.Install != nil && a.Previous == c.spec.Install.Revision:
		return false
	case r.lostSignOff(c):
		return true
	case r.retrying(c):
		return false
	case c.canary:
		return r.halted && !r.specFixPending
	}
	return r.halted || r.canaryUnhealthy || r.tooManyRetrying
}
