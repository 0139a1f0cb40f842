package olm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/lib/ownerutil"
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// settleTime is how long OLM usually needs to finish what it has begun. It saves work, and no
// approval depends on it.
const settleTime = 3 * time.Second

// installPlan is an InstallPlan and what it would install. OLM puts every pending change of a
// namespace into one plan.
type installPlan struct {
	*operatorsv1alpha1.InstallPlan
	// ours is the package's bundle, or nil. A second one would be among the others.
	ours   *bundle
	others []bundle
	// referrers are the Subscriptions that point at the plan. OLM makes them do so last of all.
	referrers []*operatorsv1alpha1.Subscription
}

func (s *situation) readPlans() []*installPlan {
	var plans []*installPlan
	for _, object := range s.Plans {
		p := &installPlan{InstallPlan: object}
		for _, b := range bundlesIn(object) {
			if p.ours == nil && b.of(s.pkg, s.sub) {
				p.ours = &b
			} else {
				p.others = append(p.others, b)
			}
		}
		p.referrers = filter(s.Subscriptions, func(sub *operatorsv1alpha1.Subscription) bool { return refersTo(sub, p) })
		plans = append(plans, p)
	}
	slices.SortFunc(plans, func(a, b *installPlan) int {
		return cmp.Or(cmp.Compare(b.Spec.Generation, a.Spec.Generation), cmp.Compare(a.Name, b.Name))
	})
	return plans
}

func (p *installPlan) pending() bool {
	return !p.Spec.Approved && p.Status.Phase == operatorsv1alpha1.InstallPlanPhaseRequiresApproval && p.DeletionTimestamp == nil
}

func (p *installPlan) running() bool {
	return p.Spec.Approved && (p.Status.Phase == operatorsv1alpha1.InstallPlanPhaseRequiresApproval ||
		p.Status.Phase == operatorsv1alpha1.InstallPlanPhaseInstalling)
}

// deletable reports whether OLM would resolve again if the plan were deleted. It forgets to unless
// the Subscriptions that wait for the plan already say so.
func (p *installPlan) deletable() bool {
	return !slices.ContainsFunc(p.referrers, func(sub *operatorsv1alpha1.Subscription) bool {
		return sub.Status.State == operatorsv1alpha1.SubscriptionStateUpgradePending && !noticedPlan(sub)
	})
}

func noticedPlan(sub *operatorsv1alpha1.Subscription) bool {
	return holds(sub, operatorsv1alpha1.SubscriptionInstallPlanPending) || holds(sub, operatorsv1alpha1.SubscriptionInstallPlanFailed)
}

func holds(sub *operatorsv1alpha1.Subscription, condition operatorsv1alpha1.SubscriptionConditionType) bool {
	return sub.Status.GetCondition(condition).Status == corev1.ConditionTrue
}

// madeFor reports whether OLM made the plan for a request.
func (p *installPlan) madeFor(request *operatorsv1alpha1.Subscription) bool {
	return request.Spec != nil && p.ours.CSV == request.Spec.StartingCSV && (ownerutil.IsOwnedBy(p, request) || refersTo(request, p))
}

func refersTo(sub *operatorsv1alpha1.Subscription, p *installPlan) bool {
	return sub.Namespace == p.Namespace && sub.Status.InstallPlanRef != nil && sub.Status.InstallPlanRef.Name == p.Name
}

// stepFailing reports whether a step of the plan has failed. OLM retries it for a minute.
func (p *installPlan) stepFailing() bool {
	return p.Status.GetCondition(operatorsv1alpha1.InstallPlanInstalled).Reason == operatorsv1alpha1.InstallPlanReasonComponentFailed
}

// failure is OLM's account of what is wrong with the plan.
func (p *installPlan) failure() string {
	return cmp.Or(p.Status.GetCondition(operatorsv1alpha1.InstallPlanInstalled).Message, p.Status.Message, "OLM gives no cause")
}

// offer returns the newest pending plan for the CSV that the Subscription is waiting for, or nil.
func (s *situation) offer() *installPlan {
	return find(s.plans, func(p *installPlan) bool {
		return s.sub != nil && p.pending() && p.ours != nil && len(p.referrers) > 0 &&
			p.ours.CSV == s.sub.Status.CurrentCSV && !s.hasCSV(p.ours.CSV)
	})
}

func (s *situation) runningPlan() *installPlan {
	return find(s.plans, func(p *installPlan) bool { return p.running() && p.ours != nil })
}

// lastApprovedPlan returns the package's newest approved plan. OLM may write the same plan twice, and
// then the one that the Subscription waits for counts.
func (s *situation) lastApprovedPlan() *installPlan {
	approved := func(p *installPlan) bool { return p.Spec.Approved && p.ours != nil }
	last := find(s.plans, approved)
	if p := s.referredPlan(); p != nil && approved(p) && p.Spec.Generation == last.Spec.Generation {
		return p
	}
	return last
}

func (s *situation) planRunning() bool { return s.runningPlan() != nil }

func (s *situation) awaitRunningPlan() bool {
	p := s.runningPlan()
	if p == nil {
		return carryOn
	}
	if p.stepFailing() {
		s.report(operatorReady, action.Failing, v1alpha1.ReasonInstallPlanFailed, "the InstallPlan for %s failed: %s; it is being retried", p.ours.CSV, p.failure())
		return stop
	}
	reason := v1alpha1.ReasonUpgrading
	if s.progress() == operatorReady {
		reason = v1alpha1.ReasonInstalling
	}
	since := s.lastChange()
	switch {
	case p.Status.StartTime != nil:
		since = p.Status.StartTime.Time
	case p.Annotations[approvedAnnotation] != "":
		// An unreadable time is the zero time, and only makes the report come early.
		since, _ = time.Parse(time.RFC3339, p.Annotations[approvedAnnotation])
	}
	s.await(s.progress(), since, reason, p.failure(), "OLM is installing %s%s", p.ours.CSV, s.onTheWay(p.ours.Release))
	return stop
}

// staleness says why a pending plan that holds the package's CSV no longer answers the
// Subscription, or returns "".
func (s *situation) staleness(p *installPlan) string {
	newest, start := s.newest(), s.sub.Spec.StartingCSV
	switch {
	case !ownerutil.IsOwnedBy(p, s.sub):
		return "it was resolved for an earlier Subscription"
	case slices.Contains(s.notes.Channel.Outdated, p.Name):
		return "it was resolved before the channel or its entries changed"
	case p.ours.catalog != catalogName(s.sub.Spec):
		return "it is from another catalog"
	case s.hasCSV(p.ours.CSV):
		return "that CSV is already installed"
	case newest != nil && p.ours.replaces != newest.CSV:
		return "it does not replace the installed CSV"
	case newest == nil && start != "" && p.ours.CSV != start:
		return "the Subscription starts at another CSV"
	}
	return ""
}

// current reports whether the Subscriptions are still waiting for the very CSVs in a plan.
func (s *situation) current(p *installPlan) bool {
	if len(p.referrers) == 0 || p.ours != nil && (p.ours.CSV != s.sub.Status.CurrentCSV || s.lostPlan(s.sub)) {
		return false
	}
	return !slices.ContainsFunc(p.others, func(b bundle) bool {
		subs := s.subscriptionsFor(b)
		if len(subs) == 0 {
			return !b.generated && !b.of(s.pkg, s.sub)
		}
		// OLM never clears installedCSV, and plans a neighbour's deleted CSV again along with ours.
		exists := slices.ContainsFunc(s.otherBundles(), func(other bundle) bool { return other.CSV == b.CSV })
		return slices.ContainsFunc(subs, func(sub *operatorsv1alpha1.Subscription) bool {
			return sub.Status.CurrentCSV != b.CSV || sub.Status.InstalledCSV == b.CSV && exists || s.lostPlan(sub)
		})
	})
}

// lostPlan reports whether a Subscription waits for a plan that has been deleted. OLM is about to
// reset it, and it would not know a CSV that another plan installed meanwhile.
func (s *situation) lostPlan(sub *operatorsv1alpha1.Subscription) bool {
	return sub.Status.State == operatorsv1alpha1.SubscriptionStateUpgradePending && noticedPlan(sub) &&
		!slices.ContainsFunc(s.plans, func(p *installPlan) bool { return slices.Contains(p.referrers, sub) })
}

func (s *situation) subscriptionsFor(b bundle) []*operatorsv1alpha1.Subscription {
	return filter(s.neighbours, func(n *operatorsv1alpha1.Subscription) bool { return b.of(n.Spec.Package, n) })
}

// deleteStalePlans deletes the pending plans for the package that nobody should approve. OLM keeps
// them approvable, and does not resolve again while the Subscription points at one.
func (s *situation) deleteStalePlans() bool {
	found := false
	for _, p := range s.plans {
		if !p.pending() || p.ours == nil {
			continue
		}
		why := s.staleness(p)
		switch request := s.request(); {
		case why != "", request != nil && p.madeFor(request):
		case !s.current(p):
			// A young plan's Subscriptions may not have been updated yet.
			if s.passed(p.CreationTimestamp.Add(settleTime)) {
				why = "it has been superseded"
			}
		case s.outsideChannel(p):
			return s.replaceOnce(p)
		case s.failure.byRequest && !s.wantsRequest && len(s.requests) == 0:
			why = "OLM keeps its refusal of a request on the Subscription until it resolves again"
		}
		if why != "" && s.deletePlan(p, why) {
			found = true
		}
	}
	return found
}

// replaceOnce has the plan for a CSV that the channel lacks deleted. If OLM then plans the same
// again, the index is behind the catalog, and that plan waits for it.
func (s *situation) replaceOnce(p *installPlan) bool {
	note, id := &s.notes.Channel, digest(p.ours.CSV, fmt.Sprint(s.sub.Generation))
	if note.Replaced == id || !s.spec.Enforced() {
		return carryOn
	}
	note.Replaced, note.Outdated = id, append(slices.Clone(note.Outdated), p.Name)
	return s.do(s.progress(), s.writeNotes("note that the channel lacks %s", p.ours.CSV))
}

// deletePlan reports whether the plan is being deleted, or will be as soon as that is safe.
func (s *situation) deletePlan(p *installPlan, why string) bool {
	if !s.spec.Enforced() {
		return false
	}
	if p.deletable() {
		// On a way of many hops the same offer comes after each, which must not look like a fight.
		s.do(s.progress(), action.Delete(p.InstallPlan, "delete the InstallPlan for %s%s, as %s", p.ours.CSV, s.from(), why))
	}
	s.awaitResolution()
	return true
}

func (s *situation) from() string {
	if newest := s.newest(); newest != nil {
		return " from " + newest.Version.String()
	}
	return ""
}

func (s *situation) lastChange() time.Time {
	times := []time.Time{s.sub.CreationTimestamp.Time, s.sub.Status.LastUpdated.Time, s.notes.Channel.Changed.Time}
	for _, request := range s.requests {
		times = append(times, request.CreationTimestamp.Time)
	}
	if newest := s.newest(); newest != nil && newest.object.Status.LastTransitionTime != nil {
		times = append(times, newest.object.Status.LastTransitionTime.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

func (s *situation) awaitResolution() {
	since := s.lastChange()
	if catalog := s.catalog(s.sub.Spec); !down(catalog) && connectedAt(catalog).After(since) {
		since = connectedAt(catalog)
	}
	s.await(s.progress(), since, v1alpha1.ReasonResolving, "check that OLM's catalog operator is running", "OLM is resolving Subscription %s", name(s.sub))
}

// awaitOLM is the last rule: nothing is wrong, so whatever is still missing is OLM's to do.
func (s *situation) awaitOLM() bool {
	awaitsPlan := s.sub.Status.State == operatorsv1alpha1.SubscriptionStateUpgradePending && !s.hasCSV(s.sub.Status.CurrentCSV) && s.offer() == nil
	if !s.unstarted && (len(s.csvs) == 0 || awaitsPlan && !s.outage()) {
		s.awaitResolution()
	}
	return stop
}
