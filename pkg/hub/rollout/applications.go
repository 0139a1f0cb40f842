package rollout

import (
	"fmt"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// The check of a cluster's Applications lasts from its admission until it has succeeded. It does not go on after that,
// or any later mishap of one Application among a fleet's thousands would halt a rollout that takes a week.

// startApplicationCheck asks a cluster that is being admitted to note which Applications are healthy. One that has not
// succeeded since an earlier admission keeps that check, or any edit would excuse what the change before it broke.
func (p *pass) startApplicationCheck(c *cluster) {
	if gate := p.rules.Applications; gate != nil && c.applications == nil && c.wanted.Enforced() {
		c.applications = &v1alpha1.ApplicationCheck{ApplicationGate: *gate, Since: c.clock.stamp()}
	}
}

// updateApplicationCheck gives a cluster's check the policy's present limit, or ends it.
func (p *pass) updateApplicationCheck(c *cluster) {
	switch a := c.spec.Admission; {
	case c.applications == nil || !p.exists:
	case p.rules == nil || p.rules.Applications == nil || a == nil || a.Result == v1alpha1.AdmissionSucceeded && c.spec.Install.Enforced():
		c.applications = nil
	default:
		c.applications = &v1alpha1.ApplicationCheck{ApplicationGate: *p.rules.Applications, Since: c.applications.Since}
	}
}

// applicationsVerdict is the result of a check.
type applicationsVerdict struct {
	// problem is empty if the check is met.
	problem string
	// broken means that waiting is unlikely to help.
	broken bool
}

// judgeApplications compares a cluster's report with a check, either of which may be nil.
func judgeApplications(check *v1alpha1.ApplicationCheck, report *v1alpha1.ApplicationReport) applicationsVerdict {
	switch {
	case check == nil:
		return applicationsVerdict{}
	case report == nil || !report.Since.Equal(&check.Since):
		return applicationsVerdict{problem: "the agent has not reported on its Applications"}
	}
	count := int(report.Broken) + int(report.Progressing)
	if count <= int(check.MaxBroken) {
		return applicationsVerdict{}
	}
	return applicationsVerdict{broken: report.Broken > check.MaxBroken, problem: fmt.Sprintf(
		"%d of the Applications that were healthy before the change are not now (%s), and rollout.applications.maxBroken allows %d",
		count, text.ListOf(report.Names, count), check.MaxBroken)}
}

// FailedApplications says which Applications a cluster has failed its rollout for, and still has broken, or returns "".
func FailedApplications(spec *v1alpha1.GitOpsTargetSpec, report *v1alpha1.ApplicationReport) string {
	if spec.Admission == nil || spec.Admission.Result != v1alpha1.AdmissionFailed || !spec.Install.Enforced() {
		return ""
	}
	return judgeApplications(spec.Install.Applications, report).problem
}

func (c *cluster) applicationsVerdict() applicationsVerdict {
	if c.onlyReports() {
		return applicationsVerdict{}
	}
	return judgeApplications(c.applications, c.Target.Status.Applications)
}
