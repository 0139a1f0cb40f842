package agent

import (
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// reportNotEnforced turns a result's actions into findings, for inform mode.
func reportNotEnforced(result *action.Result) {
	for condition, would := range describeActions(result) {
		finding := action.NewFinding(action.Failing, v1alpha1.ReasonNotEnforced, "enforce would %s", would)
		if worse := result.Findings[condition]; worse.Outcome >= action.Failing {
			worse.Message += "; " + finding.Message
			result.Findings[condition] = worse
		}
		result.Report(condition, finding)
	}
}

// reportNotPermitted turns a result's actions into findings that ask the hub for a permit. They replace the decision's
// own findings, which describe the actions as in progress.
func reportNotPermitted(result *action.Result) {
	for condition, would := range describeActions(result) {
		delete(result.Findings, condition)
		result.Report(condition, action.NewFinding(action.Progressing, v1alpha1.ReasonWaitingForAdmission, "the agent %s, and will then %s", window.WaitingForPermit, would))
	}
}

// describeActions returns, by condition, what a result's actions would do.
func describeActions(result *action.Result) map[string]string {
	would := map[string]string{}
	for _, act := range result.Actions {
		if !act.Bookkeeping {
			would[act.Condition] = strings.TrimPrefix(would[act.Condition]+"; "+act.What, "; ")
		}
	}
	return would
}
