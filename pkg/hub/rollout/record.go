package rollout

import (
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/release"
)

// FlickerGrace is how long a cluster that has left the policy still counts in its rollout.
// Otherwise a failed canary that dropped out of its Placement for a moment would lift the halt.
const FlickerGrace = 10 * time.Minute

func (p *planner) addDeparted() {
	for i := range p.Departed {
		if m := &p.Departed[i]; p.counts(m.Target) {
			p.clusters = append(p.clusters, &cluster{Member: m, spec: m.Target.Spec, departed: true})
		}
	}
}

// counts reports whether a target's cluster follows the policy that it names, or only just left.
func (p *planner) counts(target *v1alpha1.GitOpsTarget) bool {
	if hold := target.Spec.Hold; hold != nil && slices.Contains([]string{v1alpha1.ReasonNoPolicy, v1alpha1.ReasonMultiplePolicies}, hold.Reason) {
		return false
	}
	orphaned := meta.FindStatusCondition(target.Status.Conditions, v1alpha1.ConditionOrphaned)
	return orphaned == nil || !p.passed(orphaned.LastTransitionTime.Add(FlickerGrace))
}

// recall reads the policy's memory. The targets make up for most of a status that has been lost.
func (p *planner) recall() {
	if stored := p.Policy.Status.Rollout; stored != nil {
		p.stored = *stored
	}
	p.number = p.closed() + 1
	if completed := p.stored.Completed; completed != nil {
		p.reached = readVersions(completed.Ceilings)
		if spec := new(v1alpha1.GitOpsPolicySpec); json.Unmarshal(completed.Spec.Raw, spec) == nil {
			p.baseline = spec
		}
	}
	p.promoted = readVersions(p.stored.Promoted)
	for _, c := range p.clusters {
		if c.Target == nil || c.Target.Spec.Policy != p.Ref {
			continue
		}
		held := &c.Target.Spec
		if held.Admission != nil {
			p.number = max(p.number, held.Admission.Rollout)
		}
		if held.Ceiling != nil && held.Ceiling.Promoted && held.Install != nil {
			p.promoted.raise(held.Install.Operator.Track(), parse(held.Ceiling.Version))
		}
	}
}

// closed returns the number of the last rollout that completed.
func (p *planner) closed() int64 {
	if p.stored.Completed == nil {
		return 0
	}
	return p.stored.Completed.Number
}

// carryOver starts a cluster's spec from the part of its record that still holds.
func (p *planner) carryOver(c *cluster) {
	var held v1alpha1.GitOpsTargetSpec
	if c.Target != nil {
		held = c.Target.Spec
	}
	if p.Ref == (v1alpha1.PolicyReference{}) {
		// Remember whose spec this is, in case the add-on goes back to that policy.
		c.spec = held
		return
	}
	c.spec = v1alpha1.GitOpsTargetSpec{Policy: p.Ref, AddOnUID: c.AddOnUID}
	// A new add-on has nothing running, so to hand it the spec on record is a delivery, which only
	// the same policy may make.
	if held.AddOnUID == c.AddOnUID || held.Policy == p.Ref && !c.barred() {
		c.spec.Install = held.Install
	}
	if held.Policy == p.Ref && c.spec.Install != nil {
		c.spec.Ceiling, c.spec.Admission = held.Ceiling, held.Admission.DeepCopy()
	}
}

// barred reports whether the policy may have no effect at all on the cluster.
func (c *cluster) barred() bool {
	hold := c.Wanted.Hold
	return hold != nil && (hold.Reason == v1alpha1.ReasonClusterSetNotBound || hold.Reason == v1alpha1.ReasonHostedModeUnsupported)
}

// welcome gives a cluster that joins what last completed, which needs no admission. While a newer
// spec is on its way, it waits for that instead of installing what is no longer asked for. A cluster
// that only flickered keeps what it had: to take that back would also take back its failure.
func (p *planner) welcome(c *cluster) {
	joins := c.spec.Install == nil || c.Target.Spec.Policy != p.Ref
	if !joins || p.baseline == nil || c.Wanted.Hold != nil {
		return
	}
	stopped := p.rules.Paused || p.stored.State == v1alpha1.RolloutHalted
	install := p.Resolve(p.baseline, c.Cluster)
	if install == nil || !stopped && !sameRevision(install, c.Wanted.Install) {
		return
	}
	track := install.Operator.Track()
	reached := p.reached[track]
	if p.rules.PromoteFrom != nil && !stopped && p.stored.State == v1alpha1.RolloutComplete {
		reached = p.promoted[track]
	}
	if p.rules.PromoteFrom == nil || !reached.IsZero() {
		c.spec.Install, c.spec.Ceiling = p.limit(install, reached)
		// Without a promotion, a stored rollout's revision has to stay as it was released. Such a
		// cluster is held only once it has reported that it is stranded.
		if p.rules.PromoteFrom != nil && automatic(&install.Operator) {
			c.spec.Install = onHold(c.spec.Install)
		}
	}
}

// revoke lays over the spec that a cluster holds whatever permission the policy has taken away.
// That waits for nothing: not for OCM, a pause, or the policy's other edits to be valid.
func (p *planner) revoke(c *cluster) {
	held := c.spec.Install
	if held == nil || p.Policy == nil || c.barred() {
		return
	}
	policy, next := &p.Policy.Spec, *held
	if held.Enforced() && !policy.Enforced() {
		next.RemediationAction = policy.RemediationAction
	}
	if automatic(&held.Operator) && !automatic(&policy.Operator) {
		next.Operator.UpgradeApproval = policy.Operator.UpgradeApproval
	}
	// A ceiling that was meant for another channel could leave this one with nothing to install.
	if wanted := c.Wanted.Install; wanted != nil && wanted.Operator.Track() == held.Operator.Track() {
		next.Operator.MaxVersion = capped(held.Operator.MaxVersion, wanted.Operator.MaxVersion)
	}
	if next.RemediationAction != held.RemediationAction || next.Operator.UpgradeApproval != held.Operator.UpgradeApproval ||
		next.Operator.MaxVersion != held.Operator.MaxVersion {
		c.spec.Install = stamped(next)
	}
}

func automatic(o *v1alpha1.OperatorSpec) bool { return o.UpgradeApproval == v1alpha1.UpgradeAutomatic }

// stamped returns a changed copy of a spec, with its new revision.
func stamped(spec v1alpha1.GitOpsInstallSpec) *v1alpha1.GitOpsInstallSpec {
	// The spec has been digested before, and only plain strings have changed since.
	spec.Revision, _ = spec.Digest()
	return &spec
}

// parse returns no version for text that is none, which raises no ceiling and promotes nothing.
func parse(text string) release.Version {
	if text == "" {
		return release.Version{}
	}
	version, _ := release.Parse(text)
	return version
}

// capped returns a ceiling, which may be absent, or a policy's maxVersion if that is stricter.
func capped(ceiling, maxVersion string) string {
	if maxVersion == "" || ceiling != "" && parse(ceiling).Within(parse(maxVersion)) {
		return ceiling
	}
	return maxVersion
}
