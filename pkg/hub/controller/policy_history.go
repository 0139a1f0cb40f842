package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/history"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

// writeHistory brings a policy's GitOpsRollouts up to date, and repeats each of their events as an Event on the policy.
func (r *policyReconciler) writeHistory(ctx context.Context, s *policyState, policy *resolve.Policy, outcome rollout.Outcome) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	writes, expired := history.Update(s.records(r.hub.Rollouts(s.ref)), &history.Rollout{
		Policy: policy.Object, Status: outcome.Status, Approvals: policy.Approvals, AgentImage: r.manager.AgentImage, Now: time.Now(),
	})
	for _, write := range writes {
		record := write.Record
		delete(s.written, record.Name)
		var err error
		if record.ResourceVersion == "" {
			err = r.client.Create(ctx, record)
		} else {
			err = r.client.Update(ctx, record)
		}
		if err != nil {
			return fmt.Errorf("writing GitOpsRollout %s/%s: %w", record.Namespace, record.Name, err)
		}
		s.written[record.Name] = record
		for _, event := range write.Events {
			eventType := corev1.EventTypeNormal
			if event.Reason == v1alpha1.ReasonRolloutHalted {
				eventType = corev1.EventTypeWarning
			}
			r.events.Eventf(policy.Object, record, eventType, event.Reason, "RollOut", "%s", event.Message)
		}
	}
	for _, record := range expired {
		delete(s.written, record.Name)
		if err := r.client.Delete(ctx, record); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting GitOpsRollout %s/%s, which is beyond historyLimit: %w", record.Namespace, record.Name, err)
		}
	}
	return nil
}

// records lays the GitOpsRollouts that the loop has written over those in the cache, until that shows them.
func (s *policyState) records(cached []*v1alpha1.GitOpsRollout) []*v1alpha1.GitOpsRollout {
	for name, written := range s.written {
		switch i := slices.IndexFunc(cached, func(record *v1alpha1.GitOpsRollout) bool { return record.Name == name }); {
		case i < 0:
			cached = append(cached, written)
		case reached(cached[i].ResourceVersion, written.ResourceVersion):
			delete(s.written, name)
		default:
			cached[i] = written
		}
	}
	history.Sort(cached)
	return cached
}
