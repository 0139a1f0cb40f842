package controller

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
)

// clusterReconciler records what one cluster answered. Its key is the cluster's name.
type clusterReconciler struct {
	store    *store.Store
	client   client.Client
	redeploy func(cluster string)
}

func (r *clusterReconciler) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	cluster := status.Cluster{Target: r.store.Target(name), AddOn: r.store.AddOn(name), ManagedCluster: r.store.Cluster(name)}
	if cluster.Target == nil {
		return finish(0, nil)
	}
	if cluster.AddOn != nil {
		works, err := r.store.WorksOf(cluster.AddOn)
		if err != nil {
			return finish(0, fmt.Errorf("reading the ManifestWorks of cluster %s: %w", name, err))
		}
		cluster.Report = feedback.Decode(works)
	}

	now := time.Now()
	target := cluster.Target.DeepCopy()
	target.Status = status.Target(cluster, now)
	if !equality.Semantic.DeepEqual(target.Status, cluster.Target.Status) {
		if err := r.client.Status().Update(ctx, target); err != nil {
			return finish(0, fmt.Errorf("writing the GitOpsTarget status of cluster %s: %w", name, err))
		}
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
	conditions := status.AddOn(cluster, target, now)
	if equality.Semantic.DeepEqual(conditions, cluster.AddOn.Status.Conditions) {
		return nil
	}
	addOn := cluster.AddOn.DeepCopy()
	addOn.Status.Conditions = conditions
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
