package olm_test

import (
	"slices"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// agentState is what the model of the driver keeps.
type agentState struct {
	// seen is how far into the history each kind's informer has got.
	seen [kinds]int
	last olm.Decision
	// idleAt is the length of the history when a pass with no lag last had nothing to do.
	idleAt int
}

func (w *world) cached() store {
	at := func(kind int) *store { return &w.history[w.agent.seen[kind]] }
	return store{at(subKind).subs, at(csvKind).csvs, at(planKind).plans, at(groupKind).groups, at(namespaceKind).namespaces, at(catalogKind).catalogs}
}

// catchUp moves each informer on, with a chance that it stops short.
func (w *world) catchUp(lag int) {
	for kind, seen := range w.agent.seen {
		if w.agent.seen[kind] = len(w.history) - 1; w.chance(lag) {
			w.agent.seen[kind] = seen + w.rand.IntN(len(w.history)-seen)
		}
	}
}

func (w *world) decide(view store) olm.Decision {
	snapshot := &olm.Snapshot{
		Now: w.now, Window: window.State{Open: !w.policy.shut(), NoPermit: w.policy.unpermitted}, Patience: patience, OperatorNamespace: home, Namespace: named(view.namespaces, home),
		Subscriptions: view.subs, CSVs: view.csvs, Plans: view.plans, Groups: view.groups, Catalogs: view.catalogs,
		Reported: w.agent.last.Summary.Upgrade,
	}
	if snapshot.Index.Available = w.content.indexed; w.content.indexed {
		snapshot.Index.Packages = w.content.index
	}
	return olm.Decide(&w.policy.spec, snapshot)
}

// rebased returns the object of an action, laid over the present one if the action is unconditional.
func (w *world) rebased(act action.Action) action.Object {
	present := named(w.subs, act.Object.GetName()).DeepCopy()
	if _, isSubscription := act.Object.(*ops.Subscription); !isSubscription || !act.Unconditional || present == nil {
		return act.Object
	}
	if act.Verb == action.VerbPatch {
		const notes = v1alpha1.Group + "/notes"
		metav1.SetMetaDataAnnotation(&present.ObjectMeta, notes, act.Object.GetAnnotations()[notes])
	}
	return present
}

// reconcile makes one round of the driver, and reports whether it had anything to write. With
// faults, its informers lag, OLM gets in between its writes, and it may die before any of them.
func (w *world) reconcile(faults int) bool {
	w.catchUp(3 * faults)
	view := w.cached()
	decision := w.decide(view)
	if !w.policy.enforce {
		w.judgeInform(decision)
		decision.Actions = slices.DeleteFunc(decision.Actions, func(a action.Action) bool { return !a.Cleanup })
	} else if slices.ContainsFunc(decision.Actions, func(a action.Action) bool { return a.Irreversible }) {
		live := w.store
		live.groups, live.catalogs = view.groups, view.catalogs
		view, decision = live, w.decide(live)
	}
	w.agent.last = decision
	before, knew := w.store, w.oracle
	for _, act := range decision.Actions {
		if w.chance(faults) {
			w.logf("agent: dies before it can %s", act.What)
			w.catchUp(0)
			return true
		}
		if w.chance(faults) {
			pick(w, controllers...)(w)
		}
		kind, ok := w.submit(act.Verb, w.rebased(act))
		if !ok {
			w.logf("agent: conflict, so cannot %s", act.What)
			return true
		}
		w.logf("agent: %s", act.What)
		w.agent.seen[kind] = len(w.history) - 1
		w.judgeWrite(act, &before, &knew)
	}
	if w.policy.enforce {
		w.witness(&view)
	}
	return len(decision.Actions) > 0
}
