package status

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// distrust returns a Ready condition with the first reason not to believe the cluster's report, or
// nil if there is none.
func (c Cluster) distrust() *metav1.Condition {
	report, spec := c.Report, &c.Target.Spec
	switch {
	case Availability(c.ManagedCluster) != metav1.ConditionTrue:
		return offline()
	case !report.Applied || report.Agent == nil || report.Install == nil || c.workFailed():
		return c.notApplied()
	case !report.Agent.Ready:
		return agentNotReady()
	case report.Install.Malformed:
		return invalidReport()
	case report.Install.Status.ObservedGeneration > 0 && report.Install.Status.Agent.Image != text.Clean(spec.AgentImage, v1alpha1.MaxMessageLength):
		return unknown(v1alpha1.ReasonAgentNotUpdated,
			"waiting for the agent of image %s to take over: if this lasts, look at the pods of Deployment gitops-policy-agent on the cluster", spec.AgentImage)
	case report.Install.Status.Revision != spec.Install.Revision || report.Install.Status.ObservedGeneration != report.Install.Generation:
		return unknown(v1alpha1.ReasonStaleReport, "waiting for the agent to report on revision %s", spec.Install.Revision)
	case !coherent(&report.Install.Status):
		return invalidReport()
	default:
		return nil
	}
}

// AwaitsAnswer reports whether nothing is known to be wrong, and the cluster has yet to report on
// what it was given.
func (c Cluster) AwaitsAnswer() bool {
	if hold := c.Target.Spec.Hold; c.AddOn == nil || !c.given() || c.workFailed() || hold != nil && hold.NeedsPerson() {
		return false
	}
	cause := c.distrust()
	return cause != nil &&
		slices.Contains([]string{v1alpha1.ReasonWorkNotApplied, v1alpha1.ReasonAgentNotUpdated, v1alpha1.ReasonStaleReport}, cause.Reason)
}

// coherent reports whether a status has a verdict, and a Ready condition that agrees with it.
func coherent(status *v1alpha1.GitOpsInstallStatus) bool {
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	return status.Compliant != "" && status.ObservedGeneration > 0 && ready != nil &&
		(status.Compliant == v1alpha1.Compliant) == (ready.Status == metav1.ConditionTrue)
}

func (c Cluster) workFailed() bool { return c.workError() != "" || c.Report.ApplyError != "" }

// workError says why the hub could not render or write one of the ManifestWorks, if it could not.
func (c Cluster) workError() string {
	applied := meta.FindStatusCondition(c.AddOn.Status.Conditions, addonv1beta1.ManagedClusterAddOnManifestApplied)
	if c.DeliveryError != "" || applied == nil || applied.Reason != addonv1beta1.AddonManifestAppliedReasonWorkApplyFailed {
		return c.DeliveryError
	}
	return applied.Message
}

func (c Cluster) notApplied() *metav1.Condition {
	switch {
	case c.workError() != "":
		return unknown(v1alpha1.ReasonWorkNotApplied, "the hub could not write the add-on's ManifestWork: %s", c.workError())
	case c.Report.ApplyError != "":
		return unknown(v1alpha1.ReasonWorkNotApplied, "the cluster could not apply %s", c.Report.ApplyError)
	default:
		return unknown(v1alpha1.ReasonWorkNotApplied, "waiting for the cluster to apply the add-on's ManifestWorks")
	}
}

func invalidReport() *metav1.Condition {
	return unknown(v1alpha1.ReasonInvalidReport,
		"the cluster's report is incomplete or contradicts itself: look at GitOpsInstall %s and the agent's log on the cluster", v1alpha1.InstallName)
}

func offline() *metav1.Condition {
	return unknown(v1alpha1.ReasonClusterOffline, "the ManagedCluster is not Available, so its last report may be out of date")
}

func agentNotReady() *metav1.Condition {
	return unknown(v1alpha1.ReasonAgentNotReady,
		"the agent has no ready replica: if this lasts, look at Deployment gitops-policy-agent on the cluster")
}

func unknown(reason, format string, args ...any) *metav1.Condition {
	ready := condition(v1alpha1.ConditionReady, metav1.ConditionUnknown, reason, format, args...)
	return &ready
}
