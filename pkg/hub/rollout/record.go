package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// FlickerGrace is how long a cluster that has left the policy still counts in its rollout.
// Otherwise a failed canary that dropped out of its Placement for a moment would lift the halt.
const FlickerGrace = 10 * time.Minute

// stillCounts reports whether a target's cluster follows the policy that it names, or left less than [FlickerGrace] ago.
func stillCounts(target *v1alpha1.GitOpsTarget, at *clock) bool {
	if hold := target.Spec.Hold; hold != nil && slices.Contains([]string{v1alpha1.ReasonNoPolicy, v1alpha1.ReasonMultiplePolicies}, hold.Reason) {
		return false
	}
	orphaned := meta.FindStatusCondition(target.Status.Conditions, v1alpha1.ConditionOrphaned)
	return orphaned == nil || !at.reached(orphaned.LastTransitionTime.Add(FlickerGrace))
}

// targetRecords adds up what the targets record about the rollout as a whole. That makes up for most of a lost status.
type targetRecords struct {
	// numbers are the rollouts that the admissions belong to.
	numbers                  set[int64]
	promoted, failedVersions counter[v1alpha1.TrackVersion]
}

func newTargetRecords() targetRecords {
	return targetRecords{newSet(cmp.Compare[int64]), counter[v1alpha1.TrackVersion]{}, counter[v1alpha1.TrackVersion]{}}
}

// readTarget adds a cluster's target to the records, or takes it out if the cluster no longer counts.
func (p *pass) readTarget(c *cluster) {
	p.setCounted(c, !c.departed || stillCounts(c.Target, &clock{now: p.Now}))
}

func (p *pass) setCounted(c *cluster, counted bool) {
	if c.counted == counted {
		return
	}
	if c.counted = counted; c.Target == nil || c.Target.Spec.Policy != p.Ref {
		return
	}
	n, spec := -1, &c.Target.Spec
	if counted {
		n = 1
	}
	if a := spec.Admission; a != nil {
		p.records.numbers.add(a.Rollout, c.Cluster, n)
		p.records.failedVersions.addUnlessZero(abandonedVersion(a), n)
	}
	if spec.Promoted != nil {
		p.records.promoted.add(*spec.Promoted, n)
	}
	if spec.Ceiling != nil && spec.Ceiling.Promoted && spec.Install != nil {
		p.records.promoted.add(v1alpha1.TrackVersion{Track: spec.Install.Operator.Track(), Version: spec.Ceiling.Version}, n)
	}
}

// readPolicy reads the policy's rules, and what its status, its annotation and its targets record.
func (p *pass) readPolicy() {
	p.agentImage, p.hubFeedbackAge = p.AgentImage, p.FeedbackAge
	if p.exists = p.Policy != nil; p.exists {
		p.remediation, p.rules = p.Policy.Spec.RemediationAction, p.Policy.Spec.Rollout
		p.approvals, p.out.ApprovedVersions = p.Approvals, p.Approvals.Versions(&p.Policy.Spec.Operator)
		p.readFreezes()
	}
	if p.rules == nil {
		return
	}
	if p.canarySelector, p.canaryError = metav1.LabelSelectorAsSelector(p.rules.Canaries); p.canaryError != nil {
		p.canarySelector = labels.Nothing()
	}
	p.stages, p.stageError = parseStages(p.rules)
	p.readMemory()
	if stored := p.Policy.Status.Rollout; stored != nil {
		p.stored = *stored
	}
	p.readRun()
	highest, _ := p.records.numbers.last()
	p.number = max(p.completedNumber()+1, highest)
	if completed := p.stored.Completed; completed != nil {
		p.reached, p.baseline = readVersions(completed.Ceilings), p.cache.completedSpec(completed.Spec.Raw)
		// A record with no image is from a release that gave every cluster the manager's image at once.
		p.baselineAgent = cmp.Or(completed.AgentImage, p.agentImage)
	}
	p.promoted = readVersions(slices.Concat(p.stored.Promoted, p.memory.Promoted, slices.Collect(maps.Keys(p.records.promoted))))
	p.passedVersions = newVersionSet(p.stored.PassedVersions)
	p.failedVersions = newVersionSet(slices.Concat(p.stored.FailedVersions, p.memory.FailedVersions, slices.Collect(maps.Keys(p.records.failedVersions))))
}

// completedNumber returns the number of the last rollout that completed.
func (p *pass) completedNumber() int64 {
	if p.stored.Completed == nil {
		return 0
	}
	return p.stored.Completed.Number
}

// carryOver starts a cluster's spec from the part of its target that still applies.
func (p *pass) carryOver(c *cluster) {
	var current v1alpha1.GitOpsTargetSpec
	if c.Target != nil {
		current = c.Target.Spec
	}
	if current.Install != nil {
		// A target with no image is from a release whose agents obey no permit, so its agent is replaced at once.
		current.AgentImage = cmp.Or(current.AgentImage, p.agentImage)
	}
	if p.Ref == (v1alpha1.PolicyReference{}) {
		// The target goes on naming its last policy, in case the add-on goes back to that.
		if c.spec = current; current.Install != nil {
			c.applications = current.Install.Applications
		}
		return
	}
	c.spec = v1alpha1.GitOpsTargetSpec{Policy: p.Ref, AddOnUID: c.AddOnUID}
	// An add-on that was created again gets the recorded spec only if it follows the policy that the spec came from.
	if current.Install != nil && (current.AddOnUID == c.AddOnUID || current.Policy == p.Ref && !c.outOfScope()) {
		c.spec.Install, c.spec.AgentImage = current.Install, current.AgentImage
	}
	if current.Policy == p.Ref {
		c.spec.MinVersion, c.spec.WantedRevision = current.MinVersion, current.WantedRevision
	}
	if c.Wanted.Install != nil {
		c.spec.MinVersion = c.Wanted.MinVersion
	}
	if current.Policy == p.Ref && c.spec.Install != nil {
		c.spec.Ceiling, c.spec.Admission, c.applications = current.Ceiling, current.Admission.DeepCopy(), current.Install.Applications
	}
}

// outOfScope reports whether the policy may have no effect at all on the cluster.
func (c *cluster) outOfScope() bool {
	hold := c.Wanted.Hold
	return hold != nil && hold.Reason == v1alpha1.ReasonClusterSetNotBound
}

// repair replaces a spec that was edited by hand. If the policy no longer yields the spec that the
// cluster had, the cluster gets the present one, and no permit to act on it before its turn.
func (p *pass) repair(c *cluster) {
	current, wanted := c.spec.Install, c.Wanted.Install
	if !c.Edited || current == nil || wanted == nil {
		return
	}
	c.repaired = true
	var ceiling operatorversion.Version
	if c.spec.Ceiling != nil {
		ceiling = p.cache.version(c.spec.Ceiling.Version)
	}
	limited, recorded := p.limit(wanted, ceiling)
	for _, original := range []*v1alpha1.GitOpsInstallSpec{wanted, limited, p.onHold(limited)} {
		if sameRevision(original, current) {
			p.give(c, original, c.spec.Ceiling, current.Permit)
			return
		}
	}
	p.give(c, limited, recorded, notYetPermitted(limited))
}
