package rollout

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// statusCurrent reports whether the target's status is about the spec and the agent that the cluster now has.
func (c *cluster) statusCurrent() bool {
	t := c.Target
	return !c.departed && !c.Edited && t != nil && t.Status.ObservedGeneration == t.Generation &&
		t.Spec.AddOnUID == c.AddOnUID && sameRevision(t.Spec.Install, c.spec.Install) && t.Spec.AgentImage == c.spec.AgentImage
}

// reported is like statusCurrent, and also means that the status comes from a report that the hub trusts.
func (c *cluster) reported() bool {
	return c.statusCurrent() && c.Online && c.Target.Status.Compliant != v1alpha1.ComplianceUnknown &&
		c.Target.Status.Revision == c.spec.Install.Revision && c.Target.Status.Agent.Image == c.spec.AgentImage
}

func (c *cluster) reportsReason(reason string) bool {
	return c.reported() && slices.ContainsFunc(c.Target.Status.Conditions, func(cond metav1.Condition) bool { return cond.Reason == reason })
}

// waitsToBegin reports whether the agent has a change to make that it may not begin.
func (c *cluster) waitsToBegin() bool {
	return c.reported() && !c.onlyReports() &&
		slices.ContainsFunc(c.Target.Status.Conditions, func(cond metav1.Condition) bool { return v1alpha1.WaitsToBegin(cond.Reason) })
}

// upgradingOrDown reports whether an operator that is installed, or its Argo CD, is upgrading or in trouble.
// Such a cluster is not merely waiting, whatever else it has to do.
func (c *cluster) upgradingOrDown() bool {
	status := &c.Target.Status
	return status.InstalledVersion != "" && slices.ContainsFunc(status.Conditions, func(cond metav1.Condition) bool {
		vital := cond.Type == v1alpha1.ConditionOperatorReady || cond.Type == v1alpha1.ConditionArgoCDReady
		return cond.Reason == v1alpha1.ReasonUpgrading || vital && cond.Status != metav1.ConditionTrue && !v1alpha1.WaitsToBegin(cond.Reason)
	})
}

// onlyReports reports whether the cluster has evaluated a spec that lets it change nothing.
func (c *cluster) onlyReports() bool {
	return c.reported() && !c.spec.Install.Enforced() || c.reportsReason(v1alpha1.ReasonWaitingForPromotion)
}

// healthy reports whether the cluster is now Ready at its destination, or only has to report and has done so.
func (p *pass) healthy(c *cluster) bool {
	return c.onlyReports() || c.reported() && c.Target.Status.HealthySince != nil && p.unreachedDestination(c).IsZero()
}

// unseenSince returns the start of the present gap in a cluster's reports, or its admission if that is later.
func (c *cluster) unseenSince() time.Time {
	since := c.spec.Admission.Since.Time
	ready := meta.FindStatusCondition(c.Target.Status.Conditions, v1alpha1.ConditionReady)
	if ready != nil && ready.Status == metav1.ConditionUnknown && ready.LastTransitionTime.After(since) {
		return ready.LastTransitionTime.Time
	}
	return since
}

// stalled returns the agent's own Stalled condition, or nil. A hold that needs a person replaces that condition.
func (c *cluster) stalled() *metav1.Condition {
	if hold := c.Target.Spec.Hold; !c.reported() || hold != nil && hold.NeedsPerson() {
		return nil
	}
	return meta.FindStatusCondition(c.Target.Status.Conditions, v1alpha1.ConditionStalled)
}
