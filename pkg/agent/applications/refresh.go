package applications

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Argo CD keeps rendered manifests in Redis for a day, and Redis may outlive an upgrade. An Application that the new
// release cannot render would stay Synced until then. So after an upgrade the agent asks for a hard refresh of each.

const (
	// maxRefreshes is how many refreshes may wait at a time, so that they do not crowd out the syncs.
	maxRefreshes = 20
	// abandonedAfter is how long before a check Argo CD must last have looked at an Application.
	abandonedAfter = 24 * time.Hour
)

// refreshes tells which Applications of a baseline have been rendered by the installed version.
type refreshes struct {
	baseline  *v1alpha1.ApplicationBaseline
	installed string
}

// due reports whether the agent has yet to ask for a refresh of an Application.
func (r refreshes) due(app *foreign.Application) bool {
	refresh := r.baseline.Refresh
	return r.needed(app) && (refresh.Version != r.installed || nameOf(app) > refresh.Through)
}

// waiting reports whether Argo CD has yet to make a refresh that was asked for.
func (r refreshes) waiting(app *foreign.Application) bool { return r.needed(app) && app.HardRefresh }

// needed leaves out an Application that no controller of this cluster looks at, since none would answer.
func (r refreshes) needed(app *foreign.Application) bool {
	upgraded := r.installed != r.baseline.Version || r.baseline.Refresh.Version != ""
	return upgraded && app.ReconciledAt.After(r.baseline.Since.Add(-abandonedAfter))
}

// Refresh returns the next hard refreshes to ask for, and the baseline to store once they have been. Call it only while
// Argo CD runs the installed version. The Applications are sorted.
func Refresh(baseline *v1alpha1.ApplicationBaseline, installed string, apps []*foreign.Application) ([]action.Action, *v1alpha1.ApplicationBaseline) {
	r, room := refreshes{baseline, installed}, maxRefreshes
	var due []*foreign.Application
	for _, app := range counted(baseline, apps) {
		if r.due(app) {
			due = append(due, app)
		} else if r.waiting(app) {
			room--
		}
	}
	// Each batch costs a write of the status, so wait until there is room for several.
	if len(due) == 0 || room < maxRefreshes/2 {
		return nil, baseline
	}
	var actions []action.Action
	next := baseline.DeepCopy()
	for _, app := range due[:min(room, len(due))] {
		after := app.DeepCopy()
		metav1.SetMetaDataAnnotation(&after.ObjectMeta, foreign.RefreshAnnotation, foreign.HardRefresh)
		act := action.Patch(app, after, "have Argo CD render Application %s again", nameOf(app))
		act.Unconditional = true
		actions, next.Refresh = append(actions, act), v1alpha1.ApplicationRefresh{Version: installed, Through: nameOf(app)}
	}
	return actions, next
}
