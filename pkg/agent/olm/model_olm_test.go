package olm_test

import (
	"fmt"
	"reflect"
	"slices"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
)

// olmState is what the model of OLM keeps outside the API server.
type olmState struct {
	form planForm
	// queued means that the namespace is due to be resolved, and writes are what is left of the last time.
	queued bool
	writes []func()
	// changes are what each plan really holds.
	changes map[string][]change
	// flaky is the chance that a plan fails, a resolution fails or a plan is made twice.
	flaky int
}

func same[T any](a, b *T) bool { return reflect.DeepEqual(a, b) }

// controllers each make at most one step, and report whether there was anything to do.
var controllers = []func(*world) bool{
	(*world).syncNamespace, (*world).syncPlanConditions, (*world).runPlans, (*world).runCSVs, (*world).collectGarbage,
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

// target returns the release that a Subscription resolves to, and the CSV that it has.
func (w *world) target(sub *ops.Subscription) (to rel, installed, failure string) {
	entries := w.content.channel(sub.Spec.Package, sub.Spec.CatalogSource, sub.Spec.Channel)
	switch start := sub.Spec.StartingCSV; {
	case len(entries) == 0:
		return to, "", "no operators found in channel " + sub.Spec.Channel
	case named(w.csvs, sub.Status.InstalledCSV) != nil:
		from := w.content.byCSV[sub.Status.InstalledCSV]
		if next, ok := w.content.successor(entries, from); ok {
			return next, from.csv(), ""
		}
		return from, from.csv(), ""
	case start == "":
		return entries[len(entries)-1], "", ""
	case slices.Contains(entries, w.content.byCSV[start]):
		return w.content.byCSV[start], "", ""
	default:
		return to, "", "no operators found with name " + start + " in channel " + sub.Spec.Channel
	}
}

// solve returns every pending change of the namespace, or why there is no solution.
func (w *world) solve() (changes []change, failure string) {
	needy := false
	for _, sub := range w.subs {
		to, installed, failure := w.target(sub)
		if failure != "" {
			return nil, failure
		}
		for _, csv := range w.csvs {
			if w.content.byCSV[csv.Name].pkg == to.pkg && csv.Name != installed {
				return nil, "CSV " + csv.Name + ", an orphan, is in the way"
			}
		}
		if needy = needy || to.needy; to.csv() != installed {
			changes = append(changes, change{rel: to, replaces: installed, source: sub.Spec.CatalogSource, channel: sub.Spec.Channel})
		}
	}
	if dependency := (rel{pkg: library, rank: 100}); needy && w.subscription(library) == nil && named(w.csvs, dependency.csv()) == nil {
		changes = append(changes, change{rel: dependency, source: redhat, generated: true})
	}
	return changes, ""
}

// resolve decides at once, and leaves its writes to later steps: the plan, its status, and then
// each Subscription.
func (w *world) resolve() {
	changes, failure := w.solve()
	if failure == "" && w.chance(w.olm.flaky/3) {
		failure = "the catalog did not answer"
	}
	generation := 0
	for _, p := range w.plans {
		generation = max(generation, p.Spec.Generation)
	}
	for _, sub := range w.subs {
		generation = max(generation, sub.Status.InstallPlanGeneration)
	}
	var planned string
	var updates []func()
	for _, sub := range w.subs {
		status := *sub.Status.DeepCopy()
		i := slices.IndexFunc(changes, func(c change) bool { return c.pkg == sub.Spec.Package && c.csv() != status.CurrentCSV })
		if failure != "" {
			setCondition(&status, ops.SubscriptionResolutionFailed, failure)
		} else {
			status.RemoveConditions(ops.SubscriptionResolutionFailed)
		}
		if failure == "" && i >= 0 {
			if planned == "" {
				planned = w.createPlan(generation+1, changes)
				if w.chance(w.olm.flaky) {
					planned = pick(w, planned, w.createPlan(generation+1, changes))
				}
			}
			status.CurrentCSV, status.State = changes[i].csv(), ops.SubscriptionStateUpgradePending
			status.InstallPlanRef, status.InstallPlanGeneration = &corev1.ObjectReference{Namespace: home, Name: planned}, generation+1
		}
		if !same(&status, &sub.Status) {
			updates = append(updates, func() { w.setStatus(sub.Name, status) })
		}
	}
	w.olm.writes = append(w.olm.writes, updates...)
}

func (w *world) createPlan(generation int, changes []change) string {
	p := newPlan(fmt.Sprint("install-", len(w.olm.changes)), generation, w.olm.form, changes, w.subs, w.now)
	w.olm.changes[p.Name] = changes
	if !slices.ContainsFunc(w.subs, func(sub *ops.Subscription) bool { return sub.Spec.InstallPlanApproval == ops.ApprovalManual }) {
		p.Spec.Approval, p.Spec.Approved, p.Status.Phase = ops.ApprovalAutomatic, true, ops.InstallPlanPhaseInstalling
	}
	status := p.Status
	p.Status = ops.InstallPlanStatus{}
	w.olm.writes = append(w.olm.writes, func() {
		w.submit(plan.VerbCreate, p)
		w.logf("olm: creates %s, %s, for %v", p.Name, p.Spec.Approval, changes)
	}, func() {
		if created := named(w.plans, p.Name).DeepCopy(); created != nil {
			created.Status = status
			w.submit(plan.VerbPatchStatus, created)
		}
	})
	return p.Name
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
	if i < 0 || len(w.groups) != 1 {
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
	w.submit(plan.VerbPatchStatus, p)
	w.logf("olm: %s is %s, having created %v", p.Name, p.Status.Phase, p.Status.CatalogSources)
	return true
}

func running(p *ops.InstallPlan) bool {
	return p.Spec.Approved && (p.Status.Phase == ops.InstallPlanPhaseRequiresApproval || p.Status.Phase == ops.InstallPlanPhaseInstalling)
}

func (w *world) install(c change, planName string) {
	csv := newCSV(c.rel, ops.CSVPhaseInstalling, w.now)
	csv.Spec.Replaces = c.replaces
	w.submit(plan.VerbCreate, csv)
	w.installed(c.rel, planName)
	if c.generated && w.subscription(c.pkg) == nil {
		sub := newSubscription(c.pkg, "", ops.ApprovalAutomatic, w.now)
		sub.Annotations = map[string]string{"olm.generated-by": planName}
		sub.Status.CurrentCSV = c.csv()
		w.submit(plan.VerbCreate, sub)
	}
}

// runCSVs brings CSVs up. A replaced one stays until its successor has succeeded.
func (w *world) runCSVs() bool {
	for _, csv := range w.csvs {
		next := slices.IndexFunc(w.csvs, func(other *ops.ClusterServiceVersion) bool { return other.Spec.Replaces == csv.Name })
		phase := ops.CSVPhaseSucceeded
		switch {
		case next >= 0 && csv.Status.Phase == ops.CSVPhaseReplacing && w.csvs[next].Status.Phase == ops.CSVPhaseSucceeded:
			w.submit(plan.VerbDelete, csv)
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
			w.submit(plan.VerbPatchStatus, csv)
			w.logf("olm: %s is %s", csv.Name, phase)
			return true
		}
	}
	return false
}

// collectGarbage deletes a plan whose owners have all gone, or the oldest of more than five.
func (w *world) collectGarbage() bool {
	for _, p := range w.plans {
		owned := slices.ContainsFunc(p.OwnerReferences, func(owner metav1.OwnerReference) bool {
			sub := named(w.subs, owner.Name)
			return sub != nil && sub.UID == owner.UID
		})
		if !owned || len(w.plans) > 5 {
			w.submit(plan.VerbDelete, p)
			w.logf("olm: collects %s", p.Name)
			return true
		}
	}
	return false
}
