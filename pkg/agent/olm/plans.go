package olm

import (
	"cmp"
	"slices"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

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
		p.referrers = filter(s.Subscriptions, func(sub *operatorsv1alpha1.Subscription) bool {
			return sub.Namespace == object.Namespace && sub.Status.InstallPlanRef != nil && sub.Status.InstallPlanRef.Name == object.Name
		})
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

func (s *situation) planRunning() bool { return s.runningPlan() != nil }

func (s *situation) awaitRunningPlan() bool {
	p := s.runningPlan()
	if p == nil {
		return carryOn
	}
	if p.Status.GetCondition(operatorsv1alpha1.InstallPlanInstalled).Reason == operatorsv1alpha1.InstallPlanReasonComponentFailed {
		s.report(operatorReady, plan.Failing, v1alpha1.ReasonInstallPlanFailed, "the InstallPlan for %s failed: %s; it is being retried", p.ours.CSV, p.failure())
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
	s.await(s.progress(), since, reason, p.failure(), "OLM is installing %s", p.ours.CSV)
	return stop
}

// staleness says why a pending plan that holds the package's CSV no longer answers the
// Subscription, or returns "".
func (s *situation) staleness(p *installPlan) string {
	newest, start := s.newest(), s.sub.Spec.StartingCSV
	switch {
	case !slices.ContainsFunc(p.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == s.sub.UID }):
		return "it was resolved for an earlier Subscription"
	case s.predates(p):
		return "it was resolved before the Subscription changed"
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
	if len(p.referrers) == 0 || p.ours != nil && p.ours.CSV != s.sub.Status.CurrentCSV {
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
			return sub.Status.CurrentCSV != b.CSV || sub.Status.InstalledCSV == b.CSV && exists
		})
	})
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
		// A young plan's Subscriptions may not have been updated yet.
		if why == "" && !s.current(p) && s.passed(p.CreationTimestamp.Add(settleTime)) {
			why = "it has been superseded"
		}
		if why == "" {
			why = s.outdatedBy(p, time.Second)
		}
		if why != "" && s.deletePlan(p, why) {
			found = true
		}
	}
	return found
}

// outdatedBy says that the catalog has changed since a plan was resolved, or returns "". The times
// have whole seconds, so a margin of zero includes the plans for which it cannot be told.
func (s *situation) outdatedBy(p *installPlan, margin time.Duration) string {
	catalog := s.catalog(s.sub.Spec)
	if !connected(catalog) || connectedAt(catalog).Before(p.CreationTimestamp.Add(margin)) {
		return ""
	}
	return "the catalog changed at " + connectedAt(catalog).UTC().Format(time.RFC3339)
}

// deletePlan reports whether the plan is being deleted, or will be as soon as that is safe.
func (s *situation) deletePlan(p *installPlan, why string) bool {
	if !s.spec.Enforced() {
		return false
	}
	// Waiting makes sure that the next plan is not taken for outdated too.
	if catalog := s.catalog(s.sub.Spec); p.deletable() && (!connected(catalog) || s.passed(connectedAt(catalog).Add(settleTime))) {
		s.do(s.progress(), plan.Delete(p.InstallPlan, "delete the InstallPlan for %s, as %s", p.ours.CSV, why))
	}
	s.awaitResolution()
	return true
}

func (s *situation) lastChange() time.Time {
	return slices.MaxFunc([]time.Time{s.sub.CreationTimestamp.Time, s.sub.Status.LastUpdated.Time, s.notes.Fence.Since.Time}, time.Time.Compare)
}

func (s *situation) awaitResolution() {
	since := s.lastChange()
	if catalog := s.catalog(s.sub.Spec); connected(catalog) && connectedAt(catalog).After(since) {
		since = connectedAt(catalog)
	}
	s.await(s.progress(), since, v1alpha1.ReasonResolving, "check that OLM's catalog operator is running", "OLM is resolving Subscription %s", name(s.sub))
}

// awaitOLM is the last rule: nothing is wrong, so whatever is still missing is OLM's to do.
func (s *situation) awaitOLM() bool {
	if !s.unstarted && (len(s.csvs) == 0 || s.sub.Status.State == operatorsv1alpha1.SubscriptionStateUpgradePending && !s.hasCSV(s.sub.Status.CurrentCSV)) {
		s.awaitResolution()
	}
	return stop
}
