package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// rollOut admits the clusters whose turn has come, and stops those that may not go on.
func (p *pass) rollOut() {
	r := &round{pass: p, canaries: p.where(func(c *cluster) bool { return c.canary }), retryingClusters: p.where(p.retrying), awaitingSignOff: map[int]bool{}}
	p.nextRun = p.presentRun()
	for version := range p.index.passed {
		p.passedVersions[v1alpha1.TrackVersion{Track: version.Track, Version: p.cache.version(version.Version).String()}] = true
	}
	obstacle := r.obstacle()
	state, message := v1alpha1.RolloutHalted, r.haltMessage()
	switch {
	case message != "":
	case p.index.unfinished == 0:
		state = v1alpha1.RolloutComplete
	case p.rules.Paused:
		state, message = v1alpha1.RolloutPaused, "no cluster begins a change until rollout.paused is unset"
	case obstacle != "":
		message = obstacle
	default:
		state = v1alpha1.RolloutProgressing
	}
	// Even during a halt, the changes that may end it are admitted.
	if r.setGates(state, obstacle); r.open {
		if waiting := r.admit(); state == v1alpha1.RolloutProgressing {
			message = waiting
		}
	}
	r.applyGates()
	r.concludeRun(state)
	r.summarise(state, message)
}

// obstacle returns why rollout.canaries or rollout.stages makes a rollout impossible, or "".
func (r *round) obstacle() string {
	switch {
	case r.stageError != nil:
		return r.stageError.Error()
	case r.canaryError != nil:
		return fmt.Sprintf("correct rollout.canaries: %v", r.canaryError)
	case len(r.canaries) == 0 && r.index.sittingOut > 0:
		return "every canary is exempt by a freeze, so none can try the change; label another cluster as a canary"
	case r.rules.Canaries != nil && len(r.canaries) == 0:
		return fmt.Sprintf("none of the policy's clusters has the labels of rollout.canaries (%s); label one, or remove the field", r.canarySelector)
	}
	return ""
}

// unfinished reports whether the rollout has to wait for a cluster. It does not wait for one whose spec
// cannot be resolved, nor for one that is exempt, nor for one that is offline unless that is a canary.
func (p *pass) unfinished(c *cluster) bool {
	if hold := c.Wanted.Hold; c.spec.Admission.Running() || hold != nil && !hold.NeedsPerson() {
		return true
	}
	waits := c.specPending() && !c.specWithheld() || p.agentPending(c) || c.inProgress() || c.wanted != nil && c.needsPermit() && !p.failed(c)
	return waits && (c.Online && !c.exempt || c.canary)
}

// haltMessage returns why too much has failed to go on, or "".
func (r *round) haltMessage() string {
	failed := sliceutil.Filter(r.retryingClusters, r.failedWithNoFix)
	what := "a canary failed"
	if canaries := sliceutil.Filter(failed, func(c *cluster) bool { return c.canary }); len(canaries) > 0 {
		failed = canaries
	} else if stage, over := r.overBudget(failed); len(over) == 0 {
		return ""
	} else if failed, what = over, fmt.Sprintf("%d of the clusters failed, and rollout.maxFailures allows %d", len(over), r.maxFailuresOf(stage)); r.stageName(over[0]) != "" {
		what = fmt.Sprintf("%d of the clusters of stage %s failed, and its maxFailures allows %d", len(over), r.stageName(over[0]), r.maxFailuresOf(stage))
	}
	first := failed[0].spec.Admission
	return fmt.Sprintf("%s (%s); a fix, a revert or a newer release starts again; %s: %s", what, names(failed), failed[0].Cluster, first.Message)
}

// failedWithNoFix reports whether a cluster's failure counts towards a halt. It stops counting once there is a newer spec for the cluster.
func (p *pass) failedWithNoFix(c *cluster) bool {
	return p.failed(c) && (!c.specPending() || c.specWithheld())
}

// admit admits in order: the clusters that are being reverted, the canaries, the clusters that failed, the rest.
// It returns what the rollout then waits for.
func (r *round) admit() string {
	if a := r.approvals.Unchecked(); a != nil {
		return "waiting for the manager to check who created GitOpsApproval " + a.Name
	}
	for _, name := range r.index.reverting.names() {
		r.change(r.clusters[name], r.revert)
	}
	for _, c := range r.retryingClusters {
		if !r.failed(c) || !c.specDue() || c.specPending() || c.frozenBy != nil || !r.inWindow(c) {
			continue
		}
		if r.lostSignOff(c) {
			r.awaitingSignOff[c.stage] = true
		} else {
			r.change(c, r.permit)
		}
	}
	queued := len(r.index.queue) > 0
	for _, c := range r.canaries {
		r.admitCanary(c, queued)
	}
	r.giveAgentToRetrying()

	waiting := sliceutil.Filter(r.canaries, func(c *cluster) bool { return !r.provesChange(c) })
	if len(waiting) == 0 {
		return r.admitQueue()
	}
	r.blocked = true
	var opens time.Time
	for _, c := range sliceutil.Filter(waiting, (*cluster).specDue) {
		opens = earlier(opens, r.windowOpens(c))
	}
	if i := slices.IndexFunc(waiting, func(c *cluster) bool { return c.frozenBy != nil && !c.spec.Admission.Running() }); i >= 0 {
		r.waitsLong = true
		return "waiting for the end of " + r.describeFreeze(&waiting[i].frozenBy.FreezePeriod)
	}
	return "waiting for canaries " + names(waiting) + windowNote(opens)
}

// admitCanary gives a canary what is due. othersQueued means that some other cluster waits for the canaries.
func (r *round) admitCanary(c *cluster, othersQueued bool) {
	if c.frozenBy != nil {
		return
	}
	mayGoOn := !r.halted || r.specFixPending || r.retrying(c)
	specDue := r.awaitsTurn(c)
	if mayGoOn && specDue {
		if r.inWindow(c) {
			r.change(c, r.admitToAll)
			return
		}
		if c.specPending() {
			r.out.NextWindow = earlier(r.out.NextWindow, r.windowOpens(c))
		}
	}
	switch {
	case r.agentPending(c) && (r.agentFixPending || r.retrying(c) || mayGoOn && !specDue):
		r.change(c, r.admitToAgent)
	case mayGoOn && !specDue && othersQueued && !r.inOpenRollout(c) && c.statusCurrent() && !r.healthy(c) && !c.awaitsFirstAgentReport():
		// The change does not touch this canary, but it has to be seen healthy, or time out.
		r.change(c, func(c *cluster) { r.startAdmission(c) })
	}
}

// awaitsTurn reports whether a cluster needs a turn for its spec. One that has failed on that spec needs none.
func (p *pass) awaitsTurn(c *cluster) bool { return c.specDue() && (c.specPending() || !p.failed(c)) }

// revertsSpec reports whether a cluster that has not succeeded, or has broken since, would go back to
// the spec that it was Ready on.
func (p *pass) revertsSpec(c *cluster) bool {
	a := c.spec.Admission
	return c.specPending() && a != nil && a.Previous == c.wanted.Revision && c.specDue() &&
		(a.Result != v1alpha1.AdmissionSucceeded || c.reported() && c.upgradingOrDown())
}

// revert gives a cluster its previous spec or its previous agent, and nothing that has to wait for the canaries.
func (p *pass) revert(c *cluster) {
	agent := p.revertsAgent(c)
	if p.revertsSpec(c) {
		p.admitToSpec(c)
		if agent {
			p.changeAgent(c)
		}
	} else {
		p.admitToAgent(c)
	}
}

// retrying reports whether a cluster has failed in this rollout, and has not succeeded since.
func (p *pass) retrying(c *cluster) bool {
	return p.failed(c) || c.inProgress() && c.spec.Admission.Retry
}

// admitToAll gives a cluster whose turn has come the spec and the agent that are due.
func (p *pass) admitToAll(c *cluster) {
	if !p.awaitsTurn(c) {
		p.admitToAgent(c)
		return
	}
	p.admitToSpec(c)
	if p.agentPending(c) {
		p.changeAgent(c)
	}
}

// admitToSpec gives a cluster the wanted spec and a permit. One that only waited for a permit goes on with its admission.
func (p *pass) admitToSpec(c *cluster) {
	before := c.spec.Admission
	wasAgentOnly := agentOnly(before)
	if wasAgentOnly {
		before.Agent.WantedRevision = ""
	}
	p.updateApplicationCheck(c)
	p.startApplicationCheck(c)
	if c.inProgress() && !c.specPending() {
		before.Joining = false
		p.resume(c)
		p.noteRun(c)
		p.permit(c)
		return
	}
	unfinished := before != nil && before.Result != v1alpha1.AdmissionSucceeded
	var previous string
	switch {
	case unfinished && (!wasAgentOnly || before.Previous != ""), p.revertsSpec(c):
		previous = before.Previous
	case c.specPending() && c.reported() && c.Target.Status.HealthySince != nil && !c.waitsToBegin():
		previous = c.spec.Install.Revision
	}
	retry, destination := p.retrying(c), p.destination(c)
	a := p.startAdmission(c)
	a.Retry, a.Destination, a.Previous = retry, destination, previous
	if unfinished {
		a.FailedVersion, a.Agent = before.FailedVersion, before.Agent
	}
	p.noteRun(c)
	p.give(c, c.wanted, c.ceiling, nil)
	p.permit(c)
}

// provesChange reports whether a cluster has the present spec and agent, and is healthy on them.
func (p *pass) provesChange(c *cluster) bool {
	return c.wanted != nil && !c.specPending() && !p.agentPending(c) && p.healthy(c) && !c.waitsToBegin() &&
		(!p.inOpenRollout(c) || c.spec.Admission.Result == v1alpha1.AdmissionSucceeded)
}

// names lists clusters, which are sorted, for a message.
func names(clusters []*cluster) string {
	var first []string
	for _, c := range clusters[:min(len(clusters), text.Listed)] {
		first = append(first, c.Cluster)
	}
	return text.ListOf(first, len(clusters))
}
