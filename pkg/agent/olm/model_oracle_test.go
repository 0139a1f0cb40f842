package olm_test

import (
	"cmp"
	"slices"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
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
	if len(seen) > 0 && slices.Equal(seen, there) {
		w.oracle.floor = seen[len(seen)-1].rank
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
	for _, action := range decision.Actions {
		w.require(!action.Bookkeeping, "inform wants to %s", action.What)
	}
}

// judgeWrite judges a write against the cluster as it really was when the agent decided on it.
func (w *world) judgeWrite(action plan.Action, was *store, knew *oracle) {
	p := &w.policy
	switch o := action.Object.(type) {
	case *ops.InstallPlan:
		old := named(was.plans, o.Name)
		switch {
		case action.Verb == plan.VerbDelete:
			w.require(!running(old), "a running plan was deleted")
		case action.Verb == plan.VerbPatchStatus:
			w.judgeResumption(old, was)
		case o.Spec.Approved:
			w.require(old.Status.Phase == ops.InstallPlanPhaseRequiresApproval, "a plan was approved in phase %q", old.Status.Phase)
			w.judgeApproval(o.Name, was, knew)
		}
	case *ops.ClusterServiceVersion:
		w.require(w.content.byCSV[o.Name].pkg == gitops && p.reinstall && p.automatic && !p.closed, "CSV %s was touched without leave", o.Name)
		w.oracle.reinstalling = true
	case *ops.Subscription:
		w.require(o.Spec.Package == gitops && action.Verb != plan.VerbDelete, "Subscription %s was touched: %s", o.Name, action.What)
		w.require(o.Spec.InstallPlanApproval == ops.ApprovalManual, "the Subscription was written, and is not Manual")
	default:
		w.require(action.Verb != plan.VerbDelete, "musthave went on to %s", action.What)
	}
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
			w.require(c.source == sub.Spec.CatalogSource && c.channel == sub.Spec.Channel &&
				c.source == cmp.Or(w.policy.source, c.source) && c.channel == cmp.Or(w.policy.channel, c.channel),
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
	switch {
	case len(ours) == 0 && slices.Contains(knew.sanctioned, r.rank):
		w.require(p.lists(r), "put back what is not listed: %s", r.csv())
	case floor == 0:
		// The agent may know of an earlier install that it was never certain to see.
		w.require(p.allows(r) && (p.start == rel{} || p.start == r || len(knew.sanctioned) > 0), "first install outside the policy: %s", r.csv())
	default:
		w.require(p.allows(r) && p.automatic, "upgrade outside the policy: %s", r.csv())
		w.require(!p.closed || knew.reinstalling, "upgrade outside the window: %s", r.csv())
		w.require(len(ours) == 0 || w.healthy(was), "upgrade before the last hop finished: %s", r.csv())
		w.oracle.upgrades = append(w.oracle.upgrades, planName)
	}
	w.oracle.sanctioned = append(w.oracle.sanctioned, r.rank)
}

// judgeRest checks that a cluster that has settled is where the policy says, or says why not.
func (w *world) judgeRest() {
	findings, p, ours := w.agent.last.Findings, &w.policy, w.ours(&w.store)
	ready, upToDate := findings[v1alpha1.ConditionOperatorReady], findings[v1alpha1.ConditionOperatorUpToDate]
	w.logf("at rest: %v", findings)
	worst := max(ready.Outcome, upToDate.Outcome, findings[v1alpha1.ConditionCatalogReady].Outcome)
	w.require(worst != plan.Progressing, "at rest, and still Progressing")
	for _, finding := range findings {
		w.require(finding.Reason != "" && finding.Message != "", "a finding does not say why")
		// The model's OLM is never slow, so whatever has stalled was the agent's to mend.
		w.require(finding.Reason != v1alpha1.ReasonInstallStalled || len(ours) > 1, "stalled, although OLM works: %s", finding.Message)
	}
	if worst >= plan.Failing {
		return
	}
	sub := w.subscription(gitops)
	if w.require(sub != nil && w.healthy(&w.store) && p.lists(ours[0]), "compliant with no healthy, listed operator"); w.violation != "" {
		return
	}
	w.require(sub.Spec.InstallPlanApproval == ops.ApprovalManual && sub.Spec.Channel == cmp.Or(p.channel, sub.Spec.Channel) &&
		sub.Spec.CatalogSource == cmp.Or(p.source, sub.Spec.CatalogSource), "compliant with a Subscription that differs")
	if next, ok := w.content.successor(w.content.channel(gitops, sub.Spec.CatalogSource, sub.Spec.Channel), ours[0]); ok {
		w.require(upToDate.Outcome == plan.Held, "an offer is not reported: %s", next.csv())
		w.require(!p.automatic || p.closed || !p.allows(next) || next.rank < ours[0].rank, "compliant, short of the allowed %s", next.csv())
	}
}
