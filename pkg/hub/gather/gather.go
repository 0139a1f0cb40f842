// Package gather builds the input of the rollout planner from the hub's objects. The manager reads
// those from its cache, and the kubectl plugin from lists, so both decide from the same input.
package gather

import (
	"time"

	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

// Lookup finds single objects on the hub. A method returns nil for one that does not exist.
type Lookup interface {
	// Policy returns a GitOpsPolicy.
	Policy(ref v1alpha1.PolicyReference) *v1alpha1.GitOpsPolicy
	// Rollouts returns the records of a policy's runs, oldest first.
	Rollouts(ref v1alpha1.PolicyReference) []*v1alpha1.GitOpsRollout
	// Cluster returns a ManagedCluster.
	Cluster(name string) *clusterv1.ManagedCluster
}

// Hub is a read-only view of the hub.
type Hub interface {
	Lookup
	// Target returns a cluster's GitOpsTarget, or nil.
	Target(cluster string) *v1alpha1.GitOpsTarget
	// Followers returns the add-ons that follow a policy, sorted by cluster.
	Followers(ref v1alpha1.PolicyReference) []*addonv1beta1.ManagedClusterAddOn
	// TargetsOf returns the targets that name a policy, sorted by cluster.
	TargetsOf(ref v1alpha1.PolicyReference) []*v1alpha1.GitOpsTarget
}

// Manager has the manager's settings that a decision depends on.
type Manager struct {
	// Rules limits the extra objects of every policy.
	Rules resolve.ObjectRules
	// AgentImage is the image that the agents are to run.
	AgentImage string
	// FeedbackAge is how old a cluster's report may be when it reaches this hub.
	FeedbackAge time.Duration
}

// Input returns all that the planner needs for one policy. The policy is nil if it does not exist.
func Input(hub Hub, manager Manager, ref v1alpha1.PolicyReference, policy *resolve.Policy, now time.Time) *rollout.Input {
	in := Common(hub, manager, ref, policy, now)
	follows := map[string]bool{}
	for _, addOn := range hub.Followers(ref) {
		cluster, target := hub.Cluster(addOn.Namespace), hub.Target(addOn.Namespace)
		in.Members = append(in.Members, Member(addOn, cluster, target, Edited(target), resolve.Cluster(policy, addOn, cluster, now)))
		follows[addOn.Namespace] = true
	}
	if in.Policy == nil || in.Policy.Spec.Rollout == nil {
		return in
	}
	for _, target := range hub.TargetsOf(ref) {
		if !follows[target.Namespace] {
			in.Departed = append(in.Departed, rollout.NewMember(target.Namespace, hub.Cluster(target.Namespace), target))
		}
	}
	if len(in.Source.Chain) > 0 {
		in.Source.Targets = hub.TargetsOf(in.Source.Chain[0])
	}
	return in
}

// Common returns the input without its lists of clusters: Members, Departed and Source.Targets.
func Common(hub Lookup, manager Manager, ref v1alpha1.PolicyReference, policy *resolve.Policy, now time.Time) *rollout.Input {
	in := &rollout.Input{Ref: ref, Now: now, AgentImage: manager.AgentImage, FeedbackAge: manager.FeedbackAge}
	if policy == nil {
		return in
	}
	in.Policy, in.Approvals = policy.Object, policy.Approvals
	if records := hub.Rollouts(ref); len(records) > 0 {
		in.LastRun = &records[len(records)-1].Spec.Run
	}
	earlier := resolve.Earlier(&in.Policy.ObjectMeta, manager.Rules, policy.ApprovedVersions)
	in.Resolve = func(spec *v1alpha1.GitOpsPolicySpec, cluster string) *v1alpha1.GitOpsInstallSpec {
		return earlier(spec, hub.Cluster(cluster))
	}
	in.Source.Chain = rollout.FollowSources(in.Policy, hub.Policy)
	return in
}

// Member returns the planner's view of a cluster that follows a policy. The cluster and the target may be nil.
func Member(
	addOn *addonv1beta1.ManagedClusterAddOn, cluster *clusterv1.ManagedCluster, target *v1alpha1.GitOpsTarget, edited bool, wanted resolve.Result,
) rollout.Member {
	member := rollout.NewMember(addOn.Namespace, cluster, target)
	member.AddOnUID, member.Edited, member.Wanted = addOn.UID, edited, wanted
	return member
}

// Edited reports whether the spec in a target, which may be nil, was edited by hand. It digests the whole spec.
func Edited(target *v1alpha1.GitOpsTarget) bool {
	return target != nil && target.Spec.Install != nil && !target.Spec.Install.MatchesRevision()
}
