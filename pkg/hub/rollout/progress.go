package rollout

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// inOpenRollout reports whether the cluster's admission belongs to the rollout that is open. One that is
// unfinished always does, even if a stale read of the policy gave it an old number.
func (p *pass) inOpenRollout(c *cluster) bool {
	return c.spec.Admission != nil && (c.spec.Admission.Result == "" || c.spec.Admission.Rollout > p.completedNumber())
}

func (c *cluster) inProgress() bool { return c.spec.Admission != nil && c.spec.Admission.Result == "" }

func (p *pass) failed(c *cluster) bool {
	return p.inOpenRollout(c) && c.spec.Admission.Result == v1alpha1.AdmissionFailed
}

// feedbackAge returns how old the reports in a target, which may be nil, may be.
func (p *pass) feedbackAge(target *v1alpha1.GitOpsTarget) time.Duration {
	return feedback.Age(target, p.hubFeedbackAge)
}

// deadlinePassed reports whether the progress deadline has passed since a time, and a report from then would have arrived.
func (p *pass) deadlinePassed(c *cluster, since time.Time) bool {
	return c.clock.reached(since.Add(p.rules.Deadline()).Add(p.feedbackAge(c.Target)))
}

// soakEnded reports whether a cluster's reports cover its minSuccessTime, counted from a time.
func (p *pass) soakEnded(c *cluster, since time.Time) bool {
	return c.clock.reached(since.Add(successTime(c.spec.Admission, p.rules.SuccessTime())).Add(p.feedbackAge(c.Target)))
}

// startAdmission puts a cluster in progress.
func (p *pass) startAdmission(c *cluster) *v1alpha1.Admission {
	next := &v1alpha1.Admission{Rollout: p.number, Since: c.clock.stamp()}
	if c.spec.Admission != nil {
		next.Destination = c.spec.Admission.Destination
	}
	c.spec.Admission = next
	p.deadlinePassed(c, next.Since.Time)
	return next
}

// resume restarts the deadline of a cluster that was waiting, from where it stood.
func (p *pass) resume(c *cluster) {
	a := c.spec.Admission
	if a.WaitingSince != nil {
		a.Since, a.WaitingSince = metav1.NewTime(a.Since.Add(c.clock.stamp().Sub(a.WaitingSince.Time))), nil
	}
	p.deadlinePassed(c, a.Since.Time)
}

// judge brings the admission of a cluster in the open rollout up to date. It waits for a status about the present
// target. That comes even if the cluster never answers: it then says Unknown.
func (p *pass) judge(c *cluster) {
	if !p.inOpenRollout(c) || !c.statusCurrent() {
		return
	}
	a := c.spec.Admission
	if a.Agent != nil {
		p.judgeAgent(c, a)
	}
	switch a.Result {
	case v1alpha1.AdmissionSucceeded:
		p.judgeSuccess(c, a)
	case v1alpha1.AdmissionFailed:
		if p.soaked(c) && c.applicationsVerdict().Problem == "" {
			p.succeed(c)
		}
	default:
		p.judgeProgress(c, a)
	}
}

// judgeSuccess watches for a relapse. A gap in reports is not one, but a canary has to be seen again before the deadline.
func (p *pass) judgeSuccess(c *cluster, a *v1alpha1.Admission) {
	switch healthySince := c.Target.Status.HealthySince; {
	case !c.reported():
		if c.canary && p.deadlinePassed(c, c.unseenSince()) {
			p.timeOut(c)
		}
	case c.onlyReports() || c.waitsToBegin() && !c.upgradingOrDown():
	case !p.healthy(c) || a.ReadySince != nil && healthySince.After(a.ReadySince.Time):
		p.relapse(c, a)
		p.judgeProgress(c, a)
	}
}

// relapse puts a cluster that had succeeded in progress again. Its deadline goes on from where it
// stood, and it has to stay Ready for twice as long as it has just done. So a cluster that keeps going
// up and down never succeeds, and fails in the end.
func (p *pass) relapse(c *cluster, a *v1alpha1.Admission) {
	now := c.clock.stamp()
	if a.ReadySince == nil {
		*a = v1alpha1.Admission{Rollout: p.number, Run: a.Run, SignOff: a.SignOff, Since: now, Destination: a.Destination, Agent: a.Agent}
		return
	}
	ready := now.Sub(a.ReadySince.Time)
	a.Since = metav1.NewTime(a.Since.Add(min(ready, now.Sub(a.Since.Time))))
	a.MinSuccessTime = &metav1.Duration{Duration: min(2*ready, p.rules.Deadline())}
	a.Result, a.ReadySince = "", nil
}

func (p *pass) judgeProgress(c *cluster, a *v1alpha1.Admission) {
	if stalled := c.stalled(); stalled != nil && !c.onlyReports() {
		p.fail(c, stalled.Reason, stalled.Message)
		return
	}
	if c.awaitsAdmission() || a.WaitingSince != nil && !c.reported() {
		// It gives up its slot, once any new agent has proved to work, and has to be admitted again before it can go on.
		withdraw(c)
		if p.agentSoaked(c) {
			a.WaitingSince = cmp.Or(a.WaitingSince, new(c.clock.stamp()))
		}
		return
	}
	p.resume(c)
	since := a.Since.Time
	if c.Target.Status.LastHealthySince != nil && (a.Agent == nil || a.Agent.RunningSince != nil) {
		// It was Ready when it was last seen, and its soak may be longer than the deadline.
		since = c.unseenSince()
	}
	soaked, applications := p.soaked(c), c.applicationsVerdict()
	switch {
	case soaked && applications.Problem == "":
		p.succeed(c)
	case soaked && applications.Broken:
		p.fail(c, v1alpha1.ReasonApplicationsBroken, applications.Problem)
	case (soaked || !p.healthy(c) || c.waitsToBegin()) && p.deadlinePassed(c, since):
		p.timeOut(c)
	}
}

// awaitsAdmission reports whether a cluster can do nothing until it is admitted again.
func (c *cluster) awaitsAdmission() bool {
	// A report that asks for a permit may be older than the permit.
	return c.waitsToBegin() && !c.upgradingOrDown() && (!c.permitted() || !c.reportsReason(v1alpha1.ReasonWaitingForAdmission))
}

func (p *pass) timeOut(c *cluster) {
	cause := p.cache.causeOf(c.Target)
	if destination := p.unreachedDestination(c); cause.Reason == v1alpha1.ReasonShortOfDestination && !destination.IsZero() {
		cause = shortOf(c.Target, destination.String())
	}
	p.fail(c, v1alpha1.ReasonProgressDeadlineExceeded, fmt.Sprintf("not Ready within %s (%s): %s", p.rules.Deadline(), cause.Reason, cause.Message))
}

func (p *pass) fail(c *cluster, reason, message string) {
	a, status := p.setResult(c, v1alpha1.AdmissionFailed), &c.Target.Status
	a.Reason, a.Message = reason, text.Clean(message, v1alpha1.MaxMessageLength)
	// The version is not to blame if the cluster is offline, is healthy, or was not permitted to begin. With a new
	// agent, it is to blame only if that agent has upgraded the cluster to it.
	agentToBlame := agentOnly(a) || a.Agent != nil && status.InstalledVersion != a.Destination
	unwell := status.HealthySince == nil || c.applicationsVerdict().Broken
	if a.Destination != "" && c.reported() && unwell && !c.waitsToBegin() && !agentToBlame {
		a.FailedVersion = &v1alpha1.TrackVersion{Track: c.spec.Install.Operator.Track(), Version: a.Destination}
	}
}

func (p *pass) succeed(c *cluster) {
	a, status := p.setResult(c, v1alpha1.AdmissionSucceeded), &c.Target.Status
	if !c.onlyReports() {
		a.ReadySince = status.HealthySince
		if a.Agent != nil && a.ReadySince.Before(a.Agent.RunningSince) {
			a.ReadySince = a.Agent.RunningSince
		}
	}
	if a.FailedVersion != nil && a.FailedVersion.Version == status.InstalledVersion && status.HealthySince != nil {
		a.FailedVersion = nil
	}
}

func (p *pass) setResult(c *cluster, result v1alpha1.AdmissionResult) *v1alpha1.Admission {
	a := c.spec.Admission
	a.Rollout, a.Result, a.Reason, a.Message, a.Retry, a.WaitingSince, a.ReadySince = p.number, result, "", "", false, nil, nil
	return a
}

// soaked reports whether an admitted cluster has been healthy for long enough.
func (p *pass) soaked(c *cluster) bool {
	switch {
	case !p.healthy(c) || c.waitsToBegin() || !p.agentSoaked(c):
		return false
	case c.onlyReports():
		return true
	}
	return p.soakEnded(c, later(c.Target.Status.HealthySince.Time, c.spec.Admission.Since.Time))
}

// successTime returns how long a cluster has to stay Ready: the usual time, or more after a relapse.
func successTime(a *v1alpha1.Admission, usual time.Duration) time.Duration {
	if a == nil || a.MinSuccessTime == nil {
		return usual
	}
	return max(usual, a.MinSuccessTime.Duration)
}
