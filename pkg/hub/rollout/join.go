package rollout

import (
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// A cluster that joins takes its turn like any other. But a pause, a halt, a freeze, a soak, a sign-off or a canary's window may
// block the rollout for days, and a new cluster should not be without GitOps for so long. So it is
// given the baseline, which is the last spec and agent that completed, to report on. If it turns out to have no operator, it has
// nothing to lose, and may install that spec.

// serveJoiners gives the baseline to the clusters that have joined while the rollout is blocked.
func (r *round) serveJoiners() {
	if r.baseline == nil || !r.blocked {
		return
	}
	// If new clusters are the ones that fail, the baseline is not safe either.
	failedInstalls := sliceutil.Filter(r.retryingClusters, func(c *cluster) bool {
		a := c.spec.Admission
		return r.retrying(c) && !c.canary && a.Previous == "" && a.Destination == "" && !agentOnly(a)
	})
	if len(failedInstalls) <= scale(r.rules.MaxFailures, r.members, 0, false) {
		slots := scale(r.rules.MaxConcurrency, r.members, r.index.size, true) - r.index.running.size()
		for _, name := range r.index.mayInstallBaseline.firstNames(slots) {
			r.change(r.clusters[name], func(c *cluster) {
				r.startAdmission(c).Joining = true
				r.permit(c)
			})
		}
	}
	for _, c := range r.where(r.awaitsBaseline) {
		// While a newer spec is on its way, the cluster waits for that instead of installing what is no longer asked for.
		if spec, ceiling := r.baselineFor(c, r.open && !r.halted && !r.waitsLong); spec != nil {
			r.change(c, func(c *cluster) {
				c.spec.AgentImage = r.baselineAgent
				r.give(c, spec, ceiling, notYetPermitted(spec))
			})
		}
	}
}

// awaitsBaseline reports whether a cluster has joined, and could be given the baseline.
func (p *pass) awaitsBaseline(c *cluster) bool {
	return c.specPending() && c.spec.Admission == nil && c.frozenBy == nil && p.joins(c)
}

// joins reports whether a cluster has not been given a spec of this policy.
func (p *pass) joins(c *cluster) bool {
	given := c.spec.Install
	return given == nil || given.Policy != p.name && (given.Policy != "" || c.Target.Spec.Policy != p.Ref)
}

// baselineFor resolves the baseline for a cluster, or returns nil. With onlyIfPresent, the policy must still ask for that spec.
func (p *pass) baselineFor(c *cluster, onlyIfPresent bool) (*v1alpha1.GitOpsInstallSpec, *v1alpha1.Ceiling) {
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
		spec = p.onHold(spec)
	}
	return spec, ceiling
}

// mayInstallBaseline reports whether a cluster has been given the baseline, has no operator, and
// waits for a permit to install one.
func (p *pass) mayInstallBaseline(c *cluster) bool {
	if a := c.spec.Admission; a != nil && (!a.Joining || a.WaitingSince == nil) || !c.needsPermit() || !p.firstInstallAllowed(c) {
		return false
	}
	if p.baseline == nil || p.awaitsBaseline(c) {
		return false
	}
	baseline, _ := p.baselineFor(c, false)
	return sameRevision(baseline, c.spec.Install)
}

// installsBaseline reports whether a cluster is on the first install that serveJoiners admitted it to.
func (p *pass) installsBaseline(c *cluster) bool {
	return c.inProgress() && c.spec.Admission.Joining && p.firstInstallAllowed(c)
}

// firstInstallAllowed reports whether a cluster has no operator, and the present policy would install
// the same one as the cluster's current spec.
func (p *pass) firstInstallAllowed(c *cluster) bool {
	wanted := c.Wanted.Install
	if wanted == nil || !wanted.Enforced() || c.Target == nil || c.Target.Status.InstalledVersion != "" {
		return false
	}
	op := c.spec.Install.Operator
	op.UpgradeApproval, op.AllowReinstall, op.Config = wanted.Operator.UpgradeApproval, wanted.Operator.AllowReinstall, wanted.Operator.Config
	if p.capped(op.MaxVersion, wanted.Operator.MaxVersion) == op.MaxVersion {
		op.MaxVersion = wanted.Operator.MaxVersion
	}
	return equality.Semantic.DeepEqual(op, wanted.Operator)
}
