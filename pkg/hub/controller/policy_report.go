package controller

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
)

// statusInterval is the least time between two writes of the status of a policy's generation.
const statusInterval = time.Second

// policyReporter remembers the last writes of a policy.
type policyReporter struct {
	statusWritten time.Time
	// replacedVersion is the resourceVersion that they replaced. Another write on top of it would conflict.
	replacedVersion string
}

// report writes the rollout's record and the status on a policy, where they have changed. If it is too
// soon to write the status again, it returns how long to wait.
func (r *policyReconciler) report(ctx context.Context, s *policyState, policy *v1alpha1.GitOpsPolicy, outcome rollout.Outcome) (time.Duration, error) {
	cachedVersion := policy.ResourceVersion
	if cachedVersion == s.reporter.replacedVersion {
		// The event of the last write brings another pass.
		return 0, nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	defer func() {
		if policy.ResourceVersion != cachedVersion {
			s.reporter.replacedVersion = cachedVersion
		}
	}()
	// The record comes first, so that a halt that anyone can see is also in any backup.
	if err := r.writeRecord(ctx, policy, outcome.Record); err != nil {
		return 0, err
	}
	return r.writeStatus(ctx, s, policy, outcome)
}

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

func (r *policyReconciler) writeStatus(ctx context.Context, s *policyState, policy *v1alpha1.GitOpsPolicy, outcome rollout.Outcome) (time.Duration, error) {
	if policy.Status.ObservedGeneration != policy.Generation && len(s.members.unresolved) > 0 && s.writes.hasWithdrawals() {
		// A new leader would take the status to mean that nothing is left to withdraw, and resolve all clusters first.
		return 0, nil
	}
	now := time.Now()
	next := s.summary.Status(policy, outcome, now)
	next.Conditions = append(next.Conditions, status.Overruled(policy, r.manager.Rules.SyncPolicy(policy.Spec.Objects.SyncPolicy), now)...)
	if equality.Semantic.DeepEqual(next, policy.Status) {
		return 0, nil
	}
	if wait := s.reporter.statusWritten.Add(statusInterval).Sub(now); wait > 0 && policy.Status.ObservedGeneration == policy.Generation {
		return wait, nil
	}
	next.DeepCopyInto(&policy.Status)
	if err := r.client.Status().Update(ctx, policy); err != nil {
		return 0, fmt.Errorf("writing the status of GitOpsPolicy %s: %w", s.ref, err)
	}
	s.reporter.statusWritten = now
	return 0, nil
}
