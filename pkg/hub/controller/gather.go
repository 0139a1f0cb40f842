package controller

import (
	"cmp"
	"slices"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

// gather reads what the rollout decides from. The policy is nil if it does not exist.
func (r *policyReconciler) gather(ref v1alpha1.PolicyReference, policy *resolve.Policy, now time.Time) (*rollout.Input, error) {
	addOns, err := r.store.Followers(ref)
	if err != nil {
		return nil, err
	}
	in := &rollout.Input{Ref: ref, Now: now, AgentImage: r.agentImage, FeedbackAge: r.feedbackAge, Members: make([]rollout.Member, len(addOns))}
	for i, addOn := range addOns {
		cluster := r.store.Cluster(addOn.Namespace)
		in.Members[i] = rollout.NewMember(addOn.Namespace, cluster, r.store.Target(addOn.Namespace))
		in.Members[i].AddOnUID, in.Members[i].Wanted = addOn.UID, resolve.Cluster(policy, addOn, cluster, now)
		in.Members[i].Edited = r.edits.edited(in.Members[i].Target)
	}
	r.edits.prune(r.store)
	if policy == nil {
		return in, nil
	}
	follows := func(cluster string) bool {
		_, found := slices.BinarySearchFunc(in.Members, cluster, func(m rollout.Member, name string) int { return cmp.Compare(m.Cluster, name) })
		return found
	}
	policy.Resolver.Retain(follows)
	if in.Policy = policy.Object; in.Policy.Spec.Rollout == nil {
		return in, nil
	}

	targets, err := r.store.TargetsOf(ref)
	if err != nil {
		return nil, err
	}
	for _, target := range targets {
		if !follows(target.Namespace) {
			in.Departed = append(in.Departed, rollout.NewMember(target.Namespace, r.store.Cluster(target.Namespace), target))
		}
	}
	earlier := resolve.Earlier(&in.Policy.ObjectMeta, r.resolvers.rules)
	in.Resolve = func(spec *v1alpha1.GitOpsPolicySpec, name string) *v1alpha1.GitOpsInstallSpec {
		return earlier(spec, r.store.Cluster(name))
	}
	in.Source, err = r.source(in.Policy)
	return in, err
}

func (r *policyReconciler) source(policy *v1alpha1.GitOpsPolicy) (rollout.Source, error) {
	source := rollout.Source{Chain: rollout.FollowSources(policy, func(ref v1alpha1.PolicyReference) *v1alpha1.GitOpsPolicy {
		if other, err := r.store.Policy(ref); err == nil && other != nil {
			return other.Object
		}
		return nil
	})}
	if len(source.Chain) == 0 {
		return source, nil
	}
	targets, err := r.store.TargetsOf(source.Chain[0])
	source.Targets = targets
	return source, err
}
