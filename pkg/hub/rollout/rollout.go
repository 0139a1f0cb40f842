// Package rollout decides which of a policy's clusters take a change, and what each one's
// GitOpsTarget then records. [Decide] is a pure function of the policy, its targets and the clock. It
// keeps nothing, so a new leader decides as the old one would have.
//
// A pass works out what each cluster holds (record.go, memory.go) and should hold (ceiling.go,
// destination.go, hold.go), judges those that were admitted (progress.go), admits more (admit.go,
// proven.go, windows.go, join.go), withdraws what the policy no longer allows (permit.go), and sums
// up (summary.go, promotion.go).
package rollout

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// Input is what [Decide] decides from.
type Input struct {
	// Ref names the policy. It is zero for the add-ons that do not follow exactly one.
	Ref v1alpha1.PolicyReference
	// Policy is nil if it does not exist.
	Policy *v1alpha1.GitOpsPolicy
	// Members are the clusters that follow it, sorted by name.
	Members []Member
	// Departed are those that no longer do, but whose targets still name it.
	Departed []Member
	// Source is the policy that it promotes from, if any.
	Source Source
	// Resolve resolves an earlier spec of the policy for a member. It returns nil if it cannot, or
	// if the spec reads objects on the hub, which may have changed since that spec was proven.
	Resolve func(spec *v1alpha1.GitOpsPolicySpec, cluster string) *v1alpha1.GitOpsInstallSpec
	// AgentImage is the image that the manager wants the agents to run.
	AgentImage string
	// FeedbackAge is how old a cluster's report may be when it reaches the hub. It is zero on a hub
	// whose clusters send feedback as it changes.
	FeedbackAge time.Duration
	Now         time.Time
}

// Member is a cluster that follows the policy.
type Member struct {
	// Cluster is the name of the ManagedCluster.
	Cluster string
	// Labels are its labels.
	Labels map[string]string
	// Online means that it is Available.
	Online bool
	// AddOnUID identifies its ManagedClusterAddOn.
	AddOnUID types.UID
	// Target is its record, or nil if it has none yet.
	Target *v1alpha1.GitOpsTarget
	// Edited means that the spec in its target is not the one that its revision was computed from.
	Edited bool
	// Wanted is the policy resolved for it.
	Wanted resolve.Result
}

// NewMember returns a member with no add-on. Its ManagedCluster and its target may be nil.
func NewMember(name string, cluster *clusterv1.ManagedCluster, target *v1alpha1.GitOpsTarget) Member {
	m := Member{Cluster: name, Online: resolve.Online(cluster), Target: target}
	if cluster != nil {
		m.Labels = cluster.Labels
	}
	return m
}

// Decision is the outcome for one member.
type Decision struct {
	Member
	// Spec is what the target should hold.
	Spec v1alpha1.GitOpsTargetSpec
	// Write is true if the target has to be created or updated with Spec.
	Write bool
}

// Delivers reports whether the decision changes what the cluster is given.
func (d *Decision) Delivers() bool {
	return d.Write && d.Spec.Install != nil && (d.Target == nil || !sameRevision(d.Target.Spec.Install, d.Spec.Install))
}

// ChangesInstall is like Delivers, and is also true if only the cluster's permit changes.
func (d *Decision) ChangesInstall() bool {
	return d.Spec.Install != nil && (d.Target == nil || !sameInstall(d.Target.Spec.Install, d.Spec.Install))
}

// Outcome is the answer of [Decide].
type Outcome struct {
	// Decisions has one entry for each member, in the same order.
	Decisions []Decision
	// Status is nil if the policy has no rollout. What it remembers takes effect in the pass that
	// reads it back, so the writes may be made in any order.
	Status *v1alpha1.RolloutStatus
	// Record is the value of the policy's [v1alpha1.RolloutRecordAnnotation], or "" for none.
	Record string
	// Promotion is the Promoted condition, or nil.
	Promotion *metav1.Condition
	// NextWindow is when the first maintenance window opens that a cluster with a change waits for.
	NextWindow time.Time
	// RecheckAt is when the answer may change although no object does. Zero means never.
	RecheckAt time.Time
}

// planner is one pass.
type planner struct {
	*Input
	// rules is nil if the policy has no rollout.
	rules *v1alpha1.Rollout
	// stored is what the policy's status remembers.
	stored v1alpha1.RolloutStatus
	// baseline is the last spec that completed, or nil.
	baseline *v1alpha1.GitOpsPolicySpec
	// promoted and reached are the stored promotions, and the ceilings that last completed.
	promoted, reached versions
	// passedVersions and failedVersions are the versions that clusters have tried.
	passedVersions, failedVersions versionSet
	// memory is what the policy's annotation remembers.
	memory memory
	// number is that of the rollout that is open.
	number   int64
	clusters []*cluster
	channels channels
	// schedules has the maintenance windows that have been parsed, since most clusters share theirs.
	schedules map[string]window.Schedule
	out       Outcome
}

// cluster is a member during a pass.
type cluster struct {
	*Member
	// spec starts as what the target holds, and ends as what it should.
	spec v1alpha1.GitOpsTargetSpec
	// wanted and ceiling are what the cluster gets when it is next admitted.
	wanted  *v1alpha1.GitOpsInstallSpec
	ceiling *v1alpha1.Ceiling
	canary  bool
	// repaired means that a hand edit of the target's spec has been replaced.
	repaired bool
	// departed clusters count for a while, in case they only flickered, and are never written.
	departed bool
}

// Decide returns what the target of each member of a policy should hold.
func Decide(in *Input) Outcome {
	p := newPlanner(in)
	for _, c := range p.clusters {
		if !c.departed {
			p.carryOver(c)
			p.repair(c)
			p.restrict(c)
			p.holdStranded(c)
			c.wanted, c.ceiling = p.stage(c)
			p.restoreFailure(c)
		}
	}
	if p.rules == nil {
		p.admitAll()
	} else {
		p.rollOut()
	}
	p.out.Decisions = make([]Decision, len(in.Members))
	for i := range in.Members {
		p.withdrawOutdated(p.clusters[i])
		p.out.Decisions[i] = p.decision(p.clusters[i])
	}
	return p.out
}

func newPlanner(in *Input) *planner {
	p := &planner{Input: in, channels: channels{}, schedules: map[string]window.Schedule{}}
	for i := range in.Members {
		p.clusters = append(p.clusters, &cluster{Member: &in.Members[i]})
	}
	if in.Policy != nil && in.Policy.Spec.Rollout != nil {
		p.rules = in.Policy.Spec.Rollout
		p.addDeparted()
		p.readMemory()
		p.recall()
	}
	return p
}

// pending reports whether there is a change that the cluster has not been given.
func (c *cluster) pending() bool { return c.wanted != nil && !sameRevision(c.spec.Install, c.wanted) }

// due reports whether only the rollout keeps the cluster from a change: one that it has not been
// given, or one that its agent has no permit for.
func (p *planner) due(c *cluster) bool {
	return c.wanted != nil && c.Wanted.Hold == nil && (c.pending() || p.asks(c))
}

// give hands a cluster a spec of this policy.
func (p *planner) give(c *cluster, spec *v1alpha1.GitOpsInstallSpec, ceiling *v1alpha1.Ceiling, permit *v1alpha1.Permit) {
	given := *spec
	given.Policy, given.Permit = p.Ref.String(), permit
	c.spec.Install, c.spec.Ceiling = &given, ceiling
}

func sameRevision(a, b *v1alpha1.GitOpsInstallSpec) bool {
	return a != nil && b != nil && a.Revision == b.Revision
}

func (p *planner) admitAll() {
	for _, c := range p.clusters {
		if c.wanted != nil && (c.Wanted.Hold == nil || !c.pending()) {
			p.give(c, c.wanted, nil, nil)
		}
		// Only a policy that has no rollout ends one. One that is missing may be on its way back.
		if p.Policy != nil {
			c.spec.Admission = nil
		}
	}
}

func (p *planner) decision(c *cluster) Decision {
	switch {
	case c.wanted != nil && !c.pending():
		// There is no change to hold back.
		c.spec.Hold = nil
		p.give(c, c.spec.Install, c.ceiling, c.spec.Install.Permit)
	case c.Wanted.Hold != nil:
		c.spec.Hold = c.Wanted.Hold
	default:
		// The message is the same throughout, or each step would rewrite every target.
		c.spec.Hold = &v1alpha1.Hold{
			Reason:  v1alpha1.ReasonWaitingForRollout,
			Message: "the cluster waits for its turn, or its maintenance window, in the rollout of GitOpsPolicy " + p.Ref.String() + ": see that policy's status.rollout",
		}
	}
	c.spec.Promoted = p.promotedAbove(c)
	if c.spec.Install != nil {
		c.spec.AgentImage = p.AgentImage
	}
	d := Decision{Member: *c.Member, Spec: c.spec}
	d.Write = c.Target == nil || c.repaired || !sameSpec(c.Target.Spec, c.spec)
	if hold := c.spec.Hold; hold != nil && hold.Reason == v1alpha1.ReasonWaitingForOCM {
		// Every cluster passes through this on every edit. Recording it would double the writes.
		d.Write = c.Target != nil && (c.repaired || d.ChangesInstall() || c.Target.Spec.AgentImage != c.spec.AgentImage ||
			!equality.Semantic.DeepEqual(c.Target.Spec.Admission, c.spec.Admission) && c.spec.Policy == c.Target.Spec.Policy)
	}
	return d
}

func sameSpec(a, b v1alpha1.GitOpsTargetSpec) bool {
	if !sameInstall(a.Install, b.Install) {
		return false
	}
	a.Install, b.Install = nil, nil
	return equality.Semantic.DeepEqual(a, b)
}

// sameInstall takes the revision's word for the settings, which are by far the largest part.
func sameInstall(a, b *v1alpha1.GitOpsInstallSpec) bool {
	return a == b || sameRevision(a, b) && a.Policy == b.Policy && equality.Semantic.DeepEqual(a.Permit, b.Permit)
}

// passed reports whether a time has come. If not, it asks for a recheck then.
func (p *planner) passed(t time.Time) bool {
	if !p.Now.Before(t) {
		return true
	}
	if p.out.RecheckAt.IsZero() || t.Before(p.out.RecheckAt) {
		p.out.RecheckAt = t
	}
	return false
}
