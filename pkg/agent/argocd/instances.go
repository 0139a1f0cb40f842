package argocd

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// snapshotsFor returns a snapshot, with nothing read yet, for the main instance, for each additional one, and for each
// item that is neither.
func snapshotsFor(settings *v1alpha1.Settings, items []types.NamespacedName) (all []*Snapshot) {
	for at, instance := range settings.Instances() {
		spec := v1alpha1.ArgoCDSpec{Name: instance.Name, Namespace: instance.Namespace, ApplicationSet: instance.ApplicationSet}
		all = append(all, &Snapshot{Spec: spec, Additional: at > 0, Item: slices.Contains(items, instance.Key())})
	}
	for _, item := range items {
		if !slices.ContainsFunc(all, func(s *Snapshot) bool { return s.key() == item }) {
			all = append(all, &Snapshot{Spec: v1alpha1.ArgoCDSpec{Name: item.Name, Namespace: item.Namespace}, Item: true})
		}
	}
	return all
}

// troubles is what the health check remembers of each instance that was unhealthy in its last decision. It is nil
// before the first decision.
type troubles map[types.NamespacedName]trouble

type trouble struct {
	// since is zero if the instance was unhealthy already when the agent started.
	since      time.Time
	unpullable []PullFailure
}

// decide calls [DecideHealth] for each instance, and returns what to remember for the next decision.
//
// The snapshots' UnhealthySince is when ArgoCDReady became false. An instance that went down later gets its own
// patience. An agent that has just started cannot tell which did, and gives none of them more time.
func (t troubles) decide(all []*Snapshot) (action.Result, troubles) {
	next := troubles{}
	var results []action.Result
	for _, s := range all {
		own := *s
		last, known := t[s.key()]
		if !known && t != nil {
			last.since = s.Now
		}
		if own.Unpullable = last.unpullable; !s.UnhealthySince.IsZero() && last.since.After(s.UnhealthySince) {
			own.UnhealthySince = last.since
		}
		decision := DecideHealth(&own)
		if decision.Findings[v1alpha1.ConditionArgoCDReady].Outcome != action.Met {
			next[s.key()] = trouble{last.since, decision.Unpullable}
		}
		results = append(results, decision.Result)
	}
	return Merge(v1alpha1.ConditionArgoCDReady, results), next
}

// Merge joins the results of several instances for one condition. Its finding has the reason of the worst, and the
// messages of all that are not met, or of all if every one is.
//
// If any instance waits for a permit, that is the reason, whatever the outcome. The hub gives a permit only if it sees
// WaitingForAdmission, and the change that waits may be the repair of an instance that is down.
func Merge(condition string, results []action.Result) (merged action.Result) {
	var findings []action.Finding
	for _, result := range results {
		merged.Actions, merged.Objects = append(merged.Actions, result.Actions...), append(merged.Objects, result.Objects...)
		merged.Recheck(result.RecheckAt)
		if finding, found := result.Findings[condition]; found {
			findings = append(findings, finding)
		}
	}
	if len(findings) == 0 {
		return merged
	}
	slices.SortStableFunc(findings, func(a, b action.Finding) int {
		return cmp.Or(cmp.Compare(b.Outcome, a.Outcome), cmp.Compare(precedence(b.Reason), precedence(a.Reason)))
	})
	sum := findings[0]
	var messages []string
	for _, finding := range findings {
		if finding.Reason == v1alpha1.ReasonWaitingForAdmission {
			sum.Reason = finding.Reason
		}
		if (finding.Outcome != action.Met || sum.Outcome == action.Met) && !slices.Contains(messages, finding.Message) {
			messages = append(messages, finding.Message)
		}
	}
	sum.Message = strings.Join(messages, "; ")
	merged.Report(condition, sum)
	return merged
}

// precedence orders the reasons of findings with the same outcome. The hub frees the cluster's slot if it sees a wait
// for a window or a freeze, so those must not hide a change in progress.
func precedence(reason string) int {
	switch {
	case reason == v1alpha1.ReasonWaitingForAdmission:
		return 1
	case v1alpha1.WaitsToBegin(reason), reason == v1alpha1.ReasonNoInstanceExpected:
		return -1
	}
	return 0
}
