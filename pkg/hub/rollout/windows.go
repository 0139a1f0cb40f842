package rollout

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// schedule returns a spec's maintenance windows.
func (p *planner) schedule(spec *v1alpha1.GitOpsInstallSpec) window.Schedule {
	if len(spec.MaintenanceWindows) == 0 {
		return nil
	}
	key := fmt.Sprint(spec.MaintenanceWindows)
	schedule, known := p.schedules[key]
	if !known {
		schedule, _ = window.Parse(spec.MaintenanceWindows) // The resolver has checked them.
		p.schedules[key] = schedule
	}
	return schedule
}

// inWindow reports whether a cluster's window lets it be admitted. If not, it asks for a recheck
// when the window opens. For a spec that the cluster already holds, its agent says when that is.
func (p *planner) inWindow(c *cluster) bool {
	if !c.pending() {
		return c.says(v1alpha1.ReasonWaitingForAdmission)
	}
	opens := p.opens(c)
	if opens.IsZero() || p.passed(opens) {
		return true
	}
	if p.out.NextWindow.IsZero() || opens.Before(p.out.NextWindow) {
		p.out.NextWindow = opens
	}
	return false
}

// opens returns when the window that a cluster waits for opens, or zero if it waits for none.
func (p *planner) opens(c *cluster) time.Time {
	if c.wanted == nil || len(c.wanted.MaintenanceWindows) == 0 || !p.needsWindow(c) {
		return time.Time{}
	}
	return p.schedule(c.wanted).At(p.Now).Opens
}

// needsWindow reports whether the hub can tell that a cluster's change is one that waits for a
// window. If it cannot, the agent has the last word: it reports that it waits, and the slot is freed.
func (p *planner) needsWindow(c *cluster) bool {
	switch {
	case c.says(v1alpha1.ReasonWaitingForAdmission):
		return false
	case !c.pending():
		return true
	case !c.wanted.Enforced() || c.spec.Install == nil || c.Target == nil || c.Target.Status.InstalledVersion == "":
		return false
	case c.reports() && c.busy():
		// The change may be the fix, and the agent does not make a cluster that is down wait.
		return false
	}
	held, wanted := c.spec.Install, c.wanted
	return !p.choices(c).Under(wanted).IsZero() ||
		Upgrades(c.Wanted.Install) && !sameCatalog(&held.Operator, &wanted.Operator) ||
		!equality.Semantic.DeepEqual(held.Operator.Config, wanted.Operator.Config) ||
		!equality.Semantic.DeepEqual(held.NodePlacement, wanted.NodePlacement) ||
		held.ArgoCD.ApplicationSet != wanted.ArgoCD.ApplicationSet
}

// windowNote says when the first window opens that any of the clusters waits for, or returns "".
func (p *planner) windowNote(clusters []*cluster) string {
	var first time.Time
	for _, c := range filter(clusters, p.due) {
		if opens := p.opens(c); !opens.IsZero() && (first.IsZero() || opens.Before(first)) {
			first = opens
		}
	}
	if first.IsZero() {
		return ""
	}
	return "; the next maintenance window opens at " + first.UTC().Format(time.RFC3339)
}
