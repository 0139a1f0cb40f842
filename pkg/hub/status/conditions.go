// Package status turns what the hub knows into the status of a GitOpsTarget, of its
// ManagedClusterAddOn and of a GitOpsPolicy. The same input gives the same status at any time, so
// a fleet at rest causes no write.
package status

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

func condition(conditionType string, status metav1.ConditionStatus, reason, format string, args ...any) metav1.Condition {
	return metav1.Condition{
		Type:    conditionType,
		Status:  status,
		Reason:  reason,
		Message: text.Clean(fmt.Sprintf(format, args...), v1alpha1.MaxMessageLength),
	}
}

// restate gives the cause of one condition as that of another.
func restate(cause metav1.Condition, conditionType string, status metav1.ConditionStatus) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: cause.Reason, Message: cause.Message}
}

// stamp sets the generation and the transition time of conditions that replace the previous ones.
func stamp(conditions, previous []metav1.Condition, generation int64, now time.Time) []metav1.Condition {
	for i := range conditions {
		c := &conditions[i]
		c.ObservedGeneration = generation
		c.LastTransitionTime = metav1.NewTime(now)
		if old := meta.FindStatusCondition(previous, c.Type); old != nil && old.Status == c.Status {
			c.LastTransitionTime = old.LastTransitionTime
		}
	}
	return conditions
}
