package rollout

import (
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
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
	p.promoted = readVersions(slices.Concat(p.stored.Promoted, p.memory.Promoted))
	p.passedVersions = newVersionSet(p.stored.PassedVersions)
	p.failedVersions = newVersionSet(slices.Concat(p.stored.FailedVersions, p.memory.FailedVersions))
	for _, c := range p.clusters {
		if c.Target == nil || c.Target.Spec.Policy != p.Ref {
			continue
		}
		held := &c.Target.Spec
		if held.Admission != nil {
			p.number = max(p.number, held.Admission.Rollout)
			p.noteFailedVersion(held.Admission)
		}
		if held.Promoted != nil {
			p.promoted.raise(held.Promoted.Track, parse(held.Promoted.Version))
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
	return hold != nil && hold.Reason == v1alpha1.ReasonClusterSetNotBound
}

// repair replaces a spec that was edited by hand. If the policy no longer yields the spec that the
// cluster had, the cluster gets the present one, and no permit to act on it before its turn.
func (p *planner) repair(c *cluster) {
	held, wanted := c.spec.Install, c.Wanted.Install
	if !c.Edited || held == nil || wanted == nil {
		return
	}
	c.repaired = true
	var ceiling operatorversion.Version
	if c.spec.Ceiling != nil {
		ceiling = parse(c.spec.Ceiling.Version)
	}
	limited, recorded := p.limit(wanted, ceiling)
	for _, original := range []*v1alpha1.GitOpsInstallSpec{wanted, limited, onHold(limited)} {
		if sameRevision(original, held) {
			p.give(c, original, c.spec.Ceiling, held.Permit)
			return
		}
	}
	p.give(c, limited, recorded, notYetPermitted(limited))
}

func automatic(o *v1alpha1.OperatorSpec) bool { return o.UpgradeApproval == v1alpha1.UpgradeAutomatic }

// stamped returns a changed copy of a spec, with its new revision.
func stamped(spec v1alpha1.GitOpsInstallSpec) *v1alpha1.GitOpsInstallSpec {
	// The spec has been digested before, and only plain strings have changed since.
	spec.Revision, _ = spec.Digest()
	return &spec
}

// parse returns no version for text that is none, which raises no ceiling and promotes nothing.
func parse(text string) operatorversion.Version {
	if text == "" {
		return operatorversion.Version{}
	}
	version, _ := operatorversion.Parse(text)
	return version
}

// capped returns a ceiling, which may be absent, or a policy's maxVersion if that is stricter.
func capped(ceiling, maxVersion string) string {
	if maxVersion == "" || ceiling != "" && parse(ceiling).Within(parse(maxVersion)) {
		return ceiling
	}
	return maxVersion
}
