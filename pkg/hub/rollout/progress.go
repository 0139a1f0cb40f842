package rollout

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// observed reports whether the target's status is about the spec that the cluster now holds.
func (c *cluster) observed() bool {
	t := c.Target
	return !c.departed && t != nil && t.Status.ObservedGeneration == t.Generation &&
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

// passive reports whether the cluster has evaluated a spec that lets it change nothing.
func (c *cluster) passive() bool {
	return c.reports() && !c.spec.Install.Enforced() || c.says(v1alpha1.ReasonWaitingForPromotion)
}

// well reports whether the cluster is, at this moment, all that can be asked of it.
func (c *cluster) well() bool {
	return c.passive() || c.reports() && c.Target.Status.HealthySince != nil && c.short().IsZero()
}

// involved reports whether the cluster's admission belongs to the rollout that is open. One that is
// unfinished always does, even if a stale read of the policy gave it an old number.
func (p *planner) involved(c *cluster) bool {
	return c.spec.Admission != nil && (c.spec.Admission.Result == "" || c.spec.Admission.Rollout > p.closed())
}

func (c *cluster) inProgress() bool { return c.spec.Admission != nil && c.spec.Admission.Result == "" }

func (p *planner) failed(c *cluster) bool {
	return p.involved(c) && c.spec.Admission.Result == v1alpha1.AdmissionFailed
}

// startClock puts a cluster in progress. The API keeps whole seconds, so it rounds up.
func (p *planner) startClock(c *cluster) {
	next := &v1alpha1.Admission{Rollout: p.number, Since: metav1.NewTime(p.Now.Add(time.Second - 1).Truncate(time.Second))}
	if c.spec.Admission != nil {
		next.Destination = c.spec.Admission.Destination
	}
	c.spec.Admission = next
	p.passed(c.spec.Admission.Since.Add(p.rules.Deadline()))
}

// judge brings the admission of an involved cluster up to date.
func (p *planner) judge(c *cluster) {
	if !p.involved(c) || !c.observed() {
		return
	}
	a := c.spec.Admission
	switch a.Result {
	case v1alpha1.AdmissionSucceeded:
		// Going offline is no relapse, but a canary has to be seen to be well.
		if !c.well() && (c.reports() || c.canary) {
			p.startClock(c)
			p.judge(c)
		}
	case v1alpha1.AdmissionFailed:
		if p.soaked(c) {
			p.finish(a, v1alpha1.AdmissionSucceeded, "", "")
		}
	default:
		p.judgeProgress(c, a)
	}
}

func (p *planner) judgeProgress(c *cluster, a *v1alpha1.Admission) {
	now := metav1.NewTime(p.Now.Truncate(time.Second))
	if stalled := c.stalled(); stalled != nil && !c.passive() {
		p.finish(a, v1alpha1.AdmissionFailed, stalled.Reason, stalled.Message)
		return
	}
	if c.says(v1alpha1.ReasonWaitingForWindow) && !c.passive() {
		// It keeps its slot, or the whole fleet would be admitted and begin as the window opens.
		if a.WaitingSince == nil {
			a.WaitingSince = &now
		}
		return
	}
	if a.WaitingSince != nil {
		a.Since, a.WaitingSince = metav1.NewTime(a.Since.Add(now.Sub(a.WaitingSince.Time))), nil
	}
	switch {
	case p.soaked(c):
		p.finish(a, v1alpha1.AdmissionSucceeded, "", "")
	case !c.well() && p.passed(a.Since.Add(p.rules.Deadline())):
		cause := trouble(c.Target)
		if short := c.short(); cause.Reason == v1alpha1.ReasonShortOfDestination && !short.IsZero() {
			cause = shortOf(c.Target, short.String())
		}
		p.finish(a, v1alpha1.AdmissionFailed, v1alpha1.ReasonProgressDeadlineExceeded,
			fmt.Sprintf("not Ready within %s (%s): %s", p.rules.Deadline(), cause.Reason, cause.Message))
	}
}

func (p *planner) finish(a *v1alpha1.Admission, result v1alpha1.AdmissionResult, reason, message string) {
	*a = v1alpha1.Admission{
		Rollout: p.number, Since: a.Since, Destination: a.Destination, Result: result, Reason: reason, Message: text.Clean(message, v1alpha1.MaxMessageLength),
	}
}

// soaked reports whether the cluster has been well for long enough.
func (p *planner) soaked(c *cluster) bool {
	switch {
	case c.passive():
		return true
	case !c.well() || c.says(v1alpha1.ReasonWaitingForWindow):
		return false
	}
	since := c.Target.Status.HealthySince.Time
	if admitted := c.spec.Admission.Since.Time; admitted.After(since) {
		since = admitted
	}
	return p.passed(since.Add(p.rules.SuccessTime()))
}

// stalled returns the agent's own Stalled condition, or nil. A hold of the hub's hides it.
func (c *cluster) stalled() *metav1.Condition {
	if hold := c.Target.Spec.Hold; !c.reports() || hold != nil && hold.NeedsPerson() {
		return nil
	}
	return meta.FindStatusCondition(c.Target.Status.Conditions, v1alpha1.ConditionStalled)
}

// shortOf is the trouble of a cluster that is Ready, but not at its destination.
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

// trouble returns the condition that best says why a target does not count.
func trouble(target *v1alpha1.GitOpsTarget) metav1.Condition {
	// One that is Ready can only be in the wrong place.
	if status := &target.Status; status.InstalledVersion != "" && (status.HealthySince != nil || status.Compliant == v1alpha1.Compliant) {
		if status.ChannelVersions == "" && allowsOffer(target) {
			return metav1.Condition{Reason: v1alpha1.ReasonShortOfDestination, Message: fmt.Sprintf(
				"it runs %s, which may be only a hop: it cannot list its channel, and is offered %s", status.InstalledVersion, status.OfferedVersion)}
		}
		return shortOf(target, status.DestinationVersion)
	}
	conditions := target.Status.Conditions
	ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
	if hold := target.Spec.Hold; ready != nil && (hold == nil || hold.Reason != ready.Reason) {
		return *ready
	}
	// A hold has taken the place of Ready. Of the agent's conditions, two may be false on a healthy cluster.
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
