package attachment

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// FollowedPolicy returns the policy that a target's cluster follows. It is zero if the cluster has
// lost the add-on, or if the add-on does not name exactly one policy. The target's spec.policy then
// only remembers the policy that the cluster used to follow.
func FollowedPolicy(target *v1alpha1.GitOpsTarget) v1alpha1.PolicyReference {
	hold := target.Spec.Hold
	if Orphaned(target) || hold != nil && (hold.Reason == v1alpha1.ReasonNoPolicy || hold.Reason == v1alpha1.ReasonMultiplePolicies) {
		return v1alpha1.PolicyReference{}
	}
	return target.Spec.Policy
}

// Orphaned reports whether a target's cluster has lost the add-on.
func Orphaned(target *v1alpha1.GitOpsTarget) bool {
	return meta.IsStatusConditionTrue(target.Status.Conditions, v1alpha1.ConditionOrphaned)
}

// Ref returns the reference to a policy.
func Ref(policy *v1alpha1.GitOpsPolicy) v1alpha1.PolicyReference {
	return v1alpha1.PolicyReference{Namespace: policy.Namespace, Name: policy.Name}
}
