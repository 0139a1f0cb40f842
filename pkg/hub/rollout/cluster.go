package rollout

import (
	"cmp"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// cluster is a member, or one that has departed, with its last evaluation.
type cluster struct {
	Member
	// departed clusters count for a while, in case they come back, and are never written.
	departed bool
	// counted is false for a departed cluster that no longer counts in the rollout.
	counted bool
	// facts are what the index has on the cluster, or nil.
	facts *facts
	// timer is its entry in the planner's timers, or zero.
	timer time.Time

	evaluation
}

// evaluation is what a pass has worked out for a cluster.
type evaluation struct {
	clock clock
	// spec starts as the target's, and ends as what that should be.
	spec v1alpha1.GitOpsTargetSpec
	// wanted and ceiling are what the cluster gets when it is next admitted.
	wanted  *v1alpha1.GitOpsInstallSpec
	ceiling *v1alpha1.Ceiling
	// canary is false for a canary that sits the rollout out, because it is exempt.
	canary, sitsOut bool
	// stage is an index of the pass's stages, or noStage. signOff is that stage's, if it allows what the cluster would get.
	stage   int
	signOff *v1alpha1.GitOpsApproval
	// freezes and applications are for the cluster's spec.
	freezes      []v1alpha1.ClusterFreeze
	applications *v1alpha1.ApplicationCheck
	// frozenBy is the freeze that holds the cluster now, or nil. exempt means that the rollout does not wait for its end.
	frozenBy *v1alpha1.ClusterFreeze
	exempt   bool
	// repaired means that a hand edit of the target's spec has been replaced.
	repaired bool
}

// evaluate works out, once in a pass, all about a cluster that does not depend on the others.
func (p *pass) evaluate(c *cluster) {
	if p.evaluated[c.Cluster] != nil {
		return
	}
	p.evaluated[c.Cluster] = c
	c.evaluation = evaluation{clock: clock{now: p.Now}}
	if c.departed {
		c.spec = c.Target.Spec
	} else {
		p.carryOver(c)
		p.repair(c)
		p.restrict(c)
		p.holdIfCeilingUnreachable(c)
		c.wanted, c.ceiling = p.nextSpec(c)
		p.restoreFailure(c)
		p.updateApplicationCheck(c)
	}
	counts := p.rules != nil && (!c.departed || stillCounts(c.Target, &c.clock))
	if counts {
		c.canary = p.canarySelector.Matches(labels.Set(c.Labels))
		c.stage = p.stageOf(c)
		p.judge(c)
	}
	if !c.departed {
		p.applyFreezes(c)
	}
	if !counts {
		p.index.remove(c)
		return
	}
	// An exempt canary still counts for a change that it has begun.
	if c.canary && c.exempt && !p.retrying(c) && !c.spec.Admission.Running() && (!p.inOpenRollout(c) || p.changes(c)) {
		c.canary, c.sitsOut = false, true
	}
	c.signOff = p.signOffOf(c)
	p.index.put(c, p.factsOf(c))
}

// specPending reports whether there is a spec that the cluster has not been given.
func (c *cluster) specPending() bool {
	return c.wanted != nil && !sameRevision(c.spec.Install, c.wanted)
}

// specDue reports whether only the rollout keeps the cluster from a spec: one that it has not been
// given, or one that its agent has no permit for.
func (c *cluster) specDue() bool {
	return c.wanted != nil && !c.specWithheld() && (c.specPending() || c.needsPermit())
}

// give hands a cluster a spec of this policy. Its first spec comes with the present agent.
func (p *pass) give(c *cluster, spec *v1alpha1.GitOpsInstallSpec, ceiling *v1alpha1.Ceiling, permit *v1alpha1.Permit) {
	c.spec.Ceiling, c.spec.AgentImage = ceiling, cmp.Or(c.spec.AgentImage, p.agentImage)
	if spec != c.spec.Install || spec.Policy != p.name || spec.Permit != permit {
		given := *spec
		given.Policy, given.Permit = p.name, permit
		c.spec.Install = &given
	}
}

// admitAll serves a policy that has no rollout.
func (p *pass) admitAll() {
	for _, c := range p.evaluated {
		if c.departed {
			continue
		}
		if c.wanted != nil && (c.frozenBy == nil || !c.specPending()) {
			p.give(c, c.wanted, nil, nil)
		}
		if c.wanted != nil && c.frozenBy == nil {
			c.spec.AgentImage = cmp.Or(p.agentImage, c.spec.AgentImage)
		}
		// A missing policy may be about to be restored with its rollout, so its clusters keep their admissions.
		if p.exists {
			c.spec.Admission = nil
		}
	}
}

func (p *pass) decision(c *cluster) Decision {
	switch {
	case c.wanted != nil && !c.specPending():
		// A cluster that waits only for a new agent has no hold, so it stays Compliant.
		c.spec.Hold = nil
		p.give(c, c.spec.Install, c.ceiling, c.spec.Install.Permit)
	case c.Wanted.Hold != nil:
		c.spec.Hold = c.Wanted.Hold
	case c.frozenBy != nil:
		c.spec.Hold = p.freezeHold(c)
	default:
		// The message is the same throughout, or each step would rewrite every target.
		c.spec.Hold = &v1alpha1.Hold{
			Reason:  v1alpha1.ReasonWaitingForRollout,
			Message: "the cluster waits for its turn, or its maintenance window, in the rollout of GitOpsPolicy " + p.name + ": see that policy's status.rollout",
		}
	}
	c.spec.Promoted = p.promotedAbove(c)
	p.recordWanted(c)
	p.updateApplicationCheck(c)
	if given := c.spec.Install; given != nil && (!equal(&given.Freezes, &c.freezes) || !equal(given.Applications, c.applications)) {
		stamped := *given
		stamped.Freezes, stamped.Applications = c.freezes, c.applications
		c.spec.Install = &stamped
	}
	d := Decision{Member: c.Member, Spec: c.spec}
	d.Write = c.Target == nil || c.repaired || !sameSpec(c.Target.Spec, c.spec)
	if hold := c.spec.Hold; hold != nil && hold.Reason == v1alpha1.ReasonWaitingForOCM {
		// Every new add-on passes through this for a moment. Recording it would double the writes of a first delivery.
		d.Write = c.Target != nil && (d.ChangesInstall() || c.Target.Spec.AgentImage != c.spec.AgentImage)
	}
	return d
}

// admissionChanged reports whether the cluster's admission differs from the one in its target.
func (c *cluster) admissionChanged() bool {
	if c.Target == nil {
		return c.spec.Admission != nil
	}
	return !equal(c.Target.Spec.Admission, c.spec.Admission)
}

func sameRevision(a, b *v1alpha1.GitOpsInstallSpec) bool {
	return a != nil && b != nil && a.Revision == b.Revision
}

func sameSpec(a, b v1alpha1.GitOpsTargetSpec) bool {
	if !sameInstall(a.Install, b.Install) {
		return false
	}
	a.Install, b.Install = nil, nil
	return equal(&a, &b)
}

// sameInstall compares revisions in place of the settings, which are by far the largest part.
func sameInstall(a, b *v1alpha1.GitOpsInstallSpec) bool {
	return a == b || sameRevision(a, b) && a.Policy == b.Policy && equal(a.Permit, b.Permit) && equal(&a.Freezes, &b.Freezes) && equal(a.Applications, b.Applications)
}

// equal is semantic equality. Most values are copies of each other, which the plain comparison sees much sooner.
func equal[T any](a, b *T) bool {
	return a == b || reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b)
}
