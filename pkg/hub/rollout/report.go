package rollout

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// observed reports whether the target's status is about the spec that the cluster now holds.
func (c *cluster) observed() bool {
	t := c.Target
	return !c.departed && !c.Edited && t != nil && t.Status.ObservedGeneration == t.Generation &&
		t.Spec.AddOnUID == c.AddOnUID && sameRevision(t.Spec.Install, c.spec.Install)
}

// reports is like observed, and also means that the status is the cluster's own word.
func (c *cluster) reports() bool {
	return c.observed() && c.Online && c.Target.Status.Compliant != v1alpha1.ComplianceUnknown &&
		c.Target.Status.Revision == c.spec.Install.Revision
}

func (c *cluster) says(reason string) bool {
	return c.reports() && slices.ContainsFunc(c.Target.Status.Conditions, func(cond metav1.Condition) bool { return cond.Reason == reason })
}

// waits reports whether the agent has a change to make that it may not begin.
func (c *cluster) waits() bool {
	return (c.says(v1alpha1.ReasonWaitingForWindow) || c.says(v1alpha1.ReasonWaitingForAdmission)) && !c.passive()
}

// busy reports whether an operator that is installed, or its Argo CD, is upgrading or in trouble.
// Such a cluster is not merely waiting, whatever else it has to do.
func (c *cluster) busy() bool {
	status := &c.Target.Status
	return status.InstalledVersion != "" && slices.ContainsFunc(status.Conditions, func(cond metav1.Condition) bool {
		vital := cond.Type == v1alpha1.ConditionOperatorReady || cond.Type == v1alpha1.ConditionArgoCDReady
		return cond.Reason == v1alpha1.ReasonUpgrading || vital && cond.Status != metav1.ConditionTrue && !v1alpha1.WaitsToBegin(cond.Reason)
	})
}

// passive reports whether the cluster has evaluated a spec that lets it change nothing.
func (c *cluster) passive() bool {
	return c.reports() && !c.spec.Install.Enforced() || c.says(v1alpha1.ReasonWaitingForPromotion)
}

// well reports whether the cluster is, at this moment, all that can be asked of it.
func (c *cluster) well() bool {
	return c.passive() || c.reports() && c.Target.Status.HealthySince != nil && c.short().IsZero()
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

// stalled returns the agent's own Stalled condition, or nil. A hold of the hub's hides it.
func (c *cluster) stalled() *metav1.Condition {
	if hold := c.Target.Spec.Hold; !c.reports() || hold != nil && hold.NeedsPerson() {
		return nil
	}
	return meta.FindStatusCondition(c.Target.Status.Conditions, v1alpha1.ConditionStalled)
}
