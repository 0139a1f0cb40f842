package status

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// doubt returns a Ready condition with the first reason not to believe the cluster's report, or
// nil if there is none.
func (c Cluster) doubt() *metav1.Condition {
	report, revision := c.Report, c.Target.Spec.Install.Revision
	switch {
	case c.availability() != metav1.ConditionTrue:
		return offline()
	case !report.Applied || report.Agent == nil || report.Install == nil || c.workError() != "":
		return c.notApplied()
	case !report.Agent.Ready:
		return agentNotReady()
	case report.Install.Status.Revision != revision || report.Install.Status.ObservedGeneration != report.Install.Generation:
		return unknown(v1alpha1.ReasonStaleReport, "waiting for the agent to report on revision %s", revision)
	case !coherent(&report.Install.Status):
		return unknown(v1alpha1.ReasonInvalidReport,
			"the cluster's report is incomplete or contradicts itself: look at GitOpsInstall %s and the agent's log on the cluster", v1alpha1.InstallName)
	default:
		return nil
	}
}

// coherent reports whether a status has a verdict, and a Ready condition that agrees with it.
func coherent(status *v1alpha1.GitOpsInstallStatus) bool {
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	return status.Compliant != "" && status.ObservedGeneration > 0 && ready != nil &&
		(status.Compliant == v1alpha1.Compliant) == (ready.Status == metav1.ConditionTrue)
}

// workError says why addon-framework could not render or write the ManifestWork, if it could not.
func (c Cluster) workError() string {
	applied := meta.FindStatusCondition(c.AddOn.Status.Conditions, addonv1beta1.ManagedClusterAddOnManifestApplied)
	if applied == nil || applied.Reason != addonv1beta1.AddonManifestAppliedReasonWorkApplyFailed {
		return ""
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
		return unknown(v1alpha1.ReasonWorkNotApplied, "waiting for the cluster to apply the add-on's ManifestWork")
	}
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
