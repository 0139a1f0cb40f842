package rollout

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// A new agent image takes the same turns as a new spec, and goes along with one that is due. By itself it
// comes with no permit, so it lets the cluster begin nothing. It also clears no failure: a cluster that has
// failed is given the new agent, and stays failed until it has succeeded on it.

// agentPending reports whether there is an agent image that the cluster has not been given. A cluster
// whose spec cannot be resolved keeps its agent.
func (p *pass) agentPending(c *cluster) bool {
	return c.wanted != nil && p.agentImage != "" && c.spec.AgentImage != p.agentImage
}

// agentOnly reports whether an admission, which may be nil, changed nothing but the agent.
func agentOnly(a *v1alpha1.Admission) bool {
	return a != nil && a.Agent != nil && a.Agent.WantedRevision != ""
}

// specWithheld reports whether the cluster has yet to succeed on an agent that it was given alone, and the policy
// still asks for the spec that it asked for then. Without this rule a cluster that failed on the agent would be
// given, as a possible fix, a spec or a permit that the rollout had kept from it.
func (c *cluster) specWithheld() bool {
	a := c.spec.Admission
	return agentOnly(a) && a.Result != v1alpha1.AdmissionSucceeded && c.wanted != nil && c.wanted.Revision == a.Agent.WantedRevision
}

// agentDown reports whether the cluster is online, and its agent is not ready or is not the one that it was given.
func (c *cluster) agentDown() bool {
	return c.statusCurrent() && c.Online && (c.Target.Status.Agent.Image != c.spec.AgentImage ||
		meta.IsStatusConditionFalse(c.Target.Status.Conditions, v1alpha1.ConditionAgentAvailable))
}

// awaitsFirstAgentReport reports whether an online cluster's last report is from an agent that did not
// name its image. Such an agent is being replaced outside the rollout.
func (c *cluster) awaitsFirstAgentReport() bool {
	status := &c.Target.Status
	return c.Online && c.spec.AgentImage != "" && status.Revision != "" && status.Agent.Image == "" && status.Compliant == v1alpha1.ComplianceUnknown
}

// revertsAgent reports whether a cluster that has not succeeded, or has broken since, would go back to its previous agent.
func (p *pass) revertsAgent(c *cluster) bool {
	a := c.spec.Admission
	return p.agentPending(c) && a != nil && a.Agent != nil && a.Agent.Previous == p.agentImage &&
		(a.Result != v1alpha1.AdmissionSucceeded || c.agentDown() || c.reported() && c.upgradingOrDown())
}

// admitToAgent gives a cluster the present agent, and leaves its permit as it is.
func (p *pass) admitToAgent(c *cluster) {
	before, reverts := c.spec.Admission, p.revertsAgent(c)
	// A cluster that is retrying, or is working under a permit, goes on with that admission.
	goesOn := p.retrying(c) || c.inProgress() && c.permitted() && !agentOnly(before)
	if !p.retrying(c) && !c.inProgress() {
		a := p.startAdmission(c)
		if before != nil && before.Result == v1alpha1.AdmissionFailed {
			a.Agent, a.FailedVersion = before.Agent, before.FailedVersion
		} else if reverts {
			a.Agent = before.Agent
		}
	}
	p.changeAgent(c)
	if c.spec.Install == nil {
		// An agent is delivered only with a spec, which this one may only report on.
		p.give(c, c.wanted, c.ceiling, notYetPermitted(c.wanted))
	}
	if !goesOn {
		c.spec.Admission.Agent.WantedRevision = c.wanted.Revision
	}
}

// changeAgent puts the present image in the spec of a cluster that has an admission, and starts its deadline again.
func (p *pass) changeAgent(c *cluster) {
	a := c.spec.Admission
	a.Agent = cmp.Or(a.Agent, &v1alpha1.AgentChange{Previous: c.spec.AgentImage})
	a.Agent.RunningSince, a.WaitingSince, a.Since = nil, nil, c.clock.stamp()
	c.spec.AgentImage = p.agentImage
	p.noteRun(c)
	p.deadlinePassed(c, a.Since.Time)
}

// giveAgentToRetrying gives the clusters that have failed the present agent, which may be their fix, once it works on
// the canaries. They need no slot. The canaries need not have the present spec, which a halt may keep from them.
func (r *round) giveAgentToRetrying() {
	if !r.agentFixPending || slices.ContainsFunc(r.canaries, func(c *cluster) bool { return !r.provesAgent(c) }) {
		return
	}
	for _, c := range r.retryingClusters {
		if !c.canary && c.Online && r.agentPending(c) && c.frozenBy == nil {
			if r.awaitsSignOff(c) {
				r.awaitingSignOff[c.stage] = true
				continue
			}
			r.change(c, r.admitToAgent)
		}
	}
}

// provesAgent reports whether the present agent has been running on a cluster for long enough, and reports no trouble.
func (p *pass) provesAgent(c *cluster) bool {
	return c.wanted != nil && !p.agentPending(c) && !p.failed(c) && (p.healthy(c) || c.waitsToBegin() && !c.upgradingOrDown()) &&
		(!c.inProgress() || p.agentSoaked(c))
}

// judgeAgent keeps the clock of a new agent. If that agent goes down after the cluster has succeeded, that is a relapse.
func (p *pass) judgeAgent(c *cluster, a *v1alpha1.Admission) {
	switch {
	case c.agentDown():
		a.Agent.RunningSince = nil
		if a.Result == v1alpha1.AdmissionSucceeded {
			p.relapse(c, a)
		}
	case c.reported():
		a.Agent.RunningSince = cmp.Or(a.Agent.RunningSince, new(c.clock.stamp()))
	}
	if c.specWithheld() && c.waitsToBegin() && p.agentSoaked(c) {
		// The agent works, and asks for a permit. From here on the cluster waits for one like any other.
		a.Agent.WantedRevision, a.Since = "", c.clock.stamp()
		p.setResult(c, "")
	}
}

// agentSoaked reports whether an admitted cluster's new agent, if it has one, has been running for long enough.
func (p *pass) agentSoaked(c *cluster) bool {
	change := c.spec.Admission.Agent
	if change == nil || change.RunningSince == nil || !c.reported() {
		return change == nil
	}
	since := change.RunningSince.Time
	// The agent may have gone down and come back between two passes.
	if available := meta.FindStatusCondition(c.Target.Status.Conditions, v1alpha1.ConditionAgentAvailable); available != nil {
		since = later(since, available.LastTransitionTime.Time)
	}
	return p.soakEnded(c, since)
}
