package olm_test

import (
	"cmp"
	"slices"
	"strings"
	"time"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// oracle is what the judge of the agent remembers. It goes by ranks and by what the model knows to
// be true, and reads neither version strings, nor plans' manifests, nor the agent's records.
type oracle struct {
	// floor is the rank of the last release that the agent saw installed, or itself upgraded to.
	floor int
	// sanctioned are the ranks that were ever installed or approved, and so may be put back.
	sanctioned []int
	// upgrades are the plans that the agent approved as upgrades.
	upgrades []string
	// firstInstalls are the releases that the agent approved while it had seen none come up.
	firstInstalls []rel
	// reinstalling means that the agent has deleted a CSV, and no other has been created since.
	reinstalling bool
}

// ours returns the package's installed releases, oldest first.
func (w *world) ours(s *store) []rel {
	return slices.DeleteFunc(slices.Clone(w.content.releases), func(r rel) bool { return named(s.csvs, r.csv()) == nil })
}

func (w *world) healthy(s *store) bool {
	ours := w.ours(s)
	return len(ours) == 1 && named(s.csvs, ours[0].csv()).Status.Phase == ops.CSVPhaseSucceeded
}

// witness notes what a round that was not cut short has seen. A person who deletes the newer of two
// CSVs has gone back to the older by their own hand.
func (w *world) witness(view *store) {
	seen, there := w.ours(view), w.ours(&w.store)
	if len(seen) == 0 || !slices.Equal(seen, there) {
		return
	}
	// A first install sets no floor until it has come up.
	if len(seen) > 1 || !slices.Contains(w.oracle.firstInstalls, seen[0]) || w.healthy(view) {
		w.oracle.floor, w.oracle.firstInstalls = seen[len(seen)-1].rank, nil
	}
}

func (w *world) installed(r rel, planName string) {
	if r.pkg != gitops {
		return
	}
	w.oracle.sanctioned, w.oracle.reinstalling = append(w.oracle.sanctioned, r.rank), false
	if slices.Contains(w.oracle.upgrades, planName) {
		w.oracle.floor = max(w.oracle.floor, r.rank)
	}
}

// judgeInform checks the planner's half of "inform writes nothing": it asks for no bookkeeping,
// which the driver would not report.
func (w *world) judgeInform(decision olm.Decision) {
	for _, act := range decision.Actions {
		w.require(!act.Bookkeeping || act.Cleanup, "inform wants to %s", act.What)
	}
}

// judgeWrite judges a write against the cluster as it really was when the agent decided on it.
func (w *world) judgeWrite(act action.Action, was *store, knew *oracle) {
	p := &w.policy
	switch o := act.Object.(type) {
	case *ops.InstallPlan:
		old := named(was.plans, o.Name)
		switch {
		case act.Verb == action.VerbDelete:
			w.require(!running(old), "a running plan was deleted")
		case act.Verb == action.VerbPatchStatus:
			w.judgeResumption(old, was)
		case o.Spec.Approved:
			w.require(old.Status.Phase == ops.InstallPlanPhaseRequiresApproval, "a plan was approved in phase %q", old.Status.Phase)
			w.judgeApproval(o.Name, was, knew)
		}
	case *ops.ClusterServiceVersion:
		r := w.content.byCSV[o.Name]
		if slices.Contains(knew.firstInstalls, r) && len(w.ours(was)) == 1 && !w.healthy(was) && !w.stillFirstChoice(r, was) {
			w.require(!p.unpermitted, "first install %s was deleted without a permit", o.Name)
			return
		}
		w.require(r.pkg == gitops && p.reinstall && p.automatic && !p.shut(), "CSV %s was touched without leave", o.Name)
		w.oracle.reinstalling = true
	case *ops.Subscription:
		if IsRequest(o) {
			w.require(act.Verb == action.VerbDelete || act.Verb == action.VerbCreate && o.Spec.InstallPlanApproval == ops.ApprovalManual,
				"a request could let OLM upgrade: %s", act.What)
			return
		}
		w.require(o.Spec.Package == gitops && act.Verb != action.VerbDelete, "Subscription %s was touched: %s", o.Name, act.What)
		w.require(o.Spec.InstallPlanApproval == ops.ApprovalManual, "the Subscription was written, and is not Manual")
	default:
		w.require(act.Verb != action.VerbDelete, "musthave went on to %s", act.What)
	}
}

// stillFirstChoice reports whether the policy leaves a first install as it is.
func (w *world) stillFirstChoice(r rel, was *store) bool {
	p := &w.policy
	return p.allows(r) && (p.start == rel{} || p.start == r) && w.inChannel(r, was.subscription(gitops))
}

// inChannel goes by the index where there is one, which is all that the agent can know.
func (w *world) inChannel(r rel, sub *ops.Subscription) bool {
	for _, p := range w.content.index {
		if w.content.indexed && p.Catalog == sub.Spec.CatalogSource {
			return p.Channels[cmp.Or(sub.Spec.Channel, p.DefaultChannel)].Has(r.csv())
		}
	}
	unpruned := w.content
	unpruned.pruned = 0
	return slices.Contains(unpruned.channel(gitops, sub.Spec.CatalogSource, sub.Spec.Channel), r)
}

// judgeResumption lets a failed plan run again only if that brings in no release of the package.
func (w *world) judgeResumption(p *ops.InstallPlan, was *store) {
	w.require(p.Spec.Approved && p.Status.Phase == ops.InstallPlanPhaseFailed, "the status of a plan that had not failed was changed")
	for _, c := range w.olm.changes[p.Name] {
		w.require(c.pkg != gitops || named(was.csvs, c.csv()) != nil, "a resumed plan installs %s", c.csv())
	}
}

func (w *world) judgeApproval(planName string, was *store, knew *oracle) {
	changes := w.olm.changes[planName]
	needy := slices.ContainsFunc(slices.Concat(w.ours(was), releasesOf(changes)), func(r rel) bool { return r.needy })
	for _, c := range changes {
		switch sub := was.subscription(c.pkg); {
		case c.pkg == gitops:
			// What was deleted is put back even while the policy names a channel that cannot be followed.
			following := c.source == cmp.Or(w.policy.source, c.source) && sub.Spec.Channel == cmp.Or(w.policy.channel, sub.Spec.Channel)
			restoring := len(w.ours(was)) == 0 && slices.Contains(knew.sanctioned, c.rank)
			w.require(c.source == sub.Spec.CatalogSource && w.inChannel(c.rel, sub) && (following || restoring),
				"approved from the wrong channel or catalog: %v", c)
			w.judgeRelease(c.rel, planName, was, knew)
		case sub == nil:
			w.require(c.pkg == library && needy, "approved what nobody asked for: %s", c.csv())
		default:
			w.require(sub.Spec.InstallPlanApproval == ops.ApprovalAutomatic, "approved a Manual neighbour's %s", c.csv())
		}
	}
}

func releasesOf(changes []change) []rel {
	var releases []rel
	for _, c := range changes {
		releases = append(releases, c.rel)
	}
	return releases
}

func (w *world) judgeRelease(r rel, planName string, was *store, knew *oracle) {
	p, ours, floor := &w.policy, w.ours(was), knew.floor
	if len(ours) > 0 {
		floor = ours[len(ours)-1].rank
	}
	w.require(r.rank >= floor, "downgraded from rank %d to %s", floor, r.csv())
	if floor == 0 {
		w.oracle.firstInstalls = append(slices.Clone(w.oracle.firstInstalls), r)
	}
	switch {
	case len(ours) == 0 && slices.Contains(knew.sanctioned, r.rank):
		w.require(p.lists(r), "put back what is not listed: %s", r.csv())
	case floor == 0:
		// The agent may know of an earlier install that it was never certain to see.
		w.require(p.allows(r) && (p.start == rel{} || p.start == r || len(knew.sanctioned) > 0), "first install outside the policy: %s", r.csv())
		w.require(!p.unpermitted && w.leadsToProven(r, was), "first install outside the permit: %s", r.csv())
	default:
		w.require(p.allows(r) && p.automatic, "upgrade outside the policy: %s", r.csv())
		w.require(!p.shut() && w.leadsToProven(r, was) || knew.reinstalling, "upgrade outside the window or the permit: %s", r.csv())
		w.require(len(ours) == 0 || w.healthy(was), "upgrade before the last hop finished: %s", r.csv())
		w.oracle.upgrades = append(w.oracle.upgrades, planName)
	}
	w.oracle.sanctioned = append(w.oracle.sanctioned, r.rank)
}

// leadsToProven reports whether the permit lets the operator stay at a release, or go on from it.
func (w *world) leadsToProven(r rel, was *store) bool {
	p := &w.policy
	return p.mayEndAt(r) || p.automatic && slices.ContainsFunc(p.proven, func(end rel) bool {
		return end.rank > r.rank && p.allows(end) && w.inChannel(end, was.subscription(gitops))
	})
}

// judgeRest checks that a cluster that has settled is where the policy says, or says why not.
func (w *world) judgeRest() {
	findings, p, ours := w.agent.last.Findings, &w.policy, w.ours(&w.store)
	ready, upToDate := findings[v1alpha1.ConditionOperatorReady], findings[v1alpha1.ConditionOperatorUpToDate]
	w.logf("at rest: %v", findings)
	worst := max(ready.Outcome, upToDate.Outcome, findings[v1alpha1.ConditionCatalogReady].Outcome)
	waitsForHub := len(ours) == 0 && (p.unpermitted && ready.Reason == v1alpha1.ReasonWaitingForAdmission ||
		len(p.proven) > 0 && ready.Reason == v1alpha1.ReasonVersionNotProven)
	w.require(worst != action.Progressing || waitsForHub, "at rest, and still Progressing")
	for _, finding := range findings {
		w.require(finding.Reason != "" && finding.Message != "", "a finding does not say why")
		// The model's OLM is never slow, so whatever has stalled was the agent's to mend.
		w.require(finding.Reason != v1alpha1.ReasonInstallStalled || len(ours) > 1, "stalled, although OLM works: %s", finding.Message)
	}
	// A request stays while its plan waits for a person, who would otherwise be approving the head.
	awaitsPerson := ready.Reason == v1alpha1.ReasonBlockedByNeighbour || upToDate.Reason == v1alpha1.ReasonBlockedByNeighbour
	w.require(!slices.ContainsFunc(w.subs, IsRequest) || awaitsPerson, "a request is left behind")
	w.require(!w.relabelling(), "OLM is left relabelling its plans")
	sub := w.subscription(gitops)
	if upToDate.Reason == v1alpha1.ReasonHopNotAllowed || upToDate.Reason == v1alpha1.ReasonNoUpgradePath {
		next := w.content.successors(w.content.channel(gitops, sub.Spec.CatalogSource, sub.Spec.Channel), ours[0])
		w.require(!slices.ContainsFunc(next, func(r rel) bool { return p.allows(r) && w.leadsToProven(r, &w.store) }), "blocked, although an allowed hop exists")
	}
	if worst >= action.Failing || waitsForHub {
		return
	}
	if w.require(sub != nil && w.healthy(&w.store) && p.lists(ours[0]), "compliant with no healthy, listed operator"); w.violation != "" {
		return
	}
	w.require(sub.Spec.InstallPlanApproval == ops.ApprovalManual && sub.Spec.Channel == cmp.Or(p.channel, sub.Spec.Channel) &&
		sub.Spec.CatalogSource == cmp.Or(p.source, sub.Spec.CatalogSource), "compliant with a Subscription that differs")
	w.require(sub.Status.GetCondition(ops.SubscriptionResolutionFailed).Status != corev1.ConditionTrue ||
		!strings.Contains(sub.Status.GetCondition(ops.SubscriptionResolutionFailed).Message, "request"), "the refusal of a request is left behind")
	w.require(!w.agent.last.Summary.Upgrade.PassingThrough || !p.automatic || p.shut(), "at rest, and still passing through")

	// With an index, every allowed release is a destination. Without, only what OLM offers is.
	entries := w.content.channel(gitops, sub.Spec.CatalogSource, sub.Spec.Channel)
	next := w.content.successors(entries, ours[0])
	w.require(len(next) == 0 || upToDate.Outcome == action.Deferred, "an offer is not reported")
	if w.content.indexed {
		w.require(entries[len(entries)-1].rank/10 >= ours[0].rank/10, "compliant on a channel that has ended")
	} else {
		entries = next[:min(len(next), 1)]
	}
	for _, r := range entries {
		w.require(!p.automatic || p.shut() || !p.mayEndAt(r) || r.rank <= ours[0].rank, "compliant, short of the allowed %s", r.csv())
	}
}

// judgeOutage takes a catalog away from a cluster that is Compliant and at rest, and brings it back.
func (w *world) judgeOutage() {
	if worst(w.agent.last) > action.Deferred {
		return
	}
	plans := w.plans
	for _, down := range []string{pick(w, unrelated, w.subscription(gitops).Spec.CatalogSource), ""} {
		w.connectCatalogs(false, down)
		for range 40 {
			w.stepOLM()
			w.wakeAgent(0)
			w.require(worst(w.agent.last) <= action.Deferred, "not Compliant because a catalog restarts: %v", w.agent.last.Findings)
			w.tick(pick(w, 0, 0, time.Minute))
		}
	}
	w.require(slices.Equal(plans, w.plans), "a plan was replaced because a catalog restarted")
}
