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

// AddOn returns the status of the cluster's add-on, which must exist. It sets the conditions Available
// and Compliant, and leaves the others to their owners. With keepVerdict, it leaves a Compliant
// condition that is there as it is. The result shares memory with the add-on.
func AddOn(c Cluster, keepVerdict bool, now time.Time) addonv1beta1.ManagedClusterAddOnStatus {
	status := c.AddOn.Status
	status.Conditions = slices.Clone(status.Conditions)
	_, judged := c.ignoringRollout().judge()
	var ours []metav1.Condition
	mirror := func(from, to string) {
		if source := meta.FindStatusCondition(judged, from); source != nil {
			ours = append(ours, restate(*source, to, source.Status))
		}
	}
	// While the cluster is Unknown, OCM owns Available and reverts any other value at once.
	if Availability(c.ManagedCluster) != metav1.ConditionUnknown {
		mirror(v1alpha1.ConditionAgentAvailable, addonv1beta1.ManagedClusterAddOnConditionAvailable)
	}
	if !keepVerdict || meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionCompliant) == nil {
		mirror(v1alpha1.ConditionReady, v1alpha1.ConditionCompliant)
	}
	for _, condition := range stamp(ours, status.Conditions, c.AddOn.Generation, now) {
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	register(c, &status, now)
	return status
}

// Settling reports whether the cluster has yet to answer, or is working on a change. Most such
// states pass within seconds.
func (c Cluster) Settling() bool {
	c = c.ignoringRollout()
	if c.AwaitsAnswer() {
		return true
	}
	if !c.given() || c.Target.Spec.Hold != nil || c.distrust() != nil {
		return false
	}
	reason, _ := c.violation()
	return c.Report.Install.Status.Compliant == v1alpha1.Pending && reason == ""
}

// ignoringRollout returns the cluster as if it did not wait for its turn. The add-on tells of the spec
// that the cluster was given, so that an edit of a policy does not rewrite every add-on.
func (c Cluster) ignoringRollout() Cluster {
	if hold := c.Target.Spec.Hold; hold != nil && v1alpha1.WaitsForTurn(hold.Reason) && c.given() {
		target := *c.Target
		target.Spec.Hold = nil
		c.Target = &target
	}
	return c
}

// register adds to an add-on's status what OCM needs to know of it. addon-framework's controllers
// would take three more writes for each cluster to say the same.
//
// The framework makes no ManifestWork before RegistrationApplied, which waits for a spec to put in one.
func register(c Cluster, status *addonv1beta1.ManagedClusterAddOnStatus, now time.Time) {
	status.HealthCheck.Mode = addonv1beta1.HealthCheckModeCustomized
	status.SupportedConfigs = nil
	for _, config := range resolve.ConfigTypes {
		status.SupportedConfigs = append(status.SupportedConfigs, addonv1beta1.ConfigGroupResource{Group: config.Group, Resource: config.Resource})
	}
	setOnce := func(conditionType, reason, message string) {
		if c.given() && meta.FindStatusCondition(status.Conditions, conditionType) == nil {
			added := condition(conditionType, metav1.ConditionTrue, reason, "%s", message)
			added.LastTransitionTime = metav1.NewTime(now)
			status.Conditions = append(status.Conditions, added)
		}
	}
	setOnce(addonv1beta1.ManagedClusterAddOnRegistrationApplied, addonv1beta1.RegistrationAppliedNilRegistration, "the agent needs no hub credentials")
	// OCM does not count a hosted cluster's add-on as completed without this condition.
	if c.AddOn.Annotations[addonv1beta1.HostingClusterNameAnnotationKey] != "" {
		setOnce(addonv1beta1.ManagedClusterAddOnHostingManifestApplied, addonv1beta1.AddonManifestAppliedReasonManifestsApplied,
			"the hosting cluster needs nothing: the agent runs on this cluster's own workers")
	}
}
