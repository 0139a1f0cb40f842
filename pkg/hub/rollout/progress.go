package rollout

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// involved reports whether the cluster's admission belongs to the rollout that is open. One that is
// unfinished always does, even if a stale read of the policy gave it an old number.
func (p *planner) involved(c *cluster) bool {
	return c.spec.Admission != nil && (c.spec.Admission.Result == "" || c.spec.Admission.Rollout > p.closed())
}

func (c *cluster) inProgress() bool { return c.spec.Admission != nil && c.spec.Admission.Result == "" }

func (p *planner) failed(c *cluster) bool {
	return p.involved(c) && c.spec.Admission.Result == v1alpha1.AdmissionFailed
}

// clock returns the time for an admission. The API keeps whole seconds, so it rounds up.
func (p *planner) clock() metav1.Time {
	return metav1.NewTime(p.Now.Add(time.Second - 1).Truncate(time.Second))
}

// startClock puts a cluster in progress.
func (p *planner) startClock(c *cluster) *v1alpha1.Admission {
	next := &v1alpha1.Admission{Rollout: p.number, Since: p.clock()}
	if c.spec.Admission != nil {
		next.Destination = c.spec.Admission.Destination
	}
	c.spec.Admission = next
	p.passed(next.Since.Add(p.rules.Deadline()))
	return next
}

// resume starts the clock of a cluster that was waiting. The wait does not count against its deadline.
func (p *planner) resume(a *v1alpha1.Admission) {
	if a.WaitingSince != nil {
		a.Since, a.WaitingSince = metav1.NewTime(a.Since.Add(p.clock().Sub(a.WaitingSince.Time))), nil
	}
	p.passed(a.Since.Add(p.rules.Deadline()))
}

// judge brings the admission of an involved cluster up to date.
func (p *planner) judge(c *cluster) {
	if !p.involved(c) || !c.observed() {
		return
	}
	a := c.spec.Admission
	switch a.Result {
	case v1alpha1.AdmissionSucceeded:
		p.judgeSuccess(c, a)
	case v1alpha1.AdmissionFailed:
		if p.soaked(c) {
			p.succeed(c)
		}
	default:
		p.judgeProgress(c, a)
	}
}

// judgeSuccess watches for a relapse. A gap in reports is none, but a canary has to be seen again in time.
func (p *planner) judgeSuccess(c *cluster, a *v1alpha1.Admission) {
	switch healthySince := c.Target.Status.HealthySince; {
	case !c.reports():
		if c.canary && p.passed(c.unseenSince().Add(p.rules.Deadline())) {
			p.timeOut(c)
		}
	case c.passive() || c.waits() && !c.busy():
	case !c.well() || a.ReadySince != nil && healthySince.After(a.ReadySince.Time):
		p.relapse(c, a)
		p.judgeProgress(c, c.spec.Admission)
	}
}

// relapse puts a cluster that had succeeded in progress again. Its deadline goes on from where it
// stood, and it has to stay Ready for twice as long as it has just done. So a cluster that keeps going
// up and down never succeeds, and fails in the end.
func (p *planner) relapse(c *cluster, a *v1alpha1.Admission) {
	if a.ReadySince == nil {
		p.startClock(c)
		return
	}
	ready := p.clock().Sub(a.ReadySince.Time)
	a.Since = metav1.NewTime(a.Since.Add(min(ready, p.clock().Sub(a.Since.Time))))
	a.MinSuccessTime = &metav1.Duration{Duration: min(2*ready, p.rules.Deadline())}
	a.Result, a.ReadySince = "", nil
}

func (p *planner) judgeProgress(c *cluster, a *v1alpha1.Admission) {
	if stalled := c.stalled(); stalled != nil && !c.passive() {
		p.fail(c, stalled.Reason, stalled.Message)
		return
	}
	if p.idle(c) || a.WaitingSince != nil && !c.reports() {
		// It gives up its slot, and has to be admitted again before it can go on.
		p.withdraw(c)
		a.WaitingSince = cmp.Or(a.WaitingSince, new(p.clock()))
		return
	}
	p.resume(a)
	since := a.Since.Time
	if c.Target.Status.LastHealthySince != nil {
		// It was Ready when it was last seen, and its soak may be longer than the deadline.
		since = c.unseenSince()
	}
	switch {
	case p.soaked(c):
		p.succeed(c)
	case (!c.well() || c.waits()) && p.passed(since.Add(p.rules.Deadline())):
		p.timeOut(c)
	}
}

// idle reports whether a cluster can do nothing until it is admitted again.
func (p *planner) idle(c *cluster) bool {
	// A report that asks for a permit may be older than the permit.
	return c.waits() && !c.busy() && (!c.permitted(p.Now) || !c.says(v1alpha1.ReasonWaitingForAdmission))
}

func (p *planner) timeOut(c *cluster) {
	cause := trouble(c.Target)
	if short := c.short(); cause.Reason == v1alpha1.ReasonShortOfDestination && !short.IsZero() {
		cause = shortOf(c.Target, short.String())
	}
	p.fail(c, v1alpha1.ReasonProgressDeadlineExceeded, fmt.Sprintf("not Ready within %s (%s): %s", p.rules.Deadline(), cause.Reason, cause.Message))
}

func (p *planner) fail(c *cluster, reason, message string) {
	a := p.finish(c, v1alpha1.AdmissionFailed)
	a.Reason, a.Message = reason, text.Clean(message, v1alpha1.MaxMessageLength)
	// A cluster that is offline, is healthy, or has not been let begin says nothing against its destination.
	if a.Destination != "" && c.reports() && c.Target.Status.HealthySince == nil && !c.waits() {
		a.FailedVersion = &v1alpha1.TrackVersion{Track: c.spec.Install.Operator.Track(), Version: a.Destination}
	}
}

func (p *planner) succeed(c *cluster) {
	a, status := p.finish(c, v1alpha1.AdmissionSucceeded), &c.Target.Status
	if !c.passive() {
		a.ReadySince = status.HealthySince
	}
	if a.FailedVersion != nil && a.FailedVersion.Version == status.InstalledVersion && status.HealthySince != nil {
		a.FailedVersion = nil
	}
}

func (p *planner) finish(c *cluster, result v1alpha1.AdmissionResult) *v1alpha1.Admission {
	a := c.spec.Admission
	a.Rollout, a.Result, a.Reason, a.Message, a.Retry, a.WaitingSince, a.ReadySince = p.number, result, "", "", false, nil, nil
	return a
}

// soaked reports whether the cluster has been well for long enough.
func (p *planner) soaked(c *cluster) bool {
	switch {
	case c.passive():
		return true
	case !c.well() || c.waits():
		return false
	}
	since := c.Target.Status.HealthySince.Time
	if admitted := c.spec.Admission.Since.Time; admitted.After(since) {
		since = admitted
	}
	return p.passed(since.Add(successTime(c.spec.Admission, p.rules.SuccessTime())))
}

// successTime returns how long a cluster has to stay Ready: the usual time, or more after a relapse.
func successTime(a *v1alpha1.Admission, usual time.Duration) time.Duration {
	if a == nil || a.MinSuccessTime == nil {
		return usual
	}
	return max(usual, a.MinSuccessTime.Duration)
}
