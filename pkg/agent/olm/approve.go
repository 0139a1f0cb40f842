package olm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// approvedAnnotation has the time at which the agent approved an InstallPlan. It distinguishes the agent's approvals
// from a person's.
const approvedAnnotation = v1alpha1.Group + "/approved-at"

const notListed = "OLM offers %s, which waits until it is seen to be in channel %s"

// approve approves the newest awaited InstallPlan in which every CSV may be approved, or reports why the package's
// plan is not approved. An older plan may qualify where a newer one does not, because it lacks a neighbour's CSV.
func (s *decider) approve() bool {
	var refused *installPlan
	for _, p := range s.plans {
		if !p.pending() || !s.stillAwaited(p) || p.ours != nil && s.whyStale(p) != "" {
			continue
		}
		if (p.ours == nil || s.installsNextRelease(p)) && len(s.unapprovableCSVs(p)) == 0 {
			return s.approvePlan(p)
		}
		if refused == nil || refused.ours == nil && p.ours != nil {
			refused = p
		}
	}
	switch {
	case refused == nil:
		return proceed
	case refused.ours == nil:
		s.report(s.progressCondition(), action.Warning, v1alpha1.ReasonBlockedByNeighbour,
			"InstallPlan %s is left for a person to approve, as it contains %s", name(refused), text.List(s.unapprovableCSVs(refused)))
		return proceed
	case s.next.CSV != "" && !s.installsNextRelease(refused):
		return proceed
	}
	s.reportUnapproved(refused)
	return stop
}

// installsNextRelease reports whether the package's CSV in a plan is the one to install now.
func (s *decider) installsNextRelease(p *installPlan) bool {
	return s.whyNotInstallable(p.ours.Release) == nil && s.inChannel(p) && (len(s.csvs) == 0 || p.ours.CSV == s.next.CSV)
}

func (s *decider) approvePlan(p *installPlan) bool {
	approved := p.DeepCopy()
	approved.Spec.Approved = true
	metav1.SetMetaDataAnnotation(&approved.ObjectMeta, approvedAnnotation, s.Now.UTC().Format(time.RFC3339))
	var way string
	var csvs []string
	for _, b := range p.others {
		csvs = append(csvs, b.CSV)
	}
	if p.ours != nil {
		csvs, way = append(csvs, p.ours.CSV), s.destinationSuffix(p.ours.Release)
		s.recordApproval(p.ours.Release)
	}
	return s.do(s.progressCondition(), action.Patch(p.InstallPlan, approved, "approve the InstallPlan for %s%s", text.List(csvs), way).AsIrreversible())
}

func (s *decider) recordApproval(r operatorversion.Release) {
	if s.record.CSV == "" || s.record.FirstInstall != "" {
		s.record.FirstInstall = r.CSV
	}
	if r.CSV != s.record.CSV || s.record.Unconfirmed {
		if s.record.Hops = sliceutil.Filter(s.record.Hops, s.hasCSV); s.isHop(r) {
			s.record.Hops = append(s.record.Hops, r.CSV)
		}
	}
	s.record.recordPendingUpgrade(r)
}

// whyNotInstallable returns why a release of the package may not be installed now, or nil if it may.
func (s *decider) whyNotInstallable(r operatorversion.Release) *action.Finding {
	refuse := func(outcome action.Outcome, reason, message string, args ...any) *action.Finding {
		if len(s.csvs) == 0 {
			outcome = action.Blocked // With no operator installed, the cluster cannot stay Compliant.
		}
		return new(action.NewFinding(outcome, reason, message, args...))
	}
	first, base := s.neverInstalled(), s.record.release()
	if newest := s.newest(); newest != nil {
		base = newest.Release
	}
	is, how := r.Version.String()+" is available", ""
	if r.Version.String() == s.decision.Summary.Offered {
		is, how = r.Version.String()+" is offered", ", or approve the InstallPlan on the cluster"
	}
	goal, more := s.highestAllowed(r.Version)
	if more {
		how = " to reach " + goal.Version.String() + how
	} else {
		goal = r
	}
	switch {
	case r.Version.IsZero():
		return refuse(action.Blocked, v1alpha1.ReasonUnreadableVersion, "the version of offered CSV %s cannot be read, so only a person can approve it", r.CSV)
	case len(s.csvs) == 0 && r.CSV == base.CSV && !s.record.Unconfirmed && s.mayRestore(r), s.reinstalling(r):
		return nil
	case !s.allowsRelease(r) && s.limits.Lists(r) && s.spec.ExactMaxVersion:
		return refuse(action.Deferred, v1alpha1.ReasonUpgradeNotAllowed, "offered %s, allowed %s by the policy's rollout and maxVersion", r.Version, s.limits)
	case !s.allowsRelease(r):
		return refuse(action.Deferred, v1alpha1.ReasonUpgradeNotAllowed, "offered %s, allowed %s; change operator.versions or operator.maxVersion to take it", r.Version, s.limits)
	case s.channelUnusable:
		return refuse(action.Deferred, v1alpha1.ReasonUpgradeHeld, "%s, and waits until the Subscription can follow the policy's channel", is)
	case first && s.op.StartingCSV != "" && r.CSV != s.op.StartingCSV:
		return refuse(action.Blocked, v1alpha1.ReasonNoAllowedVersion, "offered %s, but operator.startingCSV is %s", r.CSV, s.op.StartingCSV)
	case first && s.spec.Hold == v1alpha1.HoldInstalls:
		return new(awaitingPromotion)
	case first && !s.leadsToProven(r):
		return new(s.unprovenInstall())
	case first && s.lacksPermit():
		return new(awaitingAdmission)
	case first:
		return nil
	case !isNewer(r, base) && !s.record.isPendingUpgrade(r):
		return refuse(action.Deferred, v1alpha1.ReasonUpgradeNotAllowed, "offered %s, which is not newer than %s, and nothing is ever downgraded; check the channel", r.Version, base.CSV)
	case !s.approvesUpgrades() && s.op.UpgradeApproval == v1alpha1.UpgradeAutomatic:
		return refuse(action.Deferred, v1alpha1.ReasonUpgradeHeld, "%s, and waits for the policy's rollout on the hub", is)
	case !s.approvesUpgrades():
		return refuse(action.Deferred, v1alpha1.ReasonUpgradeHeld, "%s and upgradeApproval is None; set it to Automatic%s", is, how)
	case !s.leadsToProven(r) && !s.approved(r):
		return refuse(action.Deferred, v1alpha1.ReasonUpgradeHeld, "%s, and only %s has been approved", is, text.List(s.spec.ApprovedVersions))
	case !s.leadsToProven(r):
		return refuse(action.Deferred, v1alpha1.ReasonVersionNotProven, "%s, and the policy's rollout has proven only %s", is, text.List(s.provenVersions()))
	case len(s.csvs) > 0 && !s.installFinished():
		return refuse(action.Deferred, v1alpha1.ReasonUpgrading, "%s, and waits until %s has finished installing", is, base.CSV)
	case !s.Window.Open:
		return refuse(action.Deferred, s.Window.Reason(), "the upgrade to %s %s", goal.Version, s.Window.Waiting())
	}
	return nil
}

// allowsRelease reports whether the version limits allow a release, even one whose CSV name is not known.
func (s *decider) allowsRelease(r operatorversion.Release) bool {
	_, allowed := s.limits.Destination(operatorversion.Version{}, operatorversion.Channel{r})
	return allowed
}

// unapprovableCSVs names the other operators' CSVs in a plan that the agent has no right to approve.
func (s *decider) unapprovableCSVs(p *installPlan) []string {
	var needed []string
	if p.ours != nil {
		needed = dependencies(*p.ours, p.others)
	} else if newest := s.newest(); newest != nil {
		needed = dependencies(newest.bundle, p.others)
	}
	var obstacles []string
	for _, b := range p.others {
		subs := s.subscriptionsFor(b)
		switch manual := sliceutil.Filter(subs, isManual); {
		case b.belongsTo(s.pkg, s.sub):
			obstacles = append(obstacles, b.CSV+" (a second CSV of "+s.pkg+")")
		case len(manual) > 0:
			obstacles = append(obstacles, fmt.Sprintf("%s (Subscription %s is Manual)", b.CSV, manual[0].Name))
		case len(subs) == 0 && !slices.Contains(needed, b.CSV):
			obstacles = append(obstacles, b.CSV+" (a new operator that "+s.pkg+" does not need)")
		}
	}
	return obstacles
}

// reportUnapproved reports why the package's plan is not approved.
func (s *decider) reportUnapproved(p *installPlan) {
	finding := s.whyNotInstallable(p.ours.Release)
	switch newest := s.newest(); {
	case s.nothingToInstall:
		return
	case s.installsNextRelease(p):
		s.report(s.progressCondition(), action.Blocked, v1alpha1.ReasonBlockedByNeighbour,
			"InstallPlan %s would install %s together with %s; approve it on the cluster, or make that Subscription Automatic",
			name(p), p.ours.CSV, text.List(s.unapprovableCSVs(p)))
		return
	case finding == nil && newest == nil:
		s.reportWaiting(operatorReady, p.CreationTimestamp.Time, v1alpha1.ReasonResolving, "check OLM's package server", notListed, p.ours.CSV, channelName(s.sub.Spec))
		return
	case finding == nil:
		finding = new(action.NewFinding(action.Deferred, v1alpha1.ReasonUpgradeHeld, notListed, p.ours.CSV, channelName(s.sub.Spec)))
	case newest != nil && (finding.Reason == v1alpha1.ReasonUpgradeNotAllowed || finding.Reason == v1alpha1.ReasonVersionNotProven || !s.approved(p.ours.Release)):
		// OLM's offer skips over an allowed release, so report why that release is not being installed.
		if lower, ok := s.highestAllowed(newest.Version); ok {
			finding = cmp.Or(s.whyNotInstallable(lower), finding)
		}
	}
	if len(s.neighbours) > 0 {
		finding.Message += "; this also holds back the upgrades of " + text.List(names(s.neighbours))
	}
	s.reportRefusal(*finding)
}
