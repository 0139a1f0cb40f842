package plan

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/fielddiff"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// planText writes a plan for people. Unless it is wide, long lists of clusters and of batches are cut.
type planText struct {
	w    io.Writer
	wide bool
}

// shownBatches is how many batches are listed one by one.
const shownBatches = 5

func writePlan(w io.Writer, report *Report, wide bool) {
	t := planText{w, wide}
	if len(report.Policies) == 0 {
		t.line(0, "No policy changes.")
	}
	for i := range report.Policies {
		if i > 0 {
			output.Printf(w, "\n")
		}
		t.policy(&report.Policies[i])
	}
	t.notes(report.Notes, "Notes on the whole plan")
}

func (t planText) policy(p *Policy) {
	t.line(0, "GitOpsPolicy %s: %s, %s", p.PolicyReference, strings.ToLower(string(p.Action)), countClusters(p.Clusters))
	for _, difference := range p.Differences {
		t.heading(t.clusters(difference.Clusters))
		t.changes(difference.Changes)
	}
	if len(p.RolloutChanges) > 0 {
		t.heading("Settings that apply at once")
		t.changes(p.RolloutChanges)
	}
	t.order(p.Order)
	t.effects(p.Effects, "Effects", false)
	t.effects(p.Effects, "Reported by the agents under inform", true)
	if len(p.Errors) > 0 {
		t.heading("Errors")
	}
	for _, failure := range p.Errors {
		t.line(1, "%s: %s", failure.Reason, failure.Message)
		if len(failure.Clusters) > 0 {
			t.line(2, "%s", t.clusters(failure.Clusters))
		}
	}
	t.notes(p.Notes, "Notes")
}

// effects writes either the steps that the agents reported, which have verbs of their own, or the rest.
func (t planText) effects(all []Effect, title string, reported bool) {
	effects := slices.DeleteFunc(slices.Clone(all), func(e Effect) bool { return (e.Verb == Enforce) != reported })
	if len(effects) > 0 {
		t.heading(title)
	}
	for _, effect := range effects {
		modal, what := "may", effect.Detail
		if effect.Certain {
			modal = "would"
		}
		if !reported {
			what = strings.ToLower(string(effect.Verb)) + " " + what
		}
		t.line(1, "%s %s", modal, what)
		t.line(2, "%s", t.clusters(effect.Clusters))
	}
}

func (t planText) changes(changes []fielddiff.Change) {
	for _, change := range changes {
		switch {
		case change.From == nil:
			t.line(1, "+ %s: %s", change.Path, change.To)
		case change.To == nil:
			t.line(1, "- %s: %s", change.Path, change.From)
		default:
			t.line(1, "~ %s: %s -> %s", change.Path, change.From, change.To)
		}
	}
}

func (t planText) order(steps []Step) {
	if len(steps) > 0 {
		t.heading("Order, if every cluster succeeds")
	}
	var batch int
	var later []string
	for i, step := range steps {
		name := strings.ToLower(string(step.Stage))
		switch step.Stage {
		case AtOnce:
			name = "at once"
		case Batch:
			batch++
			name = fmt.Sprintf("batch %d", batch)
		case SignOff:
			t.line(1, "stage %s waits for a sign-off", step.RolloutStage)
			continue
		}
		if step.RolloutStage != "" {
			name += " (stage " + step.RolloutStage + ")"
		}
		if step.Stage == Batch && batch > shownBatches && !t.wide {
			if later = append(later, step.Clusters...); i+1 == len(steps) || steps[i+1].Stage != Batch || steps[i+1].RolloutStage != step.RolloutStage {
				t.line(1, "up to %s, %s", name, t.clusters(later))
				later = nil
			}
			continue
		}
		t.line(1, "%s, %s", name, t.clusters(step.Clusters))
		if step.Reason != "" {
			t.line(2, "%s", step.Reason)
		}
	}
}

func (t planText) notes(notes []string, title string) {
	if len(notes) > 0 {
		t.heading(title)
	}
	for _, note := range notes {
		t.line(1, "%s", note)
	}
}

func (t planText) clusters(names []string) string {
	if t.wide {
		return countClusters(len(names)) + ": " + strings.Join(names, ", ")
	}
	return countClusters(len(names)) + ": " + text.List(names)
}

func countClusters(n int) string {
	if n == 1 {
		return "1 cluster"
	}
	return fmt.Sprintf("%d clusters", n)
}

func (t planText) heading(title string) {
	output.Printf(t.w, "\n")
	t.line(0, "%s", title)
}

func (t planText) line(depth int, format string, args ...any) {
	line, limit := fmt.Sprintf(format, args...), output.MaxLine
	if t.wide {
		limit = max(limit, len(line))
	}
	output.Printf(t.w, "%s%s\n", strings.Repeat("  ", depth), text.Clean(line, limit))
}
