package olm_test

import (
	"fmt"
	"slices"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// policy is what the admin means, in ranks, and the spec that says so.
type policy struct {
	enforce, automatic, reinstall, shared, closed bool
	channel, source                               string
	// spans are the allow list, each from one rank to another.
	spans    [][2]int
	versions []string
	start    rel
	ceiling  int
	// unpermitted means that the hub's permit has lapsed. proven are the releases that it names.
	unpermitted bool
	proven      []rel
	spec        v1alpha1.GitOpsInstallSpec
}

// shut reports whether no upgrade may begin.
func (p *policy) shut() bool { return p.closed || p.unpermitted }

func (p *policy) mayEndAt(r rel) bool {
	return p.allows(r) && (len(p.proven) == 0 || slices.Contains(p.proven, r))
}

// covers returns the highest rank that a mention of a release stands for: a base takes in its rebuilds.
func covers(r rel) int {
	if r.rank%10 == 0 {
		return r.rank + 9
	}
	return r.rank
}

func (p *policy) lists(r rel) bool {
	return len(p.spans) == 0 || p.start.rank <= r.rank && r.rank <= covers(p.start) ||
		slices.ContainsFunc(p.spans, func(span [2]int) bool { return span[0] <= r.rank && r.rank <= span[1] })
}

func (p *policy) allows(r rel) bool { return p.lists(r) && (p.ceiling == 0 || r.rank <= p.ceiling) }

// policyEdits each give one part of the policy a random value.
var policyEdits = []func(*world, *policy){
	func(w *world, p *policy) { p.enforce = w.chance(85) },
	func(w *world, p *policy) { p.automatic = w.chance(65) },
	func(w *world, p *policy) { p.reinstall, p.shared = w.chance(40), w.chance(85) },
	func(w *world, p *policy) { p.closed, p.unpermitted = w.chance(20), w.chance(10) },
	func(w *world, p *policy) {
		p.proven, p.spec.Permit = nil, &v1alpha1.Permit{}
		for range pick(w, 0, 0, 0, 0, 1, 3) {
			r := pick(w, w.content.releases...)
			p.proven, p.spec.Permit.Versions = append(p.proven, r), append(p.spec.Permit.Versions, r.version("-"))
		}
	},
	func(w *world, p *policy) { p.channel = pick(w, "", channels[0], pick(w, channels...)) },
	func(w *world, p *policy) { p.source = pick(w, "", "", redhat, mirror) },
	func(w *world, p *policy) {
		p.start = pick(w, rel{}, rel{}, w.content.releases[0], pick(w, w.content.releases...))
	},
	func(w *world, p *policy) {
		p.ceiling, p.spec.Operator.MaxVersion = 0, ""
		if r := pick(w, w.content.releases...); w.chance(35) {
			p.ceiling, p.spec.Operator.MaxVersion = covers(r), r.version("-")
		}
	},
	func(w *world, p *policy) {
		p.spans, p.versions = nil, nil
		for range pick(w, 0, 0, 0, 1, 2, 4) {
			r := pick(w, w.content.releases...)
			span, text := [2]int{r.rank, covers(r)}, pick(w, r.csv(), r.version("-"))
			if minor := r.rank / 100; w.chance(35) {
				span, text = [2]int{minor * 100, minor*100 + 99}, fmt.Sprintf(">=1.%d.0 <1.%d.0", minor, minor+1)
			}
			p.spans, p.versions = append(p.spans, span), append(p.versions, text)
		}
	},
}

func (w *world) editPolicy(edits ...func(*world, *policy)) {
	p := &w.policy
	for _, edit := range edits {
		edit(w, p)
	}
	op := v1alpha1.OperatorSpec{Channel: p.channel, Source: p.source, Versions: p.versions, MaxVersion: p.spec.Operator.MaxVersion, AllowReinstall: p.reinstall}
	if p.automatic {
		op.UpgradeApproval = v1alpha1.UpgradeAutomatic
	}
	if p.shared {
		op.Acknowledge = []v1alpha1.SideEffect{v1alpha1.SharedNamespace}
	}
	if p.start != (rel{}) {
		op.StartingCSV = p.start.csv()
	}
	if p.spec.Operator, p.spec.RemediationAction = op, ""; p.enforce {
		p.spec.RemediationAction = v1alpha1.Enforce
	}
	w.agent.idleAt = 0
	w.logf("policy: enforce %t, automatic %t, reinstall %t, closed %t, %s/%s, versions %q, start %q, max %q, unpermitted %t, proven %v",
		p.enforce, p.automatic, p.reinstall, p.closed, p.source, p.channel, p.versions, op.StartingCSV, op.MaxVersion, p.unpermitted, p.proven)
}

// subscribe is a person's install, before the agent came or beside it.
func (w *world) subscribe(r rel) {
	w.subscribeWith(r, pick(w, ops.ApprovalManual, ops.ApprovalAutomatic))
}

func (w *world) subscribeWith(r rel, approval ops.Approval) {
	if len(w.namespaces) == 0 {
		w.submit(action.VerbCreate, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home}})
	}
	if len(w.groups) == 0 {
		w.submit(action.VerbCreate, newGroup(w.now))
	}
	sub := newSubscription(r.pkg, channels[0], approval, w.now)
	sub.Name = "my-" + r.pkg
	sub.Status = ops.SubscriptionStatus{InstalledCSV: r.csv(), CurrentCSV: r.csv(), State: ops.SubscriptionStateAtLatest}
	w.submit(action.VerbCreate, sub)
	w.install(change{rel: r}, "")
	w.logf("person: has installed %s, %s", r.csv(), sub.Spec.InstallPlanApproval)
}

// connectCatalogs has OLM connect to every catalog but the one that is named. With no index, the
// agent can see new content only if the CatalogSource is edited.
func (w *world) connectCatalogs(edited bool, down string) {
	for _, old := range w.catalogs {
		catalog := old.DeepCopy()
		if catalog.Status = newCatalog(old.Name, w.stamp()).Status; old.Name == down {
			catalog.Status.GRPCConnectionState.LastObservedState = "TRANSIENT_FAILURE"
		}
		if edited {
			catalog.Generation++
		}
		w.submit(action.VerbPatchStatus, catalog)
	}
	w.olm.indexBehind = true
	w.logf("catalog: published %v, pruned %d, down %q", w.content.published, w.content.pruned, down)
}

func deleteOne[T action.Object](w *world, list []T) {
	if len(list) > 0 {
		object := pick(w, list...)
		w.submit(action.VerbDelete, object)
		w.logf("person: deletes %T %s", object, object.GetName())
	}
}

// meddling is what people do.
var meddling = []func(*world){
	func(w *world) { w.editPolicy(pick(w, policyEdits...)) },
	func(w *world) { w.editPolicy(pick(w, policyEdits...), pick(w, policyEdits...)) },
	func(w *world) { w.editPolicy(policyEdits...) },
	func(w *world) { deleteOne(w, w.plans) },
	func(w *world) { deleteOne(w, w.subs) },
	func(w *world) {
		deleteOne(w, w.csvs)
		if left := w.ours(&w.store); len(left) > 0 {
			w.oracle.floor = min(w.oracle.floor, left[len(left)-1].rank)
		}
	},
	func(w *world) {
		if sub := w.subscription(gitops); sub != nil {
			deleteOne(w, []*ops.Subscription{sub})
		}
		for _, r := range w.ours(&w.store) {
			deleteOne(w, []*ops.ClusterServiceVersion{named(w.csvs, r.csv())})
		}
	},
	func(w *world) {
		w.content.published[pick(w, gitops, neighbour)] += pick(w, 10, 100)
		if w.chance(10) {
			w.content.pruned = 100
		}
		w.connectCatalogs(!w.content.indexed, "")
	},
	func(w *world) { w.connectCatalogs(false, pick(w, "", "", unrelated, redhat)) },
	func(w *world) {
		if sub := w.subscription(gitops).DeepCopy(); sub != nil {
			sub.Spec.Channel = pick(w, channels...)
			w.submit(action.VerbPatch, sub)
			w.logf("person: sets channel %s", sub.Spec.Channel)
		}
	},
	func(w *world) {
		// People approve only what the Subscription is waiting for, and no downgrade.
		sub := w.subscription(gitops)
		if sub == nil || !w.healthy(&w.store) || w.content.byCSV[sub.Status.CurrentCSV].rank <= w.ours(&w.store)[0].rank {
			return
		}
		if p := named(w.plans, planOf(&sub.Status)).DeepCopy(); p != nil && !p.Spec.Approved {
			p.Spec.Approved = true
			w.submit(action.VerbPatch, p)
			w.oracle.sanctioned = append(w.oracle.sanctioned, w.content.byCSV[sub.Status.CurrentCSV].rank)
			w.logf("person: approves %s", p.Name)
		}
	},
}
