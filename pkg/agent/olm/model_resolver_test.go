package olm_test

import (
	"fmt"
	"slices"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
)

// options returns the releases that would satisfy a Subscription, best first, and the CSV that it
// has. The failures are worded as OLM words them.
func (w *world) options(sub *ops.Subscription) (options []rel, installed, failure string) {
	entries := w.content.channel(sub.Spec.Package, sub.Spec.CatalogSource, sub.Spec.Channel)
	where := fmt.Sprintf("in channel %s of package %s in the catalog referenced by subscription %s", sub.Spec.Channel, sub.Spec.Package, sub.Name)
	switch start := sub.Spec.StartingCSV; {
	case len(entries) == 0:
		return nil, "", "no operators found " + where
	case named(w.csvs, sub.Status.InstalledCSV) != nil:
		from := w.content.byCSV[sub.Status.InstalledCSV]
		return append(w.content.successors(entries, from), from), from.csv(), ""
	case start == "":
		slices.Reverse(entries)
		return entries, "", ""
	case slices.Contains(entries, w.content.byCSV[start]):
		return []rel{w.content.byCSV[start]}, "", ""
	default:
		return nil, "", "no operators found with name " + start + " " + where
	}
}

// solvePackage returns the one release that satisfies all of a package's Subscriptions.
func (w *world) solvePackage(subs []*ops.Subscription) (c change, failure string) {
	var common []rel
	var referenced []string
	for i, sub := range subs {
		options, installed, failure := w.options(sub)
		if failure != "" {
			return c, failure
		}
		if referenced = append(referenced, installed); installed != "" {
			c.replaces = installed
		}
		if i > 0 {
			options = slices.DeleteFunc(common, func(r rel) bool { return !slices.Contains(options, r) || !sameSource(sub, subs[0]) })
		}
		if common = options; len(common) == 0 {
			return c, fmt.Sprintf("subscription %s exists, subscription %s requires another bundle", subs[0].Name, sub.Name)
		}
	}
	for _, csv := range w.csvs {
		if w.content.byCSV[csv.Name].pkg == common[0].pkg && !slices.Contains(referenced, csv.Name) {
			return c, fmt.Sprintf("clusterserviceversion %s exists and is not referenced by a subscription, subscription %s exists", csv.Name, subs[len(subs)-1].Name)
		}
	}
	c.rel, c.source, c.channel = common[0], subs[0].Spec.CatalogSource, subs[0].Spec.Channel
	return c, ""
}

func sameSource(a, b *ops.Subscription) bool {
	return a.Spec.Channel == b.Spec.Channel && a.Spec.CatalogSource == b.Spec.CatalogSource
}

// solve returns every pending change of the namespace, or why there is no solution.
func (w *world) solve() (changes []change, failure string) {
	needy := false
	for _, pkg := range []string{gitops, neighbour, library} {
		subs := slices.DeleteFunc(slices.Clone(w.subs), func(sub *ops.Subscription) bool { return sub.Spec.Package != pkg })
		if len(subs) == 0 {
			continue
		}
		c, failure := w.solvePackage(subs)
		if failure != "" {
			return nil, "constraints not satisfiable: " + failure
		}
		if needy = needy || c.needy; c.csv() != c.replaces {
			changes = append(changes, c)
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
	failed := ops.SubscriptionCondition{Type: ops.SubscriptionResolutionFailed, Status: corev1.ConditionTrue, Reason: "ConstraintsNotSatisfiable", Message: failure}
	if down := w.catalogsDown(); len(down) > 0 {
		failed.Reason, failed.Message = "ErrorPreventedResolution", "error using catalogsource "+marketplace+"/"+down[0]+": connection refused"
	} else if failure == "" && w.chance(w.olm.flaky/3) {
		failed.Reason, failed.Message = "ErrorPreventedResolution", "the API server did not answer"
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
		if status.RemoveConditions(ops.SubscriptionResolutionFailed); failed.Message != "" {
			status.Conditions = slices.Clone(sub.Status.Conditions)
			status.SetCondition(failed)
		} else if i >= 0 {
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
	w.rand.Shuffle(len(updates), func(i, j int) { updates[i], updates[j] = updates[j], updates[i] })
	w.olm.writes = append(w.olm.writes, updates...)
}

func (w *world) catalogsDown() (down []string) {
	for _, catalog := range w.catalogs {
		if catalog.Status.GRPCConnectionState.LastObservedState != "READY" {
			down = append(down, catalog.Name)
		}
	}
	return down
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
		w.submit(action.VerbCreate, p)
		w.logf("olm: creates %s, %s, for %v", p.Name, p.Spec.Approval, changes)
	}, func() {
		if created := named(w.plans, p.Name).DeepCopy(); created != nil {
			created.Status = status
			w.submit(action.VerbPatchStatus, created)
		}
	})
	return p.Name
}
