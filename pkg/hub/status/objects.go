package status

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Overruled returns the condition, if any, that tells a policy that its own sync policy is not the
// effective one.
func Overruled(policy *v1alpha1.GitOpsPolicy, effective v1alpha1.SyncPolicy, now time.Time) []metav1.Condition {
	own := policy.Spec.Objects.SyncPolicy
	if own == "" || own == effective {
		return nil
	}
	overruled := condition(v1alpha1.ConditionSyncPolicyOverruled, metav1.ConditionTrue, v1alpha1.ReasonPolicyOverrideDisabled,
		"spec.objects.syncPolicy is %s, but the clusters get %s: remove the field, or have the hub's admin set the chart's objects.enablePolicyOverride",
		own, effective)
	return stamp([]metav1.Condition{overruled}, policy.Status.Conditions, policy.Generation, now)
}
