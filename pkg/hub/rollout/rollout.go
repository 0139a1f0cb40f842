// Package rollout decides which of a policy's clusters take a change, and what each one's
// GitOpsTarget then records. [Decide] is a pure function of the policy, its targets and the clock, so
// a new leader decides as the old one would have. A [Planner] gives the same answers from only what
// has changed. docs/architecture.md has a glossary.
//
// A pass has four stages:
//
//  1. Each cluster is evaluated by itself (cluster.go): what it has (record.go, memory.go), what it should
//     have (ceiling.go, destination.go, hold.go), how its admission is going (report.go, progress.go, applications.go),
//     and what holds it (freeze.go, run.go). The result goes into an index of the fleet (index.go, queue.go).
//  2. Clusters are admitted (admit.go, stages.go, agent.go, proven.go, windows.go, join.go).
//  3. Permits that the rollout or the policy no longer allows are withdrawn (gates.go, permit.go).
//  4. The status is summed up from the index (summary.go, promotion.go, source.go).
package rollout

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

// Input is what [Decide] decides from.
type Input struct {
	// Ref names the policy. It is zero for the add-ons that do not follow exactly one.
	Ref v1alpha1.PolicyReference
	// Policy is nil if it does not exist.
	Policy *v1alpha1.GitOpsPolicy
	// Members are the clusters that follow it.
	Members []Member
	// Departed are those that no longer do, but whose targets still name it.
	Departed []Member
	// Removed names the clusters that are now neither. Only [Planner.Step] needs it.
	Removed []string
	// Approvals are the policy's. The members' wanted specs already have the versions that they approve.
	Approvals approval.Set
	// LastRun is the run in the policy's latest GitOpsRollout, or nil.
	LastRun *v1alpha1.Run
	// Source is the policy that it promotes from, if any.
	Source Source
	// Resolve resolves an earlier spec of the policy for a member. It returns nil if it cannot, or
	// if the spec reads objects on the hub, which may have changed since that spec was proven.
	Resolve func(spec *v1alpha1.GitOpsPolicySpec, cluster string) *v1alpha1.GitOpsInstallSpec
	// AgentImage is the image that the manager wants the agents to run. If it is empty, no agent changes.
	AgentImage string
	// FeedbackAge is how old a cluster's report may be when it reaches the hub. It is zero on a hub
	// that lets clusters send feedback as it changes. A target's status may show that its cluster is slower.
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
	// Spec is what the target's spec should be.
	Spec v1alpha1.GitOpsTargetSpec
	// Write is true if the target has to be created or updated with Spec.
	Write bool
}

// Delivers reports whether the decision changes what the cluster is given.
func (d *Decision) Delivers() bool {
	return d.Write && d.Spec.Install != nil && (d.Target == nil || !sameRevision(d.Target.Spec.Install, d.Spec.Install))
}

// ChangesInstall is like Delivers, and is also true if only the cluster's permit, freezes or check of Applications change.
func (d *Decision) ChangesInstall() bool {
	return d.Spec.Install != nil && (d.Target == nil || !sameInstall(d.Target.Spec.Install, d.Spec.Install))
}

// Outcome is the answer of [Decide].
type Outcome struct {
	// Decisions has one entry for each member, sorted by name.
	Decisions []Decision
	// Status is nil if the policy has no rollout. What it records takes effect in the pass that
	// reads it back, so the writes may be made in any order.
	Status *v1alpha1.RolloutStatus
	// Record is the value of the policy's [v1alpha1.RolloutRecordAnnotation], or "" for none.
	Record string
	// ApprovedVersions are those that the decisions were made under.
	ApprovedVersions []string
	// Promotion is the Promoted condition, or nil.
	Promotion *metav1.Condition
	// NextWindow is when the first maintenance window opens, or stage's soak ends, that a cluster with a change waits for.
	NextWindow time.Time
	// RecheckAt is when the answer may change although no object does. Zero means never.
	RecheckAt time.Time
}

// Decide returns what the target of each member of a policy should have in its spec.
func Decide(in *Input) Outcome { return NewPlanner().Step(in) }
