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
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// settleTime is how long OLM usually needs to finish a step. Waiting for it avoids needless writes; no approval
// depends on it.
const settleTime = 3 * time.Second

// installPlan is an InstallPlan and what it would install. OLM puts every pending change of a
// namespace into one plan.
type installPlan struct {
	*operatorsv1alpha1.InstallPlan
	// ours is the package's bundle, or nil. A second bundle of the package would be in others.
	ours   *bundle
	others []bundle
	// referrers are the Subscriptions whose status refers to the plan. OLM sets those references after it has created
	// the plan.
	referrers []*operatorsv1alpha1.Subscription
}

func (s *decider) readPlans() []*installPlan {
	var plans []*installPlan
	for _, object := range s.Plans {
		p := &installPlan{InstallPlan: object}
		for _, b := range bundlesIn(object) {
			if p.ours == nil && b.belongsTo(s.pkg, s.sub) {
				p.ours = &b
			} else {
				p.others = append(p.others, b)
			}
		}
		p.referrers = sliceutil.Filter(s.Subscriptions, func(sub *operatorsv1alpha1.Subscription) bool { return refersTo(sub, p) })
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

// awaitsApproval is like pending, and is also true of a Manual plan that OLM is still creating.
func (p *installPlan) awaitsApproval() bool {
	return !p.Spec.Approved && p.Spec.Approval == operatorsv1alpha1.ApprovalManual && p.Status.Phase != operatorsv1alpha1.InstallPlanPhaseFailed
}

func (p *installPlan) running() bool {
	return p.Spec.Approved && (p.Status.Phase == operatorsv1alpha1.InstallPlanPhaseRequiresApproval ||
		p.Status.Phase == operatorsv1alpha1.InstallPlanPhaseInstalling)
}

// deletable reports whether OLM would resolve again if the plan were deleted. OLM does so only if each Subscription
// that waits for the plan already has an InstallPlanPending or InstallPlanFailed condition.
func (p *installPlan) deletable() bool {
	return !slices.ContainsFunc(p.referrers, func(sub *operatorsv1alpha1.Subscription) bool {
		return sub.Status.State == operatorsv1alpha1.SubscriptionStateUpgradePending && !hasPlanCondition(sub)
	})
}

func hasPlanCondition(sub *operatorsv1alpha1.Subscription) bool {
	return hasCondition(sub, operatorsv1alpha1.SubscriptionInstallPlanPending) || hasCondition(sub, operatorsv1alpha1.SubscriptionInstallPlanFailed)
}

func hasCondition(sub *operatorsv1alpha1.Subscription, condition operatorsv1alpha1.SubscriptionConditionType) bool {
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

// failure returns OLM's message about what is wrong with the plan.
func (p *installPlan) failure() string {
	return cmp.Or(p.Status.GetCondition(operatorsv1alpha1.InstallPlanInstalled).Message, p.Status.Message, "OLM gives no cause")
}

// offer returns the newest pending plan for the CSV that the Subscription is waiting for, or nil.
func (s *decider) offer() *installPlan {
	return find(s.plans, func(p *installPlan) bool {
		return s.sub != nil && p.pending() && p.ours != nil && len(p.referrers) > 0 &&
			p.ours.CSV == s.sub.Status.CurrentCSV && !s.hasCSV(p.ours.CSV)
	})
}

func (s *decider) runningPlan() *installPlan {
	return find(s.plans, func(p *installPlan) bool { return p.running() && p.ours != nil })
}

// lastApprovedPlan returns the package's newest approved plan. If OLM has created the same plan twice, it returns the
// one that the Subscription refers to.
func (s *decider) lastApprovedPlan() *installPlan {
	approved := func(p *installPlan) bool { return p.Spec.Approved && p.ours != nil }
	last := find(s.plans, approved)
	if p := s.referredPlan(); p != nil && approved(p) && p.Spec.Generation == last.Spec.Generation {
		return p
	}
	return last
}

func (s *decider) planRunning() bool { return s.runningPlan() != nil }

func (s *decider) awaitRunningPlan() bool {
	p := s.runningPlan()
	if p == nil {
		return proceed
	}
	if p.stepFailing() {
		s.report(operatorReady, action.Failing, v1alpha1.ReasonInstallPlanFailed, "the InstallPlan for %s failed: %s; it is being retried", p.ours.CSV, p.failure())
		return stop
	}
	reason := v1alpha1.ReasonUpgrading
	if s.progressCondition() == operatorReady {
		reason = v1alpha1.ReasonInstalling
	}
	since := s.lastChange()
	switch {
	case p.Status.StartTime != nil:
		since = p.Status.StartTime.Time
	case p.Annotations[approvedAnnotation] != "":
		// A malformed value parses as the zero time, which only makes InstallStalled appear early.
		since, _ = time.Parse(time.RFC3339, p.Annotations[approvedAnnotation])
	}
	s.reportWaiting(s.progressCondition(), since, reason, p.failure(), "OLM is installing %s%s", p.ours.CSV, s.destinationSuffix(p.ours.Release))
	return stop
}

// whyStale returns why a pending plan with the package's CSV no longer matches the Subscription, or "".
func (s *decider) whyStale(p *installPlan) string {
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

// stillAwaited reports whether the Subscriptions are still waiting for exactly the CSVs in a plan.
func (s *decider) stillAwaited(p *installPlan) bool {
	if len(p.referrers) == 0 || p.ours != nil && (p.ours.CSV != s.sub.Status.CurrentCSV || s.lostPlan(s.sub)) {
		return false
	}
	return !slices.ContainsFunc(p.others, func(b bundle) bool {
		subs := s.subscriptionsFor(b)
		if len(subs) == 0 {
			return !b.generated && !b.belongsTo(s.pkg, s.sub)
		}
		// OLM never clears installedCSV, and plans a neighbour's deleted CSV again along with ours.
		exists := slices.ContainsFunc(s.otherBundles(), func(other bundle) bool { return other.CSV == b.CSV })
		return slices.ContainsFunc(subs, func(sub *operatorsv1alpha1.Subscription) bool {
			return sub.Status.CurrentCSV != b.CSV || sub.Status.InstalledCSV == b.CSV && exists || s.lostPlan(sub)
		})
	})
}

// lostPlan reports whether a Subscription waits for a plan that has been deleted. OLM is about to reset that
// Subscription, and would then not recognise a CSV that another plan had installed meanwhile.
func (s *decider) lostPlan(sub *operatorsv1alpha1.Subscription) bool {
	return sub.Status.State == operatorsv1alpha1.SubscriptionStateUpgradePending && hasPlanCondition(sub) &&
		!slices.ContainsFunc(s.plans, func(p *installPlan) bool { return slices.Contains(p.referrers, sub) })
}

func (s *decider) subscriptionsFor(b bundle) []*operatorsv1alpha1.Subscription {
	return sliceutil.Filter(s.neighbours, func(n *operatorsv1alpha1.Subscription) bool { return b.belongsTo(n.Spec.Package, n) })
}

// deleteStalePlans deletes the pending plans for the package that nobody should approve. OLM keeps
// them approvable, and does not resolve again while the Subscription points at one.
func (s *decider) deleteStalePlans() bool {
	found := false
	for _, p := range s.plans {
		if !p.pending() || p.ours == nil {
			continue
		}
		why := s.whyStale(p)
		switch request := s.request(); {
		case why != "", request != nil && p.madeFor(request):
		case !s.stillAwaited(p):
			// The Subscriptions may not refer to a new plan yet, so give OLM time to update them.
			if s.timeReached(p.CreationTimestamp.Add(settleTime)) {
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

// replaceOnce marks as outdated a plan whose CSV is not in the channel, so that it is deleted. If OLM then plans the
// same CSV again, the index is behind the catalog, so the new plan is kept until the index catches up.
func (s *decider) replaceOnce(p *installPlan) bool {
	note, id := &s.notes.Channel, digest(p.ours.CSV, fmt.Sprint(s.sub.Generation))
	if note.Replaced == id || !s.spec.Enforced() {
		return proceed
	}
	note.Replaced, note.Outdated = id, append(slices.Clone(note.Outdated), p.Name)
	return s.do(s.progressCondition(), s.writeNotes("note that the channel lacks %s", p.ours.CSV))
}

// deletePlan reports whether the plan is being deleted, or will be as soon as that is safe.
func (s *decider) deletePlan(p *installPlan, why string) bool {
	if !s.spec.Enforced() {
		return false
	}
	if p.deletable() {
		// The message names the installed version. OLM makes the same offer after each hop, and identical deletions
		// would look like a fight.
		s.do(s.progressCondition(), action.Delete(p.InstallPlan, "delete the InstallPlan for %s%s, as %s", p.ours.CSV, s.fromVersionSuffix(), why))
	}
	s.awaitResolution()
	return true
}

func (s *decider) fromVersionSuffix() string {
	if newest := s.newest(); newest != nil {
		return " from " + newest.Version.String()
	}
	return ""
}

func (s *decider) lastChange() time.Time {
	times := []time.Time{s.sub.CreationTimestamp.Time, s.sub.Status.LastUpdated.Time, s.notes.Channel.Changed.Time}
	for _, request := range s.requests {
		times = append(times, request.CreationTimestamp.Time)
	}
	if newest := s.newest(); newest != nil && newest.object.Status.LastTransitionTime != nil {
		times = append(times, newest.object.Status.LastTransitionTime.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

func (s *decider) awaitResolution() {
	since := s.lastChange()
	if catalog := s.catalog(s.sub.Spec); !catalogDown(catalog) && connectedAt(catalog).After(since) {
		since = connectedAt(catalog)
	}
	if s.onlyRenewsOffer() && !s.timeReached(since.Add(s.Patience)) {
		s.report(upToDate, action.Deferred, v1alpha1.ReasonResolving, "OLM is resolving Subscription %s", name(s.sub))
		return
	}
	s.reportWaiting(s.progressCondition(), since, v1alpha1.ReasonResolving, "check that OLM's catalog operator is running", "OLM is resolving Subscription %s", name(s.sub))
}

// onlyRenewsOffer reports whether OLM is replacing an outdated plan on a cluster that is at its destination. Nothing
// waits for the new plan, so the cluster stays Compliant, and a change of the catalog does not restart its soak.
func (s *decider) onlyRenewsOffer() bool {
	_, listed := s.channelOf(s.sub.Spec)
	return listed && len(s.notes.Channel.Outdated) > 0 && s.installFinished() && !isNewer(s.destination(), s.newest().Release)
}

// awaitOLM is the last rule. No other rule found a problem, so any missing CSV or plan is still to come from OLM.
func (s *decider) awaitOLM() bool {
	awaitsPlan := s.sub.Status.State == operatorsv1alpha1.SubscriptionStateUpgradePending && !s.hasCSV(s.sub.Status.CurrentCSV) && s.offer() == nil
	if !s.nothingToInstall && (len(s.csvs) == 0 || awaitsPlan && !s.catalogOutage()) {
		s.awaitResolution()
	}
	return stop
}
