package rollout

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/applicationcheck"
)

// shortOf describes a cluster that is Ready, but not at its destination.
func shortOf(target *v1alpha1.GitOpsTarget, destination string) metav1.Condition {
	installed := target.Status.InstalledVersion
	if destination == "" || destination == installed {
		destination = "a destination in its channel"
	}
	message := fmt.Sprintf("it runs %s, and has yet to reach %s", installed, destination)
	for _, conditionType := range []string{v1alpha1.ConditionCatalogReady, v1alpha1.ConditionOperatorUpToDate} {
		if cause := meta.FindStatusCondition(target.Status.Conditions, conditionType); cause != nil && cause.Status != metav1.ConditionTrue {
			return metav1.Condition{Reason: v1alpha1.ReasonShortOfDestination, Message: message + ": " + cause.Message}
		}
	}
	return metav1.Condition{Reason: v1alpha1.ReasonShortOfDestination, Message: message + "; check that its catalog still has that version"}
}

// causeOf returns the condition that best says why a target's cluster is not healthy.
func (c *cache) causeOf(target *v1alpha1.GitOpsTarget) metav1.Condition {
	if given := target.Spec.Install; given != nil && given.Enforced() && target.Status.HealthySince != nil {
		if problem := applicationcheck.Judge(given.Applications, target.Status.Applications).Problem; problem != "" {
			return metav1.Condition{Reason: v1alpha1.ReasonApplicationsBroken, Message: problem}
		}
	}
	// If the cluster is Ready, the cause can only be that it runs the wrong version.
	if status := &target.Status; status.InstalledVersion != "" && (status.HealthySince != nil || status.Compliant == v1alpha1.Compliant) {
		if status.ChannelVersions == "" && c.allowsOffer(target) {
			return metav1.Condition{Reason: v1alpha1.ReasonShortOfDestination, Message: fmt.Sprintf(
				"it runs %s, which may be only a hop: it cannot list its channel, and is offered %s", status.InstalledVersion, status.OfferedVersion)}
		}
		return shortOf(target, status.DestinationVersion)
	}
	conditions := target.Status.Conditions
	ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
	if hold := target.Spec.Hold; ready != nil && ready.Reason != v1alpha1.ReasonBelowMinVersion && (hold == nil || hold.Reason != ready.Reason) {
		return *ready
	}
	// A hold, or minVersion, has taken the place of Ready. Of the agent's conditions, two may be false on a healthy cluster.
	advisory := []string{v1alpha1.ConditionReady, v1alpha1.ConditionOperatorUpToDate, v1alpha1.ConditionCatalogReady}
	for _, conditionType := range v1alpha1.InstallConditions {
		if meta.IsStatusConditionFalse(conditions, conditionType) && !slices.Contains(advisory, conditionType) {
			return *meta.FindStatusCondition(conditions, conditionType)
		}
	}
	if ready != nil {
		return *ready
	}
	return metav1.Condition{Reason: v1alpha1.ReasonStaleReport, Message: "the cluster has not reported"}
}
