package rollout

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// A cluster begins only what both its spec and the present policy allow. An admission gives it a
// permit, which lapses by itself. The permit is withdrawn as soon as the policy asks for something
// else, and that waits for nothing: not for OCM, a pause, or the policy to be valid.

// minPermit is the least time that a permit lasts, unless the window closes first. It leaves a slow
// cluster time to receive the permit, however short the progress deadline is.
const minPermit = 15 * time.Minute

// permitted reports whether the cluster may begin a change.
func (c *cluster) permitted(now time.Time) bool {
	return c.spec.Install != nil && c.spec.Install.Permit.ValidAt(now)
}

// asks reports whether a cluster needs an admission to go on with the spec that it holds. One that
// was given its spec outside a rollout has no permit, and must not begin unstaged either.
func (p *planner) asks(c *cluster) bool {
	return c.waits() && (c.spec.Install.Permit == nil || !c.permitted(p.Now))
}

// permit lets an admitted cluster begin. The permit ends where its window opens or closes, so a
// cluster that is admitted outside its window cannot begin a disruption when that opens.
func (p *planner) permit(c *cluster) {
	spec := *c.spec.Install
	lasts := p.schedule(&spec).Unchanged(p.Now, max(p.rules.Deadline(), minPermit))
	until := metav1.NewTime(p.Now.Add(lasts).Truncate(time.Second))
	spec.Permit = &v1alpha1.Permit{Until: &until, Revision: spec.Revision, Versions: p.permittedVersions(c)}
	c.spec.Install = &spec
	p.passed(until.Time)
}

// notYetPermitted returns the permit of a spec that the agent is only to report on.
func notYetPermitted(spec *v1alpha1.GitOpsInstallSpec) *v1alpha1.Permit {
	return &v1alpha1.Permit{Revision: spec.Revision}
}

// withdraw ends a cluster's permit. It writes nothing for one that has lapsed.
func (p *planner) withdraw(c *cluster) {
	if !c.permitted(p.Now) || !c.spec.Install.Enforced() {
		return
	}
	spec := *c.spec.Install
	spec.Permit = &v1alpha1.Permit{}
	if old := c.spec.Install.Permit; old != nil {
		spec.Permit.Revision, spec.Permit.Versions = old.Revision, old.Versions
	}
	c.spec.Install = &spec
}

// withdrawOutdated withdraws the permit for a spec that the present policy does not stand behind.
// A policy that is missing, or cannot be resolved, stands behind none.
func (p *planner) withdrawOutdated(c *cluster) {
	switch {
	case !c.permitted(p.Now):
	case c.wanted == nil,
		c.pending() && !covers(c.Wanted.Install, c.spec.Install) && !p.installsBaseline(c),
		p.rules != nil && p.asks(c):
		p.withdraw(c)
	}
}

// covers reports whether the policy allows all that a held spec could begin. Any difference counts,
// except in what begins nothing, and except a ceiling at or under the policy's own.
func covers(wanted, held *v1alpha1.GitOpsInstallSpec) bool {
	settings := held.Settings
	settings.Severity = wanted.Severity
	if ceiling := held.Operator.MaxVersion; capped(ceiling, wanted.Operator.MaxVersion) == ceiling {
		settings.Operator.MaxVersion = wanted.Operator.MaxVersion
	}
	return equality.Semantic.DeepEqual(settings, wanted.Settings)
}

// restrict stops what an agent does without a permit, which is to repair drift, where the policy has
// taken that away: all of it under inform, and updates of objects under a narrower sync policy.
func (p *planner) restrict(c *cluster) {
	held := c.spec.Install
	if held == nil || p.Policy == nil || c.barred() || c.Edited && !c.repaired {
		return
	}
	next := *held
	if held.Enforced() && !p.Policy.Spec.Enforced() {
		next.RemediationAction = p.Policy.Spec.RemediationAction
	}
	// The sync policy that holds also depends on the manager's flags, so it is read from the resolved spec.
	if wanted := c.Wanted.Install; wanted != nil && updates(held.Objects.SyncPolicy) && !updates(wanted.Objects.SyncPolicy) {
		next.Objects.SyncPolicy = v1alpha1.SyncPolicyCreateOnly
	}
	if next.RemediationAction != held.RemediationAction || next.Objects.SyncPolicy != held.Objects.SyncPolicy {
		c.spec.Install = stamped(next)
	}
}

func updates(policy v1alpha1.SyncPolicy) bool {
	return policy != v1alpha1.SyncPolicyCreateOnly && policy != v1alpha1.SyncPolicyCreateDelete
}
