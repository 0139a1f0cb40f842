package rollout

import (
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/applicationcheck"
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

func (c *cluster) applicationsVerdict() applicationcheck.Verdict {
	if c.onlyReports() {
		return applicationcheck.Verdict{}
	}
	return applicationcheck.Judge(c.applications, c.Target.Status.Applications)
}
