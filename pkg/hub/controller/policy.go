package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/gather"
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
	manager   gather.Manager
	resolvers resolvers

	// summarised is when each policy's status was last written. The loop has one worker.
	summarised map[v1alpha1.PolicyReference]time.Time
	// unsure are the clusters whose targets may have been written without the store showing it.
	unsure sets.Set[string]
}

// runPolicies runs the policy loop until the context ends.
func runPolicies(ctx context.Context, s *store.Store, c client.Client, opts Options) error {
	r := &policyReconciler{
		store: s, client: c, namespace: opts.Namespace,
		manager:    gather.Manager{Rules: opts.Objects, AgentImage: opts.AgentImage, FeedbackAge: opts.FeedbackAge},
		resolvers:  resolvers{rules: opts.Objects, watches: s.ConfigMaps, kept: map[v1alpha1.PolicyReference]keptResolver{}},
		summarised: map[v1alpha1.PolicyReference]time.Time{},
		unsure:     sets.New[string](),
	}
	// One worker, so that two policies never decide at once about a cluster that moves between them.
	return run(ctx, "policy", 1, r, r.sources())
}

func (r *policyReconciler) Reconcile(ctx context.Context, ref v1alpha1.PolicyReference) (reconcile.Result, error) {
	now := time.Now()
	policy, configMaps, err := r.policy(ref)
	if err != nil {
		return finish(0, fmt.Errorf("reading GitOpsPolicy %s: %w", ref, err))
	}
	var relist time.Duration
	if configMaps != nil && !configMaps.Synced() {
		if now.Sub(configMaps.Started) < listPatience {
			return finish(listPoll, nil)
		}
		relist = lateListPoll
	}
	if sure, err := r.caughtUp(ctx); !sure {
		return finish(catchUpRetry, err)
	}
	in := gather.Input(storeHub{r.store}, r.manager, ref, policy, now)
	if policy != nil {
		follows := sets.New[string]()
		for i := range in.Members {
			follows.Insert(in.Members[i].Cluster)
		}
		policy.Resolver.Retain(follows.Has)
	}
	outcome := rollout.Decide(in)

	// Each write is an event that brings the next pass, which takes up what this one left.
	writeErr := r.writeTargets(ctx, outcome.Decisions)
	var again, due time.Duration
	if policy != nil {
		if err = r.writeRecord(ctx, policy.Object, outcome.Record); err == nil {
			again, err = r.summarise(ctx, ref, policy.Object, outcome)
		}
	} else {
		delete(r.summarised, ref)
		if slices.ContainsFunc(outcome.Decisions, awaitsAttachment) {
			again = resolve.AttachGrace
		}
	}
	if writeErr != nil {
		return finish(0, writeErr)
	}
	if !outcome.RecheckAt.IsZero() {
		// The clocks of a large fleet run out one after another, and each pass looks at all of it.
		due = max(time.Until(outcome.RecheckAt), changeDelay)
	}
	return finish(soonest(again, relist, due), err)
}

// soonest returns the shortest of the waits that are not zero, or zero.
func soonest(waits ...time.Duration) time.Duration {
	if waits = slices.DeleteFunc(waits, func(wait time.Duration) bool { return wait == 0 }); len(waits) == 0 {
		return 0
	}
	return slices.Min(waits)
}

func awaitsAttachment(d rollout.Decision) bool {
	return d.Spec.Hold != nil && d.Spec.Hold.Reason == v1alpha1.ReasonWaitingForOCM
}

// policy returns a policy that is ready to be resolved, and the ConfigMaps that it reads. Either may be nil.
func (r *policyReconciler) policy(ref v1alpha1.PolicyReference) (*resolve.Policy, *store.ConfigMaps, error) {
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
	configMaps, err := r.resolvers.equip(ref, policy)
	return policy, configMaps, err
}

// writeRecord keeps the rollout's record in the policy's annotation. It comes before the status, so
// that a halt that anyone can see is also in any backup.
func (r *policyReconciler) writeRecord(ctx context.Context, policy *v1alpha1.GitOpsPolicy, record string) error {
	if policy.Annotations[v1alpha1.RolloutRecordAnnotation] == record {
		return nil
	}
	patch := client.MergeFromWithOptions(policy.DeepCopy(), client.MergeFromWithOptimisticLock{})
	delete(policy.Annotations, v1alpha1.RolloutRecordAnnotation)
	if record != "" {
		metav1.SetMetaDataAnnotation(&policy.ObjectMeta, v1alpha1.RolloutRecordAnnotation, record)
	}
	if err := r.client.Patch(ctx, policy, patch); err != nil {
		return fmt.Errorf("writing the rollout's record on GitOpsPolicy %s/%s: %w", policy.Namespace, policy.Name, err)
	}
	return nil
}

// summarise writes the policy's status if it changed, or says how long to wait before it may.
func (r *policyReconciler) summarise(ctx context.Context, ref v1alpha1.PolicyReference, policy *v1alpha1.GitOpsPolicy, outcome rollout.Outcome) (time.Duration, error) {
	now := time.Now()
	summary := status.Policy(policy, outcome, now)
	summary.Conditions = append(summary.Conditions, status.Overruled(policy, r.resolvers.rules.SyncPolicy(policy.Spec.Objects.SyncPolicy), now)...)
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
