package status

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hubnotice"
)

// Retention is how long a target outlives its add-on, since clusters flicker out of Placements.
const Retention = time.Hour

// Cluster is what the hub knows about one cluster.
type Cluster struct {
	// Target is never nil.
	Target *v1alpha1.GitOpsTarget
	// AddOn is nil if there is none, or if it is being deleted.
	AddOn *addonv1beta1.ManagedClusterAddOn
	// ManagedCluster is nil if there is none.
	ManagedCluster *clusterv1.ManagedCluster
	// Report is what the cluster last said.
	Report feedback.Report
	// DeliveryError says why the ManifestWork of its GitOpsInstall could not be written, if it could not.
	DeliveryError string
}

// Target returns the status of the cluster's GitOpsTarget.
func Target(c Cluster, now time.Time) v1alpha1.GitOpsTargetStatus {
	old := c.Target.Status
	status := v1alpha1.GitOpsTargetStatus{
		ObservedGeneration: c.Target.Generation,
		InstalledVersion:   old.InstalledVersion,
		OfferedVersion:     old.OfferedVersion,
		UpgradeStatus:      old.UpgradeStatus,
		Revision:           old.Revision,
		Agent:              old.Agent,
		FeedbackPolled:     old.FeedbackPolled,
	}
	if install := c.Report.Install; install != nil {
		status.FeedbackPolled = install.Polled
	}
	if install := c.Report.Install; install != nil && install.Status.ObservedGeneration > 0 {
		status.InstalledVersion = install.Status.InstalledVersion
		status.OfferedVersion = install.Status.OfferedVersion
		status.UpgradeStatus = install.Status.UpgradeStatus
		status.Revision = install.Status.Revision
		status.Agent = install.Status.Agent
		status.Applications = install.Status.Applications
	}
	compliant, conditions := c.judge()
	status.Compliant = compliant
	c.recordHealth(&status, now)
	if status.HealthySince == nil {
		status.Converging = c.converging(now)
	}
	status.Conditions = stamp(conditions, old.Conditions, c.Target.Generation, now)
	return status
}

// converging keeps the clock of a cluster that is not healthy. Only a new revision starts it: a
// cluster that relapses or goes offline is not on its way to anything.
func (c Cluster) converging(now time.Time) *v1alpha1.Convergence {
	if c.AddOn == nil || !c.given() {
		return nil
	}
	old, revision := c.Target.Status, c.Target.Spec.Install.Revision
	switch {
	case old.Converging != nil && old.Converging.Revision == revision:
		return old.Converging
	case old.Converging == nil && old.Revision == revision:
		return nil
	}
	return &v1alpha1.Convergence{Revision: revision, Since: metav1.NewTime(now)}
}

// Converged returns how long a cluster took to become Ready on its revision, if it did so between
// two statuses.
func Converged(before, after *v1alpha1.GitOpsTargetStatus) (time.Duration, bool) {
	if before.Converging == nil || after.HealthySince == nil || after.Revision != before.Converging.Revision {
		return 0, false
	}
	return after.HealthySince.Sub(before.Converging.Since.Time), true
}

// Expiry returns when a target with this status is to be deleted, if ever.
func Expiry(status *v1alpha1.GitOpsTargetStatus) (time.Time, bool) {
	orphaned := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionOrphaned)
	if orphaned == nil {
		return time.Time{}, false
	}
	return orphaned.LastTransitionTime.Add(Retention), true
}

func (c Cluster) judge() (v1alpha1.Compliance, []metav1.Condition) {
	if c.AddOn == nil {
		ready := unknown(v1alpha1.ReasonAddOnRemoved,
			"the cluster no longer has the add-on; nothing was uninstalled, and this record is deleted after %.0f minutes", Retention.Minutes())
		return v1alpha1.ComplianceUnknown, []metav1.Condition{*ready, restate(*ready, v1alpha1.ConditionOrphaned, metav1.ConditionTrue)}
	}

	delivered := c.delivered()
	conditions := []metav1.Condition{delivered, c.agentAvailable()}
	hold := c.Target.Spec.Hold
	var compliant v1alpha1.Compliance
	if !c.given() {
		compliant = v1alpha1.Pending
		conditions = append(conditions, restate(delivered, v1alpha1.ConditionReady, metav1.ConditionFalse))
	} else if untrusted := c.distrust(); untrusted != nil {
		// The agent's conditions are left out, so that none of them stays green.
		compliant = v1alpha1.ComplianceUnknown
		conditions = append(conditions, *untrusted)
	} else {
		compliant = c.Report.Install.Status.Compliant
		conditions = append(conditions, c.Report.Install.Status.Conditions...)
		if hold != nil {
			// The report is about a spec that the policy no longer asks for.
			replace(&conditions, restate(delivered, v1alpha1.ConditionReady, metav1.ConditionFalse))
			if compliant == v1alpha1.Compliant {
				compliant = v1alpha1.Pending
			}
		}
		if reason, message := c.violation(); reason != "" {
			compliant = v1alpha1.NonCompliant
			replace(&conditions, condition(v1alpha1.ConditionReady, metav1.ConditionFalse, reason, "%s", message))
		}
	}
	if hold != nil && hold.NeedsPerson() {
		replace(&conditions, restate(delivered, v1alpha1.ConditionStalled, metav1.ConditionTrue))
	}
	return compliant, conditions
}

// violation needs a report that can be trusted.
func (c Cluster) violation() (reason, message string) {
	return hubnotice.Of(&c.Target.Spec).Violation(c.Target.Spec.Install, &c.Report.Install.Status)
}

// healthy reports whether the cluster can be trusted to be Ready on the spec that it was given. A
// hop counts only if that spec keeps the cluster there. Even then it is never promoted.
func (c Cluster) healthy() bool {
	return c.AddOn != nil && c.given() && c.distrust() == nil && c.Report.Install.Status.Compliant == v1alpha1.Compliant &&
		(!c.Report.Install.Status.PassingThrough || !rollout.Upgrades(c.Target.Spec.Install))
}

// replace is meta.SetStatusCondition without its reading of the clock.
func replace(conditions *[]metav1.Condition, c metav1.Condition) {
	meta.RemoveStatusCondition(conditions, c.Type)
	*conditions = append(*conditions, c)
}

// given reports whether there is a spec for the cluster's present add-on.
func (c Cluster) given() bool {
	return c.Target.Spec.Install != nil && c.Target.Spec.AddOnUID == c.AddOn.UID
}

func (c Cluster) delivered() metav1.Condition {
	const t = v1alpha1.ConditionDelivered
	switch spec := c.Target.Spec; {
	case spec.Hold != nil:
		return condition(t, metav1.ConditionFalse, spec.Hold.Reason, "%s", spec.Hold.Message)
	case !c.given():
		return condition(t, metav1.ConditionFalse, v1alpha1.ReasonWaitingForOCM, "waiting for OCM to attach a GitOpsPolicy to the add-on")
	default:
		return condition(t, metav1.ConditionTrue, v1alpha1.ReasonDelivered, "the cluster was given the present spec of GitOpsPolicy %s", spec.Policy)
	}
}

func (c Cluster) agentAvailable() metav1.Condition {
	const t = v1alpha1.ConditionAgentAvailable
	switch {
	case Availability(c.ManagedCluster) != metav1.ConditionTrue:
		return restate(*offline(), t, metav1.ConditionUnknown)
	case !c.given():
		return restate(c.delivered(), t, metav1.ConditionFalse)
	case c.Report.Agent == nil:
		return restate(*c.notApplied(), t, metav1.ConditionUnknown)
	case !c.Report.Agent.Ready:
		return restate(*agentNotReady(), t, metav1.ConditionFalse)
	default:
		return condition(t, metav1.ConditionTrue, v1alpha1.ReasonAgentReady, "the agent is running")
	}
}

// Availability is what OCM says of a cluster, which may be nil.
func Availability(cluster *clusterv1.ManagedCluster) metav1.ConditionStatus {
	if cluster != nil {
		if available := meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable); available != nil {
			return available.Status
		}
	}
	return metav1.ConditionUnknown
}
