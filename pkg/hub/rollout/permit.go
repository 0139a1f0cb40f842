package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// A cluster begins only what both its spec and the present policy allow. An admission gives it a
// permit, which lapses by itself. The permit is withdrawn as soon as the policy asks for something
// else, even during a pause or while the policy is invalid.

// minPermit is the least time that a permit lasts, unless the window closes first. It leaves a slow
// cluster time to receive the permit, however short the progress deadline is.
const minPermit = 15 * time.Minute

// permitted reports whether the cluster may begin a change.
func (c *cluster) permitted() bool {
	if c.spec.Install == nil {
		return false
	}
	permit := c.spec.Install.Permit
	return permit == nil || permit.Until != nil && !c.clock.reached(permit.Until.Time)
}

// needsPermit reports whether a cluster needs an admission to go on with its current spec. One that was given
// that spec outside a rollout has no permit that limits it, and has to wait for its turn all the same.
func (c *cluster) needsPermit() bool {
	return c.waitsToBegin() && (c.spec.Install.Permit == nil || !c.permitted())
}

// permit lets an admitted cluster begin. The permit ends where its window opens or closes, or a freeze starts, so a
// cluster that is admitted outside its window cannot begin a disruption when that opens.
func (p *pass) permit(c *cluster) {
	spec := *c.spec.Install
	lasts := p.cache.schedule(&spec).Unchanged(p.Now, max(p.rules.Deadline(), minPermit)+p.feedbackAge(c.Target))
	until := metav1.NewTime(p.Now.Add(p.untilNextFreeze(c, lasts)).Truncate(time.Second))
	spec.Permit = &v1alpha1.Permit{Until: &until, Revision: spec.Revision, Versions: p.permittedVersions(c)}
	c.spec.Install = &spec
	c.clock.reached(until.Time)
}

// notYetPermitted returns the permit of a spec that the agent is only to report on.
func notYetPermitted(spec *v1alpha1.GitOpsInstallSpec) *v1alpha1.Permit {
	return &v1alpha1.Permit{Revision: spec.Revision}
}

// hasPermitToWithdraw is false if the permit has lapsed or the spec only informs, so that neither is written.
func (c *cluster) hasPermitToWithdraw() bool { return c.permitted() && c.spec.Install.Enforced() }

// withdraw ends a cluster's permit.
func withdraw(c *cluster) {
	if !c.hasPermitToWithdraw() {
		return
	}
	spec := *c.spec.Install
	spec.Permit = spec.Permit.Withdrawn()
	c.spec.Install = &spec
}

// withdrawOutdated withdraws the permit for a spec that the present policy does not allow. A policy
// that is missing, or cannot be resolved, allows none.
func (p *pass) withdrawOutdated(c *cluster) {
	switch {
	case c.wanted == nil,
		c.specPending() && c.permitted() && !p.allowsAll(c.Wanted.Install, c.spec.Install) && !p.installsBaseline(c),
		p.rules != nil && (c.needsPermit() || c.specPending() && c.upgradesFreely()):
		withdraw(c)
	}
}

// upgradesFreely reports whether a cluster takes each new release by itself, on a spec from before its policy had a rollout.
func (c *cluster) upgradesFreely() bool {
	return c.spec.Install != nil && c.spec.Install.Permit == nil && Upgrades(c.spec.Install)
}

// allowsAll reports whether the wanted spec allows all that the current one could begin. Any difference counts
// against that, except in severity, and except a ceiling at or under the policy's own maxVersion.
func (p *pass) allowsAll(wanted, current *v1alpha1.GitOpsInstallSpec) bool {
	settings := current.Settings
	settings.Severity = wanted.Severity
	if ceiling := current.Operator.MaxVersion; p.capped(ceiling, wanted.Operator.MaxVersion) == ceiling {
		settings.Operator.MaxVersion = wanted.Operator.MaxVersion
	}
	return equal(&settings, &wanted.Settings) && slices.Equal(current.ApprovedVersions, wanted.ApprovedVersions)
}

// restrict stops what an agent does without a permit, which is to repair drift, where the policy has
// taken that away: all of it under inform, and updates of objects under a narrower sync policy.
func (p *pass) restrict(c *cluster) {
	current := c.spec.Install
	if current == nil || p.Policy == nil || c.outOfScope() || c.Edited && !c.repaired {
		return
	}
	next := *current
	if current.Enforced() && !p.Policy.Spec.Enforced() {
		next.RemediationAction = p.Policy.Spec.RemediationAction
	}
	// The sync policy in effect also depends on the manager's flags, so it is read from the resolved spec.
	if wanted := c.Wanted.Install; wanted != nil && updates(current.Objects.SyncPolicy) && !updates(wanted.Objects.SyncPolicy) {
		next.Objects.SyncPolicy = v1alpha1.SyncPolicyCreateOnly
	}
	if next.RemediationAction != current.RemediationAction || next.Objects.SyncPolicy != current.Objects.SyncPolicy {
		c.spec.Install = p.cache.withRevision(next)
	}
}

func updates(policy v1alpha1.SyncPolicy) bool {
	return policy != v1alpha1.SyncPolicyCreateOnly && policy != v1alpha1.SyncPolicyCreateDelete
}
