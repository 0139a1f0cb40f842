package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
)

// summaryInterval is the least time between two writes of the status of a policy's generation.
const summaryInterval = time.Second

// policyReconciler gives a policy to its clusters and sums them up. The zero key stands for the
// add-ons that do not follow exactly one policy.
type policyReconciler struct {
	store     *store.Store
	client    client.Client
	namespace string
	// summarised is when each policy's status was last written. The loop has one worker.
	summarised map[v1alpha1.PolicyReference]time.Time
}

func (r *policyReconciler) Reconcile(ctx context.Context, ref v1alpha1.PolicyReference) (reconcile.Result, error) {
	now := time.Now()
	policy, members, err := r.gather(ref, now)
	if err != nil {
		return finish(0, fmt.Errorf("reading GitOpsPolicy %s and its clusters: %w", ref, err))
	}
	decisions := rollout.Plan(ref, members)

	// Each write is an event that brings the next pass, which takes up what this one left.
	writeErr := r.writeTargets(ctx, decisions)
	var again time.Duration
	if policy != nil {
		again, err = r.summarise(ctx, ref, policy.Object, decisions)
	} else {
		delete(r.summarised, ref)
		if slices.ContainsFunc(decisions, awaitsAttachment) {
			again = resolve.AttachGrace
		}
	}
	if writeErr != nil {
		return finish(0, writeErr)
	}
	return finish(again, err)
}

func awaitsAttachment(d rollout.Decision) bool {
	return d.Spec.Hold != nil && d.Spec.Hold.Reason == v1alpha1.ReasonWaitingForOCM
}

func (r *policyReconciler) gather(ref v1alpha1.PolicyReference, now time.Time) (*resolve.Policy, []rollout.Member, error) {
	policy, err := r.store.Policy(ref)
	if err != nil {
		return nil, nil, err
	}
	if policy != nil {
		bound, err := r.store.BoundSets(ref.Namespace)
		if err != nil {
			return nil, nil, err
		}
		policy.Scope = resolve.NewScope(ref.Namespace, r.namespace, bound)
	}
	addOns, err := r.store.Followers(ref)
	if err != nil {
		return nil, nil, err
	}
	members := make([]rollout.Member, len(addOns))
	for i, addOn := range addOns {
		members[i] = rollout.Member{
			Cluster:  addOn.Namespace,
			AddOnUID: addOn.UID,
			Target:   r.store.Target(addOn.Namespace),
			Wanted:   resolve.Cluster(policy, addOn, r.store.Cluster(addOn.Namespace), now),
		}
	}
	return policy, members, nil
}

// summarise writes the policy's status if it changed, or says how long to wait before it may.
func (r *policyReconciler) summarise(ctx context.Context, ref v1alpha1.PolicyReference, policy *v1alpha1.GitOpsPolicy, decisions []rollout.Decision) (time.Duration, error) {
	now := time.Now()
	summary := status.Policy(policy, decisions, now)
	if equality.Semantic.DeepEqual(summary, policy.Status) {
		return 0, nil
	}
	if wait := r.summarised[ref].Add(summaryInterval).Sub(now); wait > 0 && policy.Status.ObservedGeneration == policy.Generation {
		return wait, nil
	}
	policy.Status = summary
	if err := r.client.Status().Update(ctx, policy); err != nil {
		return 0, fmt.Errorf("writing the status of GitOpsPolicy %s: %w", ref, err)
	}
	r.summarised[ref] = now
	return 0, nil
}
