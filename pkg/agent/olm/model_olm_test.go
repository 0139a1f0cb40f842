package olm_test

import (
	"reflect"
	"slices"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
)

// olmState is what the model of OLM keeps outside the API server.
type olmState struct {
	form planForm
	// queued means that the namespace is due to be resolved, and writes are what is left of the last time.
	queued bool
	writes []func()
	// indexBehind means that the package server has yet to look at the catalogs.
	indexBehind bool
	// changes are what each plan really holds.
	changes map[string][]change
	// flaky is the chance that a plan fails, a resolution fails or a plan is made twice.
	flaky int
	// slow is the chance that a resolution's writes are still to come after time has passed.
	slow int
}

func same[T any](a, b *T) bool { return reflect.DeepEqual(a, b) }

// controllers each make at most one step, and report whether there was anything to do.
var controllers = []func(*world) bool{
	(*world).syncNamespace, (*world).syncPlanConditions, (*world).runPlans, (*world).runCSVs, (*world).collectGarbage, (*world).refreshIndex,
}

func (w *world) syncNamespace() bool {
	if len(w.olm.writes) > 0 {
		next := w.olm.writes[0]
		w.olm.writes = w.olm.writes[1:]
		next()
		return true
	}
	if !w.olm.queued {
		return false
	}
	w.olm.queued = false
	if len(w.groups) != 1 {
		return true
	}
	updated, waiting := false, true
	for _, sub := range w.subs {
		status := *sub.Status.DeepCopy()
		if status.CurrentCSV != "" {
			status.State = ops.SubscriptionStateUpgradePending
			if named(w.csvs, status.CurrentCSV) != nil {
				status.State, status.InstalledCSV = ops.SubscriptionStateAtLatest, status.CurrentCSV
			}
		}
		if status.State != sub.Status.State {
			updated = w.setStatus(sub.Name, status)
		}
		waiting = waiting && status.InstallPlanRef != nil && status.State == ops.SubscriptionStateUpgradePending
	}
	if !updated && !waiting {
		w.resolve()
	}
	return true
}

// syncPlanConditions tells a Subscription how its plan is doing. The reset after a plan is deleted
// is lost unless it changes the conditions too.
func (w *world) syncPlanConditions() bool {
	for _, sub := range w.subs {
		if sub.Status.InstallPlanRef == nil {
			continue
		}
		status := *sub.Status.DeepCopy()
		var want ops.SubscriptionConditionType
		switch p := named(w.plans, planOf(&status)); {
		case p == nil && status.State == ops.SubscriptionStateUpgradePending:
			status.InstallPlanRef, status.CurrentCSV, status.State = nil, "", ops.SubscriptionStateNone
			if status.GetCondition(ops.SubscriptionInstallPlanMissing).Status == corev1.ConditionTrue {
				want = ops.SubscriptionInstallPlanMissing
			}
		case p == nil:
			want = ops.SubscriptionInstallPlanMissing
		case p.Status.Phase == ops.InstallPlanPhaseFailed:
			want = ops.SubscriptionInstallPlanFailed
		case p.Status.Phase != ops.InstallPlanPhaseComplete:
			want = ops.SubscriptionInstallPlanPending
		}
		changed := false
		for _, c := range []ops.SubscriptionConditionType{ops.SubscriptionInstallPlanMissing, ops.SubscriptionInstallPlanFailed, ops.SubscriptionInstallPlanPending} {
			changed = changed || (status.GetCondition(c).Status == corev1.ConditionTrue) != (c == want)
			if status.RemoveConditions(c); c == want {
				setCondition(&status, c, "")
			}
		}
		if changed {
			return w.setStatus(sub.Name, status)
		}
	}
	return false
}

// runPlans takes an approved plan one step on. It never checks a plan against the Subscriptions.
func (w *world) runPlans() bool {
	i := slices.IndexFunc(w.plans, running)
	if i < 0 || len(w.groups) != 1 || w.relabelling() {
		return false
	}
	p := w.plans[i].DeepCopy()
	step := slices.IndexFunc(w.olm.changes[p.Name], func(c change) bool { return !slices.Contains(p.Status.CatalogSources, c.csv()) })
	switch {
	case p.Status.StartTime == nil:
		p.Status.Phase, p.Status.StartTime = ops.InstallPlanPhaseInstalling, new(metav1.NewTime(w.stamp()))
	case w.chance(w.olm.flaky):
		p.Status.Phase = ops.InstallPlanPhaseFailed
	case step < 0:
		p.Status.Phase = ops.InstallPlanPhaseComplete
	default:
		c := w.olm.changes[p.Name][step]
		w.install(c, p.Name)
		// The planner does not read this field, so it serves as the list of finished steps.
		p.Status.CatalogSources = append(p.Status.CatalogSources, c.csv())
	}
	w.submit(action.VerbPatchStatus, p)
	w.logf("olm: %s is %s, having created %v", p.Name, p.Status.Phase, p.Status.CatalogSources)
	return true
}

// relabelling reports whether two Subscriptions of the package refer to different plans. OLM then
// moves a label between the plans so fast that it cannot run either.
func (w *world) relabelling() bool {
	own := w.subscription(gitops)
	return own != nil && planOf(&own.Status) != "" && slices.ContainsFunc(w.subs, func(sub *ops.Subscription) bool {
		return IsRequest(sub) && planOf(&sub.Status) != "" && planOf(&sub.Status) != planOf(&own.Status)
	})
}

func running(p *ops.InstallPlan) bool {
	return p.Spec.Approved && (p.Status.Phase == ops.InstallPlanPhaseRequiresApproval || p.Status.Phase == ops.InstallPlanPhaseInstalling)
}

func (w *world) install(c change, planName string) {
	csv := newCSV(c.rel, ops.CSVPhaseInstalling, w.now)
	csv.Spec.Replaces = c.replaces
	w.submit(action.VerbCreate, csv)
	w.installed(c.rel, planName)
	if c.generated && w.subscription(c.pkg) == nil {
		sub := newSubscription(c.pkg, "", ops.ApprovalAutomatic, w.now)
		sub.Annotations = map[string]string{"olm.generated-by": planName}
		sub.Status.CurrentCSV = c.csv()
		w.submit(action.VerbCreate, sub)
	}
}

// runCSVs brings CSVs up. A replaced one stays until its successor has succeeded.
func (w *world) runCSVs() bool {
	for _, csv := range w.csvs {
		next := slices.IndexFunc(w.csvs, func(other *ops.ClusterServiceVersion) bool { return other.Spec.Replaces == csv.Name })
		phase := ops.CSVPhaseSucceeded
		switch {
		case next >= 0 && csv.Status.Phase == ops.CSVPhaseReplacing && w.csvs[next].Status.Phase == ops.CSVPhaseSucceeded:
			w.submit(action.VerbDelete, csv)
			w.olm.queued = true
			w.logf("olm: deletes the replaced %s", csv.Name)
			return true
		case next >= 0:
			phase = ops.CSVPhaseReplacing
		case w.content.byCSV[csv.Name].broken:
			phase = ops.CSVPhaseFailed
		}
		if phase != csv.Status.Phase {
			csv = csv.DeepCopy()
			csv.Status.Phase = phase
			w.submit(action.VerbPatchStatus, csv)
			w.logf("olm: %s is %s", csv.Name, phase)
			return true
		}
	}
	return false
}

// refreshIndex is the package server, which catches up with the catalogs in its own time.
func (w *world) refreshIndex() bool {
	if !w.olm.indexBehind {
		return false
	}
	w.olm.indexBehind, w.agent.idleAt = false, 0
	w.content.index = slices.DeleteFunc(w.content.packages(), func(p *olm.Package) bool { return slices.Contains(w.catalogsDown(), p.Catalog) })
	w.logf("olm: refreshes the index")
	return true
}

// collectGarbage deletes a plan whose owners have all gone, or the oldest of more than five.
func (w *world) collectGarbage() bool {
	for _, p := range w.plans {
		owned := slices.ContainsFunc(p.OwnerReferences, func(owner metav1.OwnerReference) bool {
			sub := named(w.subs, owner.Name)
			return sub != nil && sub.UID == owner.UID
		})
		if !owned || len(w.plans) > 5 {
			w.submit(action.VerbDelete, p)
			w.logf("olm: collects %s", p.Name)
			return true
		}
	}
	return false
}
