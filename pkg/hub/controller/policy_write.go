package controller

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

const (
	// writeSlice is how long one pass begins writes for.
	writeSlice = 500 * time.Millisecond
	// writeWait is how long it then waits for them. One that takes longer goes on without the pass.
	writeWait    = time.Second
	writeTimeout = 30 * time.Second
	// readBackInterval is the time between attempts to read a target whose write has failed.
	readBackInterval = time.Second

	// This label makes ACM's backup restore a target at failover, with its add-on. Without it the target
	// comes back to a standby hub early, and is deleted there for having no add-on.
	backupLabel      = "cluster.open-cluster-management.io/backup"
	backupWithAddOns = "cluster-activation"
)

// writeSome writes targets for one slice of time. The end of each write brings another pass. It returns when
// one is needed apart from that, or zero.
func (r *policyReconciler) writeSome(ctx context.Context, s *policyState) time.Duration {
	slice, cancel := context.WithTimeout(ctx, writeSlice)
	defer cancel()
	now := time.Now()
	again := until(s.writes.nextRetry(now), immediately)
	var begun []*targetWrite
	var writes sync.WaitGroup
	for write := range s.writes.ready(now) {
		slots := r.writeSlots
		if write.kind == withdrawalWrite {
			slots = s.writes.withdrawalSlots
		}
		if slots.Acquire(slice, 1) != nil {
			again = immediately
			break
		}
		begun = append(begun, write)
		writes.Go(func() {
			defer slots.Release(1)
			r.changes.noteWrite(s.ref, writeResult{cluster: write.Cluster, kind: write.kind, failed: !r.writeTarget(ctx, s.ref, write)})
		})
	}
	if len(begun) == 0 {
		return again
	}
	for _, write := range begun {
		s.writes.begin(write)
	}
	done := make(chan struct{})
	go func() {
		writes.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(writeWait):
	}
	return again
}

// writeTarget reports whether it made a write. It returns only once the overlay has the target as the
// attempt left it, or the context has ended.
func (r *policyReconciler) writeTarget(ctx context.Context, ref v1alpha1.PolicyReference, write *targetWrite) bool {
	// A cluster that has moved belongs to its new policy. If it moves after this check, both policies write on
	// top of the same resourceVersion, and only one succeeds.
	if addOn := r.hub.store.AddOn(write.Cluster); addOn == nil || addOn.UID != write.AddOnUID || resolve.PolicyOf(addOn) != ref {
		return false
	}
	target := write.object()
	err := r.send(ctx, write, target)
	if err == nil {
		r.hub.targets.put(target)
		write.log(ctx)
		return true
	}
	if !isRetryable(err) && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Could not write the cluster's GitOpsTarget", "cluster", write.Cluster)
	}
	// After a conflict the cache is behind, and a request that timed out may have been carried out all the same.
	r.readBack(ctx, write.Cluster)
	return false
}

func (r *policyReconciler) send(ctx context.Context, write *targetWrite, target *v1alpha1.GitOpsTarget) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	switch {
	case write.Target == nil:
		return r.client.Create(ctx, target)
	case write.kind == withdrawalWrite:
		// The store's client has its own rate limit, which no other write uses up.
		return r.hub.store.UpdateTarget(ctx, target)
	default:
		return r.client.Update(ctx, target)
	}
}

// readBack reads a target from the API server into the overlay, and tries until it can.
func (r *policyReconciler) readBack(ctx context.Context, cluster string) {
	// The only error is that the context has ended.
	_ = wait.PollUntilContextCancel(ctx, readBackInterval, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		target, err := r.hub.store.LiveTarget(ctx, cluster)
		if target != nil {
			r.hub.targets.put(target)
		}
		return err == nil, nil
	})
}

// object returns the target to send. It has no status, which the API server would ignore.
func (w *targetWrite) object() *v1alpha1.GitOpsTarget {
	target := &v1alpha1.GitOpsTarget{ObjectMeta: metav1.ObjectMeta{Namespace: w.Cluster, Name: v1alpha1.TargetName}}
	if w.Target != nil {
		w.Target.ObjectMeta.DeepCopyInto(&target.ObjectMeta)
		clearManagedFields(&target.ObjectMeta)
	}
	if w.Write {
		w.Spec.DeepCopyInto(&target.Spec)
	} else {
		w.Target.Spec.DeepCopyInto(&target.Spec)
	}
	if changes := w.history.Next(w.Target, &target.Spec, time.Now()); changes != "" {
		metav1.SetMetaDataAnnotation(&target.ObjectMeta, v1alpha1.HistoryAnnotation, changes)
	}
	if target.Labels[backupLabel] == "" {
		metav1.SetMetaDataLabel(&target.ObjectMeta, backupLabel, backupWithAddOns)
	}
	return target
}

func (w *targetWrite) log(ctx context.Context) {
	logger := log.FromContext(ctx).WithValues("cluster", w.Cluster, "policy", w.Spec.Policy.String())
	switch hold, admission := w.Spec.Hold, w.Spec.Admission; {
	case !w.Write:
	case w.Delivers():
		logger.Info("Gave the cluster its spec", "revision", w.Spec.Install.Revision, "permit", w.Spec.Install.Permit)
	case w.Edited:
		logger.Info("Undid an edit of the cluster's GitOpsTarget")
	case w.ChangesInstall():
		logger.Info("Changed the cluster's permit", "permit", w.Spec.Install.Permit)
	case hold != nil:
		logger.Info("Holding the cluster", "reason", hold.Reason, "message", hold.Message)
	case admission != nil:
		logger.Info("Recorded the cluster's progress", "result", admission.Result, "message", admission.Message)
	}
}
