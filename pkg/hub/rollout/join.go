package rollout

import (
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// A cluster that joins takes its turn like any other. But a pause, a halt or a canary's window may
// hold the rollout back for days, and a new cluster should not be without GitOps for so long. So it is
// given the last spec that completed, to report on. If it turns out to have no operator, it has
// nothing to lose, and may install that spec.

// welcome serves the clusters that have joined while the rollout is held back.
func (p *planner) welcome(r *round) {
	if p.baseline == nil || !r.heldBack {
		return
	}
	// If new clusters are the ones that fail, the completed spec is not safe either.
	failing := len(p.where(func(c *cluster) bool {
		return p.retrying(c) && !c.canary && c.spec.Admission.Previous == "" && c.spec.Admission.Destination == ""
	})) > p.budget()
	slots := p.freeSlots()
	for _, c := range p.clusters {
		switch {
		case c.departed || c.wanted == nil || c.Wanted.Hold != nil:
		case c.spec.Admission == nil && c.pending() && p.joins(c):
			p.giveBaseline(c, r)
		case !failing && slots > 0 && p.mayInstallBaseline(c):
			slots--
			p.startClock(c).Joining = true
			p.permit(c)
		}
	}
}

// joins reports whether a cluster has not been given a spec of this policy.
func (p *planner) joins(c *cluster) bool {
	given := c.spec.Install
	return given == nil || given.Policy != p.Ref.String() && (given.Policy != "" || c.Target.Spec.Policy != p.Ref)
}

// giveBaseline gives a cluster the last completed spec, and no permit. While a newer spec is on its
// way, the cluster waits for that instead of installing what is no longer asked for.
func (p *planner) giveBaseline(c *cluster, r *round) {
	if spec, ceiling := p.baselineFor(c, r.open && !r.halted); spec != nil {
		p.give(c, spec, ceiling, notYetPermitted(spec))
	}
}

func (p *planner) baselineFor(c *cluster, onlyIfPresent bool) (*v1alpha1.GitOpsInstallSpec, *v1alpha1.Ceiling) {
	spec := p.Resolve(p.baseline, c.Cluster)
	if spec == nil || onlyIfPresent && !sameRevision(spec, c.Wanted.Install) || spec.Enforced() && !c.Wanted.Install.Enforced() {
		return nil, nil
	}
	reached := p.reached[spec.Operator.Track()]
	if p.rules.PromoteFrom != nil && reached.IsZero() {
		return nil, nil
	}
	spec, ceiling := p.limit(spec, reached)
	if p.rules.PromoteFrom != nil && automatic(&spec.Operator) {
		spec = onHold(spec)
	}
	return spec, ceiling
}

// mayInstallBaseline reports whether a cluster holds the last completed spec, has no operator, and
// waits for a permit to install one.
func (p *planner) mayInstallBaseline(c *cluster) bool {
	if a := c.spec.Admission; a != nil && (!a.Joining || a.WaitingSince == nil) || !p.asks(c) || !c.firstInstallAllowed() {
		return false
	}
	baseline, _ := p.baselineFor(c, false)
	return sameRevision(baseline, c.spec.Install)
}

// installsBaseline reports whether a cluster is on the first install that welcome admitted it to.
func (p *planner) installsBaseline(c *cluster) bool {
	return c.inProgress() && c.spec.Admission.Joining && c.firstInstallAllowed()
}

// firstInstallAllowed reports whether a cluster has no operator, and the present policy would install
// the same one as the spec that the cluster holds.
func (c *cluster) firstInstallAllowed() bool {
	wanted := c.Wanted.Install
	if wanted == nil || !wanted.Enforced() || c.Target == nil || c.Target.Status.InstalledVersion != "" {
		return false
	}
	op := c.spec.Install.Operator
	op.UpgradeApproval, op.AllowReinstall, op.Config = wanted.Operator.UpgradeApproval, wanted.Operator.AllowReinstall, wanted.Operator.Config
	if capped(op.MaxVersion, wanted.Operator.MaxVersion) == op.MaxVersion {
		op.MaxVersion = wanted.Operator.MaxVersion
	}
	return equality.Semantic.DeepEqual(op, wanted.Operator)
}
