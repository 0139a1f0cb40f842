package olm

import (
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// replaceBrokenRelease replaces a CSV that does not succeed. OLM upgrades only from a CSV that has succeeded.
func (s *decider) replaceBrokenRelease() bool {
	newest := s.newest()
	if newest == nil || newest.succeeded() {
		return proceed
	}
	stuck := func() bool { return s.timeReached(unhealthySince(newest.object).Add(s.Patience)) }
	if s.neverRan() && s.firstInstallUnwanted() && (newest.object.Status.Phase == operatorsv1alpha1.CSVPhaseFailed || stuck()) {
		if s.lacksPermit() {
			s.report(upToDate, action.Deferred, v1alpha1.ReasonWaitingForAdmission, "the replacement of CSV %s, which never came up, %s", newest.CSV, window.WaitingForPermit)
			return stop
		}
		s.record.Discarded = true
		return s.do(operatorReady, action.Delete(newest.object, "delete CSV %s, which never came up, to install an allowed version", newest.CSV))
	}
	return s.op.AllowReinstall && stuck() && s.reinstall()
}

// reinstall deletes the CSVs so that the destination can be installed directly, and reports whether it added an action
// or a finding. The target is recorded first, and the rules for a deleted CSV then finish the job. Argo CD keeps
// running, as no CSV owns it or its CRDs.
func (s *decider) reinstall() bool {
	// Delete the CSVs only if the index lists a release to install afterwards.
	channel, _ := s.channelOf(s.sub.Spec)
	target, ok := s.destinationIn(channel, s.newest().Version)
	if !ok || target.CSV == s.record.Unresolvable || !s.approvesUpgrades() || s.newest().Version.IsZero() || s.catalogOutage() || len(s.catalogsDown()) > 0 {
		return false
	}
	// A neighbour could block the new InstallPlan, which would leave the cluster with no operator.
	if obstacles := sliceutil.Filter(s.neighbours, s.mayBlockReinstall); len(obstacles) > 0 {
		s.report(upToDate, action.Blocked, v1alpha1.ReasonBlockedByNeighbour,
			"the reinstall at %s has not begun, because OLM would plan it together with %s; finish or approve the installs of those Subscriptions first",
			target.Version, text.List(names(obstacles)))
		return true
	}
	if !s.windowOpen(upToDate, action.Deferred, "the reinstall at %s", target.Version) {
		return true
	}
	s.record.Reinstall = target.CSV
	for _, csv := range s.csvs {
		s.do(upToDate, action.Delete(csv.object, "delete CSV %s to reinstall the operator at %s", csv.CSV, target.Version))
	}
	return true
}

// mayBlockReinstall reports whether a neighbour has no CSV, or waits for a person's approval.
func (s *decider) mayBlockReinstall(n *operatorsv1alpha1.Subscription) bool {
	running := slices.ContainsFunc(s.otherBundles(), func(b bundle) bool { return b.CSV == n.Status.InstalledCSV })
	return !running || isManual(n) && n.Status.State != operatorsv1alpha1.SubscriptionStateAtLatest
}

// reinstalling reports whether a release is the target of a reinstall whose CSVs are gone, and the
// policy still wants it. It needs no window: the operator is down until it is installed.
func (s *decider) reinstalling(r operatorversion.Release) bool {
	return len(s.csvs) == 0 && r.CSV != "" && r.CSV == s.record.Reinstall &&
		s.approvesUpgrades() && s.limits.Allows(r) && s.approved(r) && (isNewer(r, s.record.release()) || s.record.isPendingUpgrade(r))
}
