package status

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// AddOn returns the conditions of the cluster's add-on, which must exist, given the status that
// Target returned. It sets Available and Compliant, and leaves the others to their owners.
func AddOn(c Cluster, target *v1alpha1.GitOpsTargetStatus, now time.Time) []metav1.Condition {
	var ours []metav1.Condition
	mirror := func(from, to string) {
		if source := meta.FindStatusCondition(target.Conditions, from); source != nil {
			ours = append(ours, restate(*source, to, source.Status))
		}
	}
	// While the cluster is Unknown, OCM owns Available and reverts any other value at once.
	if c.availability() != metav1.ConditionUnknown {
		mirror(v1alpha1.ConditionAgentAvailable, addonv1beta1.ManagedClusterAddOnConditionAvailable)
	}
	mirror(v1alpha1.ConditionReady, v1alpha1.ConditionCompliant)

	conditions := slices.Clone(c.AddOn.Status.Conditions)
	for _, condition := range stamp(ours, conditions, c.AddOn.Generation, now) {
		meta.SetStatusCondition(&conditions, condition)
	}
	return conditions
}
