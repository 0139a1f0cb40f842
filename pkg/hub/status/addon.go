package status

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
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

// Register adds to an add-on's status what OCM needs to know of it. addon-framework's controllers
// would take three more writes for each cluster to say the same.
//
// The framework makes no ManifestWork before RegistrationApplied, which waits for a spec to put in one.
func Register(c Cluster, status *addonv1beta1.ManagedClusterAddOnStatus, now time.Time) {
	status.HealthCheck.Mode = addonv1beta1.HealthCheckModeCustomized
	status.SupportedConfigs = nil
	for _, config := range resolve.ConfigTypes {
		status.SupportedConfigs = append(status.SupportedConfigs, addonv1beta1.ConfigGroupResource{Group: config.Group, Resource: config.Resource})
	}
	if c.given() && meta.FindStatusCondition(status.Conditions, addonv1beta1.ManagedClusterAddOnRegistrationApplied) == nil {
		registered := condition(addonv1beta1.ManagedClusterAddOnRegistrationApplied, metav1.ConditionTrue,
			addonv1beta1.RegistrationAppliedNilRegistration, "the agent needs no hub credentials")
		registered.LastTransitionTime = metav1.NewTime(now)
		status.Conditions = append(status.Conditions, registered)
	}
}
