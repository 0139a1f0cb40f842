package rollout

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// inWindow reports whether a cluster's maintenance window lets it be admitted. For a spec that the
// cluster already has, its agent's report says so.
func (p *pass) inWindow(c *cluster) bool {
	if !c.specPending() {
		return c.reportsReason(v1alpha1.ReasonWaitingForAdmission)
	}
	return p.windowOpens(c).IsZero()
}

// windowOpens returns when the window that a cluster waits for opens, or zero if it waits for none.
func (p *pass) windowOpens(c *cluster) time.Time {
	if c.wanted == nil || len(c.wanted.MaintenanceWindows) == 0 || !p.needsWindow(c) {
		return time.Time{}
	}
	schedule := p.cache.schedule(c.wanted)
	opens := schedule.At(p.Now).Opens
	if !opens.IsZero() {
		c.clock.reached(opens)
		return opens
	}
	// The answer changes when the window closes. One that never does is looked at again each day.
	const day = 24 * time.Hour
	c.clock.reached(p.Now.Add(schedule.Unchanged(p.Now, p.Now.Truncate(day).Add(day).Sub(p.Now))))
	return time.Time{}
}

// needsWindow reports whether the hub can tell that a cluster's change is one that waits for a
// window. If it cannot, the agent decides: it reports that it waits, and the slot is freed.
func (p *pass) needsWindow(c *cluster) bool {
	switch {
	case c.reportsReason(v1alpha1.ReasonWaitingForAdmission):
		return false
	case !c.specPending():
		return true
	case !c.wanted.Enforced() || c.spec.Install == nil || c.Target == nil || c.Target.Status.InstalledVersion == "":
		return false
	case c.reported() && c.upgradingOrDown():
		// The change may be the fix, and the agent does not make a cluster that is down wait.
		return false
	}
	current, wanted := c.spec.Install, c.wanted
	return !p.choices(c).upgrade(p.cache.rules(wanted)).IsZero() ||
		Upgrades(c.Wanted.Install) && !sameCatalog(&current.Operator, &wanted.Operator) ||
		!equality.Semantic.DeepEqual(current.Operator.Config, wanted.Operator.Config) ||
		len(ArgoCDRestarts(&current.Settings, &wanted.Settings)) > 0
}

// windowNote returns the end of a message that says when a window opens, or "" for the zero time.
func windowNote(opens time.Time) string {
	if opens.IsZero() {
		return ""
	}
	return "; the next maintenance window opens at " + opens.UTC().Format(time.RFC3339)
}
