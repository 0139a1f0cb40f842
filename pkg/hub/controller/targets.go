package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

const (
	// writesPerPass keeps a large policy from starving the others, or from acting for long on a
	// spec that has been edited since.
	writesPerPass   = 500
	catchUpInterval = 10 * time.Millisecond
	catchUpRetry    = time.Second
	catchUpTimeout  = 10 * time.Second

	// This label makes ACM's backup restore a target at failover, with its add-on. Without it the target
	// comes back to a standby hub early, and is deleted there for having no add-on.
	backupLabel      = "cluster.open-cluster-management.io/backup"
	backupWithAddOns = "cluster-activation"
)

// writeTargets carries out a batch of decisions. One that fails does not stop the others. It
// returns once the store shows the writes, so that the next pass decides on top of them.
func (r *policyReconciler) writeTargets(ctx context.Context, decisions []rollout.Decision) error {
	var batch []*rollout.Decision
	for i := range decisions {
		if d := &decisions[i]; d.Write || d.Target != nil && d.Target.Labels[backupLabel] == "" {
			batch = append(batch, d)
		}
	}
	now := time.Now()
	slices.SortStableFunc(batch, func(a, b *rollout.Decision) int { return cmp.Compare(urgency(b, now), urgency(a, now)) })
	batch = batch[:min(len(batch), writesPerPass)]
	errs := make([]error, len(batch))
	workqueue.ParallelizeUntil(ctx, parallelWrites, len(batch), func(i int) { errs[i] = r.writeTarget(ctx, batch[i]) })

	err := wait.PollUntilContextTimeout(ctx, catchUpInterval, catchUpTimeout, true, func(context.Context) (bool, error) {
		for i, d := range batch {
			// The store replaces an object, and never changes one in place.
			if errs[i] == nil && r.store.Target(d.Cluster) == d.Target {
				return false, nil
			}
		}
		return true, nil
	})
	for i, d := range batch {
		// A request that timed out may have been carried out all the same.
		if !isRetryable(errs[i]) && r.store.Target(d.Cluster) == d.Target {
			r.unsure.Insert(d.Cluster)
		}
	}
	if err != nil {
		return fmt.Errorf("waiting to see the GitOpsTargets that were written: %w", err)
	}
	return firstRealError(errs)
}

// urgency puts withdrawals first, and then admissions, so that none waits for the whole fleet to be told to wait.
func urgency(d *rollout.Decision, now time.Time) int {
	switch {
	case !d.Write || !d.ChangesInstall():
		return 0
	case d.Spec.Install.Permit.ValidAt(now) && d.Spec.Install.Enforced():
		return 1
	}
	return 2
}

// caughtUp reports whether the store shows every write that may have been made. A decision on less
// could admit a cluster to a slot that has been taken.
func (r *policyReconciler) caughtUp(ctx context.Context) (bool, error) {
	for cluster := range r.unsure {
		live, err := r.store.LiveTarget(ctx, cluster)
		if err != nil {
			return false, err
		}
		if cached := r.store.Target(cluster); live != nil && (cached == nil || cached.Generation < live.Generation) {
			return false, nil
		}
		r.unsure.Delete(cluster)
	}
	return true, nil
}

func (r *policyReconciler) writeTarget(ctx context.Context, d *rollout.Decision) error {
	target := &v1alpha1.GitOpsTarget{ObjectMeta: metav1.ObjectMeta{Namespace: d.Cluster, Name: v1alpha1.TargetName}}
	if d.Target != nil {
		d.Target.DeepCopyInto(target)
	}
	if d.Write {
		d.Spec.DeepCopyInto(&target.Spec)
	}
	if target.Labels[backupLabel] == "" {
		metav1.SetMetaDataLabel(&target.ObjectMeta, backupLabel, backupWithAddOns)
	}

	var err error
	if d.Target == nil {
		err = r.client.Create(ctx, target)
	} else {
		err = r.client.Update(ctx, target)
	}
	if err != nil {
		return fmt.Errorf("writing the GitOpsTarget of cluster %s: %w", d.Cluster, err)
	}
	logger := log.FromContext(ctx).WithValues("cluster", d.Cluster, "policy", d.Spec.Policy.String())
	switch hold, admission := d.Spec.Hold, d.Spec.Admission; {
	case !d.Write:
	case d.Delivers():
		logger.Info("Gave the cluster its spec", "revision", d.Spec.Install.Revision, "permit", d.Spec.Install.Permit)
	case d.Edited:
		logger.Info("Undid an edit of the cluster's GitOpsTarget")
	case d.ChangesInstall():
		logger.Info("Changed the cluster's permit", "permit", d.Spec.Install.Permit)
	case hold != nil:
		logger.Info("Holding the cluster", "reason", hold.Reason, "message", hold.Message)
	case admission != nil:
		logger.Info("Recorded the cluster's progress", "result", admission.Result, "message", admission.Message)
	}
	return nil
}

// firstRealError returns the first real failure, else any lost race, else nil.
func firstRealError(errs []error) error {
	var race error
	for _, err := range errs {
		if isRetryable(err) {
			race = err
		} else if err != nil {
			return err
		}
	}
	return race
}
