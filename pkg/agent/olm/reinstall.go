package olm

import (
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/release"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// replaceBrokenRelease gets past a CSV that does not come up. OLM upgrades only from one that does.
func (s *situation) replaceBrokenRelease() bool {
	newest := s.newest()
	if newest == nil || newest.succeeded() || !s.op.AllowReinstall || !s.passed(unhealthySince(newest.object).Add(s.Patience)) {
		return carryOn
	}
	// OLM offers nothing now, and a rollout raises the ceiling only for an offer.
	releases, _ := s.releases(s.sub.Spec)
	if fix, ok := (release.Limits{}).Highest(filter(releases, s.limits.Lists)); ok && above(fix, newest.Release) {
		s.out.Summary.Offered = fix.Version.String()
	}
	return s.reinstall(func(release.Release) bool { return true })
}

// reachJumpedRelease goes to an allowed release that lies between the installed one and an offer
// that is not allowed. OLM cannot be asked for a version, other than a first one.
func (s *situation) reachJumpedRelease(offer release.Release) bool {
	return s.op.AllowReinstall && s.settled() && s.reinstall(func(r release.Release) bool { return above(offer, r) })
}

// reinstall deletes the CSVs, so that the highest suitable release can be installed afresh, and
// reports whether it has something to say. The target is recorded first, and from then on the
// rules for a deleted CSV finish the job. Argo CD keeps running, as no CSV owns it or its CRDs.
func (s *situation) reinstall(suitable func(release.Release) bool) bool {
	if !s.automatic() || !connected(s.catalog(s.sub.Spec)) {
		return false
	}
	// Only a listing shows that there is something to install once the CSVs are gone.
	releases, _ := s.releases(s.sub.Spec)
	target, ok := s.limits.Highest(filter(releases, func(r release.Release) bool { return above(r, s.newest().Release) && suitable(r) }))
	if !ok {
		return false
	}
	// A neighbour can keep the new plan from being made or approved, and so leave no operator at all.
	if obstacles := filter(s.neighbours, s.endangersReinstall); len(obstacles) > 0 {
		s.report(upToDate, plan.Blocked, v1alpha1.ReasonBlockedByNeighbour,
			"the reinstall at %s has not begun, because OLM would plan it together with %s; settle those Subscriptions first",
			target.Version, text.List(names(obstacles)))
		return true
	}
	if !s.windowOpen(upToDate, plan.Held, "the reinstall at %s", target.Version) {
		return true
	}
	s.record.Reinstall = target.CSV
	for _, csv := range s.csvs {
		s.do(upToDate, plan.Delete(csv.object, "delete CSV %s to reinstall the operator at %s", csv.CSV, target.Version))
	}
	return true
}

// endangersReinstall reports whether a neighbour has no CSV, or waits for a person's approval.
func (s *situation) endangersReinstall(n *operatorsv1alpha1.Subscription) bool {
	running := slices.ContainsFunc(s.otherBundles(), func(b bundle) bool { return b.CSV == n.Status.InstalledCSV })
	return !running || manual(n) && n.Status.State != operatorsv1alpha1.SubscriptionStateAtLatest
}

// reinstalling reports whether a release is the target of a reinstall whose CSVs are gone, and the
// policy still wants it. It needs no window: the operator is down until it is installed.
func (s *situation) reinstalling(r release.Release) bool {
	return len(s.csvs) == 0 && r.CSV != "" && r.CSV == s.record.Reinstall &&
		s.automatic() && s.limits.Allows(r) && (above(r, s.record.release()) || s.record.proposed(r))
}
