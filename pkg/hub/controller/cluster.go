package controller

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
)

// clusterReconciler records what one cluster answered. Its key is the cluster's name.
type clusterReconciler struct {
	store     *store.Store
	client    client.Client
	redeploy  func(cluster string)
	converged func(policy v1alpha1.PolicyReference, took time.Duration)
}

// catchUp brings every target's status up to date, and waits for the store to show it. Without
// that, a new leader's rollout would judge clusters by what they said before the old leader died.
func (r *clusterReconciler) catchUp(ctx context.Context) {
	keys := r.store.Targets.GetStore().ListKeys()
	workqueue.ParallelizeUntil(ctx, parallelWrites, len(keys), func(i int) {
		name, _, _ := strings.Cut(keys[i], "/")
		// A failure is left to the loop, which is about to look at every cluster again.
		cluster, target, err := r.writeStatus(ctx, name, time.Now())
		if err == nil && target != nil && target.ResourceVersion != cluster.Target.ResourceVersion {
			_ = wait.PollUntilContextTimeout(ctx, catchUpInterval, catchUpTimeout, true, func(context.Context) (bool, error) {
				return r.store.Target(name) != cluster.Target, nil
			})
		}
	})
}

// writeStatus returns what is known of a cluster, and its target as it now is, or nil if it has none.
func (r *clusterReconciler) writeStatus(ctx context.Context, name string, now time.Time) (status.Cluster, *v1alpha1.GitOpsTarget, error) {
	cluster := status.Cluster{Target: r.store.Target(name), AddOn: r.store.AddOn(name), ManagedCluster: r.store.Cluster(name)}
	if cluster.Target == nil {
		return cluster, nil, nil
	}
	if cluster.AddOn != nil {
		works, err := r.store.WorksOf(cluster.AddOn)
		if err != nil {
			return cluster, nil, fmt.Errorf("reading the ManifestWorks of cluster %s: %w", name, err)
		}
		cluster.Report = feedback.Decode(works)
	}
	target := cluster.Target.DeepCopy()
	target.Status = status.Target(cluster, now)
	if !equality.Semantic.DeepEqual(target.Status, cluster.Target.Status) {
		if err := r.client.Status().Update(ctx, target); err != nil {
			return cluster, nil, fmt.Errorf("writing the GitOpsTarget status of cluster %s: %w", name, err)
		}
	}
	return cluster, target, nil
}

func (r *clusterReconciler) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	now := time.Now()
	cluster, target, err := r.writeStatus(ctx, name, now)
	if target == nil {
		return finish(0, err)
	}
	// catchUp leaves this out: nobody saw when a cluster converged while there was no leader.
	if took, converged := status.Converged(&cluster.Target.Status, &target.Status); converged {
		r.converged(target.Spec.Policy, took)
	}
	if expiry, orphaned := status.Expiry(&target.Status); orphaned {
		if now.Before(expiry) {
			return finish(expiry.Sub(now), nil)
		}
		return finish(0, r.deleteTarget(ctx, target))
	}
	return finish(0, r.writeAddOn(ctx, cluster, &target.Status, now))
}

func (r *clusterReconciler) writeAddOn(ctx context.Context, cluster status.Cluster, target *v1alpha1.GitOpsTargetStatus, now time.Time) error {
	addOn := cluster.AddOn.DeepCopy()
	addOn.Status.Conditions = status.AddOn(cluster, target, now)
	status.Register(cluster, &addOn.Status, now)
	if equality.Semantic.DeepEqual(addOn.Status, cluster.AddOn.Status) {
		return nil
	}
	// A merge patch replaces the whole list, which several controllers share.
	patch := client.MergeFromWithOptions(cluster.AddOn, client.MergeFromWithOptimisticLock{})
	if err := r.client.Status().Patch(ctx, addOn, patch); err != nil {
		return fmt.Errorf("writing the add-on conditions of cluster %s: %w", addOn.Namespace, err)
	}
	return nil
}

func (r *clusterReconciler) deleteTarget(ctx context.Context, target *v1alpha1.GitOpsTarget) error {
	if err := r.client.Delete(ctx, target, client.Preconditions{ResourceVersion: &target.ResourceVersion}); err != nil {
		return fmt.Errorf("deleting the GitOpsTarget of cluster %s: %w", target.Namespace, err)
	}
	log.FromContext(ctx).Info("Deleted the target of a cluster that has no add-on", "cluster", target.Namespace)
	return nil
}

func (r *clusterReconciler) sources() []source.TypedSource[string] {
	namespace := func(object client.Object) []string { return []string{object.GetNamespace()} }
	return []source.TypedSource[string]{
		watch(r.store.Targets, changeDelay, always, namespace),
		watch(r.store.AddOns, changeDelay, always, namespace),
		watch(r.store.Works, changeDelay, always, namespace),
		watch(r.store.Clusters, changeDelay, always, func(cluster client.Object) []string { return []string{cluster.GetName()} }),
		// The framework does not know that its works are made from targets.
		watch(r.store.Targets, 0, specChanged, func(target client.Object) []string {
			r.redeploy(target.GetNamespace())
			return nil
		}),
	}
}
