package controller

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
)

const (
	// answerGrace is how long a cluster may take over a change, beyond the age of its feedback,
	// before the hub writes down that it is waiting.
	answerGrace = time.Minute
	// eventDelay gathers the events of one cluster's change into one pass.
	eventDelay = 100 * time.Millisecond

	refreshPoll    = 10 * time.Millisecond
	refreshTimeout = 10 * time.Second
)

// clusterReconciler records what one cluster answered. Its key is the cluster's name.
type clusterReconciler struct {
	cache interface {
		clusterCache
		Cluster(name string) *clusterv1.ManagedCluster
	}
	client    client.Client
	failures  *deliveryFailures
	converged func(policy v1alpha1.PolicyReference, took time.Duration)
	// feedbackAge is the hub's.
	feedbackAge time.Duration
	now         func() time.Time
	// deferred has a *deferredWrites for each cluster that has any.
	deferred sync.Map
	// replacedTargets and replacedAddOns keep the loop from repeating a write before the cache shows it.
	replacedTargets, replacedAddOns replacedVersions
}

// deferredWrites are the passing states of one cluster that have not been written. Most are over
// before the grace is, and then cost no write at all.
type deferredWrites struct {
	// status is what the target's status would be, and statusSince since when that has not been written.
	status      *v1alpha1.GitOpsTargetStatus
	statusSince time.Time
	// addOnSince is since when the add-on's Compliant condition has not been written.
	addOnSince time.Time
}

func (r *clusterReconciler) sources(s *store.Store) []source.TypedSource[string] {
	return []source.TypedSource[string]{
		watch(s.Targets, eventDelay, always, namespaceOf),
		watch(s.AddOns, eventDelay, always, namespaceOf),
		watch(s.InstallWorks, eventDelay, always, namespaceOf),
		watch(s.AgentWorks, eventDelay, always, namespaceOf),
		watch(s.Clusters, eventDelay, func(before, after *clusterv1.ManagedCluster) bool {
			return status.Availability(before) != status.Availability(after)
		}, func(cluster *clusterv1.ManagedCluster) []string { return []string{cluster.Name} }),
		source.TypedFunc[string](func(_ context.Context, q clusterQueue) error {
			r.failures.subscribe(q.Add)
			return nil
		}),
	}
}

// refreshAll brings the status of those targets up to date, and waits for the cache to show it.
// Without that, a new leader's rollout would judge clusters by what they said before the old leader died.
func (r *clusterReconciler) refreshAll(ctx context.Context, targetKeys []string) {
	workqueue.ParallelizeUntil(ctx, parallelWrites, len(targetKeys), func(i int) {
		name, _, _ := strings.Cut(targetKeys[i], "/")
		cluster := r.gather(name)
		if cluster.Target == nil {
			return
		}
		// A failure is left to the loop, which is about to look at every cluster again.
		target, _, err := r.writeStatus(ctx, cluster, &deferredWrites{}, r.now())
		if err == nil && target.ResourceVersion != cluster.Target.ResourceVersion {
			_ = wait.PollUntilContextTimeout(ctx, refreshPoll, refreshTimeout, true, func(context.Context) (bool, error) {
				return r.cache.Target(name) != cluster.Target, nil
			})
		}
	})
}

func (r *clusterReconciler) gather(name string) status.Cluster {
	cluster := status.Cluster{
		Target: r.cache.Target(name), AddOn: r.cache.AddOn(name), ManagedCluster: r.cache.Cluster(name), DeliveryError: r.failures.get(name),
	}
	if cluster.AddOn != nil {
		work := r.cache.InstallWork(name)
		if work != nil && !metav1.IsControlledBy(work, cluster.AddOn) {
			work = nil
		}
		cluster.Report = feedback.Decode(r.cache.AgentWorksOf(cluster.AddOn), work)
	}
	return cluster
}

func (r *clusterReconciler) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	cluster, now := r.gather(name), r.now()
	targetBehind, addOnBehind := r.replacedTargets.behind(name, versionOf(cluster.Target)), r.replacedAddOns.behind(name, versionOf(cluster.AddOn))
	if cluster.Target == nil {
		r.deferred.Delete(name)
		return finish(0, nil)
	} else if targetBehind {
		return finish(0, nil)
	}
	stored, _ := r.deferred.LoadOrStore(name, &deferredWrites{})
	deferred := stored.(*deferredWrites)
	defer func() {
		if *deferred == (deferredWrites{}) {
			r.deferred.Delete(name)
		}
	}()

	before := cmp.Or(deferred.status, &cluster.Target.Status)
	target, statusDue, err := r.writeStatus(ctx, cluster, deferred, now)
	if err != nil {
		return finish(0, err)
	}
	// refreshAll leaves this out: nobody saw when a cluster converged while there was no leader.
	if took, converged := status.Converged(before, &target.Status); converged {
		r.converged(target.Spec.Policy, took)
	}
	if expiry, orphaned := status.Expiry(&target.Status); orphaned {
		if now.Before(expiry) {
			return finish(expiry.Sub(now), nil)
		}
		return finish(0, r.deleteTarget(ctx, target))
	}
	if addOnBehind {
		return finish(statusDue, nil)
	}
	addOnDue, err := r.writeAddOn(ctx, cluster, deferred, now)
	return finish(soonest(statusDue, addOnDue), err)
}

// remaining returns what is left of the grace that began at a time, which it sets if that is zero.
func (r *clusterReconciler) remaining(target *v1alpha1.GitOpsTarget, since *time.Time, now time.Time) time.Duration {
	if since.IsZero() {
		*since = now
	}
	return max(0, since.Add(answerGrace+feedback.Age(target, r.feedbackAge)).Sub(now))
}

// writeStatus returns the target with its present status. If it defers the write, it also returns for how long.
func (r *clusterReconciler) writeStatus(
	ctx context.Context, cluster status.Cluster, deferred *deferredWrites, now time.Time,
) (*v1alpha1.GitOpsTarget, time.Duration, error) {
	stored, target := cluster.Target, *cluster.Target
	if deferred.status != nil {
		// The clocks in the status run as if it had been written.
		target.Status = *deferred.status
	}
	cluster.Target = &target
	target.Status = status.Target(cluster, now)

	// Every reader takes a status of an earlier generation for one that has not been answered.
	if stored.Status.ObservedGeneration != stored.Generation && cluster.AwaitsAnswer() {
		if left := r.remaining(cluster.Target, &deferred.statusSince, now); left > 0 {
			deferred.status = &target.Status
			return &target, left, nil
		}
	}
	written := &target
	if !equality.Semantic.DeepEqual(target.Status, stored.Status) {
		written = target.DeepCopy()
		if err := r.client.Status().Update(ctx, written); err != nil {
			return nil, 0, fmt.Errorf("writing the GitOpsTarget status of cluster %s: %w", stored.Namespace, err)
		}
		r.replacedTargets.note(stored, written)
	}
	deferred.status, deferred.statusSince = nil, time.Time{}
	return written, 0, nil
}

// writeAddOn returns for how long it defers a part of the write, if it does.
func (r *clusterReconciler) writeAddOn(ctx context.Context, cluster status.Cluster, deferred *deferredWrites, now time.Time) (time.Duration, error) {
	var left time.Duration
	if cluster.Settling() {
		left = r.remaining(cluster.Target, &deferred.addOnSince, now)
	} else {
		deferred.addOnSince = time.Time{}
	}
	next := status.AddOn(cluster, left > 0, now)
	if equality.Semantic.DeepEqual(next, cluster.AddOn.Status) {
		return left, nil
	}
	addOn := cluster.AddOn.DeepCopy()
	next.DeepCopyInto(&addOn.Status)
	// A merge patch replaces the whole list, which several controllers share.
	patch := client.MergeFromWithOptions(cluster.AddOn, client.MergeFromWithOptimisticLock{})
	if err := r.client.Status().Patch(ctx, addOn, patch); err != nil {
		return 0, fmt.Errorf("writing the add-on conditions of cluster %s: %w", addOn.Namespace, err)
	}
	r.replacedAddOns.note(cluster.AddOn, addOn)
	return left, nil
}

func (r *clusterReconciler) deleteTarget(ctx context.Context, target *v1alpha1.GitOpsTarget) error {
	if err := r.client.Delete(ctx, target, client.Preconditions{ResourceVersion: &target.ResourceVersion}); err != nil {
		return fmt.Errorf("deleting the GitOpsTarget of cluster %s: %w", target.Namespace, err)
	}
	log.FromContext(ctx).Info("Deleted the target of a cluster that has no add-on", "cluster", target.Namespace)
	return nil
}
