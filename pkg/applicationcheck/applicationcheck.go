// Package applicationcheck decides whether a change has broken more of a cluster's Applications than its rollout allows.
package applicationcheck

import (
	"fmt"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// Verdict is the result of a check.
type Verdict struct {
	// Problem is empty if the check is met.
	Problem string
	// Broken means that waiting is unlikely to help.
	Broken bool
}

// Judge compares a cluster's report with a check, either of which may be nil.
func Judge(check *v1alpha1.ApplicationCheck, report *v1alpha1.ApplicationReport) Verdict {
	switch {
	case check == nil:
		return Verdict{}
	case report == nil || !report.Since.Equal(&check.Since):
		return Verdict{Problem: "the agent has not reported on its Applications"}
	}
	count := int(report.Broken) + int(report.Progressing)
	if count <= int(check.MaxBroken) {
		return Verdict{}
	}
	return Verdict{Broken: report.Broken > check.MaxBroken, Problem: fmt.Sprintf(
		"%d of the Applications that were healthy before the change are not now (%s), and rollout.applications.maxBroken allows %d",
		count, text.ListOf(report.Names, count), check.MaxBroken)}
}
