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
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// approvedAnnotation is when the agent approved a plan. It tells its approvals from a person's.
const approvedAnnotation = v1alpha1.Group + "/approved-at"

const notListed = "OLM offers %s, which waits until it is seen to be in channel %s"

// approve approves the newest current plan in which every CSV passes, or says what holds the
// package's own. An older plan may pass where a newer does not, since it lacks a neighbour's CSV.
func (s *situation) approve() bool {
	var refused *installPlan
	for _, p := range s.plans {
		if !p.pending() || !s.current(p) || p.ours != nil && s.staleness(p) != "" {
			continue
		}
		if (p.ours == nil || s.due(p)) && len(s.obstacles(p)) == 0 {
			return s.approvePlan(p)
		}
		if refused == nil || refused.ours == nil && p.ours != nil {
			refused = p
		}
	}
	switch {
	case refused == nil:
		return carryOn
	case refused.ours == nil:
		s.report(s.progress(), action.Warning, v1alpha1.ReasonBlockedByNeighbour,
			"InstallPlan %s is left for a person to approve, as it holds %s", name(refused), text.List(s.obstacles(refused)))
		return carryOn
	case s.next.CSV != "" && !s.due(refused):
		return carryOn
	}
	s.hold(refused)
	return stop
}

// due reports whether the package's CSV in a plan is the one to install now.
func (s *situation) due(p *installPlan) bool {
	return s.refusal(p.ours.Release) == nil && s.inChannel(p) && (len(s.csvs) == 0 || p.ours.CSV == s.next.CSV)
}

func (s *situation) approvePlan(p *installPlan) bool {
	approved := p.DeepCopy()
	approved.Spec.Approved = true
	metav1.SetMetaDataAnnotation(&approved.ObjectMeta, approvedAnnotation, s.Now.UTC().Format(time.RFC3339))
	var way string
	var csvs []string
	for _, b := range p.others {
		csvs = append(csvs, b.CSV)
	}
	if p.ours != nil {
		csvs, way = append(csvs, p.ours.CSV), s.onTheWay(p.ours.Release)
		s.recordApproval(p.ours.Release)
	}
	return s.do(s.progress(), action.Patch(p.InstallPlan, approved, "approve the InstallPlan for %s%s", text.List(csvs), way).AsIrreversible())
}

func (s *situation) recordApproval(r operatorversion.Release) {
	if s.record.CSV == "" || s.record.FirstInstall != "" {
		s.record.FirstInstall = r.CSV
	}
	if r.CSV != s.record.CSV || s.record.Unconfirmed {
		if s.record.Hops = filter(s.record.Hops, s.hasCSV); s.isHop(r) {
			s.record.Hops = append(s.record.Hops, r.CSV)
		}
	}
	s.record.propose(r)
}

// refusal returns why a release of the package may not be installed now, or nil if it may.
func (s *situation) refusal(r operatorversion.Release) *action.Finding {
	refuse := func(outcome action.Outcome, reason, message string, args ...any) *action.Finding {
		if len(s.csvs) == 0 {
			outcome = action.Blocked // There is no operator to be content with.
		}
		return new(action.NewFinding(outcome, reason, message, args...))
	}
	first, base := s.neverInstalled(), s.record.release()
	if newest := s.newest(); newest != nil {
		base = newest.Release
	}
	is, how := r.Version.String()+" is available", ""
	if r.Version.String() == s.out.Summary.Offered {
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
	case len(s.csvs) == 0 && r.CSV == base.CSV && !s.record.Unconfirmed && s.limits.Lists(r), s.reinstalling(r):
		return nil
	case !s.allows(r) && s.limits.Lists(r) && s.spec.ExactMaxVersion:
		return refuse(action.Deferred, v1alpha1.ReasonUpgradeNotAllowed, "offered %s, allowed %s by the policy's rollout and maxVersion", r.Version, s.limits)
	case !s.allows(r):
		return refuse(action.Deferred, v1alpha1.ReasonUpgradeNotAllowed, "offered %s, allowed %s; change operator.versions or operator.maxVersion to take it", r.Version, s.limits)
	case s.offChannel:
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
	case !above(r, base) && !s.record.proposed(r):
		return refuse(action.Deferred, v1alpha1.ReasonUpgradeNotAllowed, "offered %s, which is not newer than %s, and nothing is ever downgraded; check the channel", r.Version, base.CSV)
	case !s.automatic() && s.op.UpgradeApproval == v1alpha1.UpgradeAutomatic:
		return refuse(action.Deferred, v1alpha1.ReasonUpgradeHeld, "%s, and waits for the policy's rollout on the hub", is)
	case !s.automatic():
		return refuse(action.Deferred, v1alpha1.ReasonUpgradeHeld, "%s and upgradeApproval is None; set it to Automatic%s", is, how)
	case !s.leadsToProven(r):
		return refuse(action.Deferred, v1alpha1.ReasonVersionNotProven, "%s, and the policy's rollout has proven only %s", is, text.List(s.provenVersions()))
	case len(s.csvs) > 0 && !s.settled():
		return refuse(action.Deferred, v1alpha1.ReasonUpgrading, "%s, and waits until %s has finished installing", is, base.CSV)
	case !s.Window.Open:
		return refuse(action.Deferred, s.Window.Reason(), "the upgrade to %s %s", goal.Version, s.Window.Waiting())
	}
	return nil
}

// allows is for a release whose CSV name may not be known.
func (s *situation) allows(r operatorversion.Release) bool {
	_, allowed := s.limits.Destination(operatorversion.Version{}, operatorversion.Channel{r})
	return allowed
}

// obstacles names the other operators' CSVs in a plan that the agent has no right to approve.
func (s *situation) obstacles(p *installPlan) []string {
	var needed []string
	if p.ours != nil {
		needed = dependencies(*p.ours, p.others)
	} else if newest := s.newest(); newest != nil {
		needed = dependencies(newest.bundle, p.others)
	}
	var obstacles []string
	for _, b := range p.others {
		subs := s.subscriptionsFor(b)
		switch held := filter(subs, manual); {
		case b.of(s.pkg, s.sub):
			obstacles = append(obstacles, b.CSV+" (a second CSV of "+s.pkg+")")
		case len(held) > 0:
			obstacles = append(obstacles, fmt.Sprintf("%s (Subscription %s is Manual)", b.CSV, held[0].Name))
		case len(subs) == 0 && !slices.Contains(needed, b.CSV):
			obstacles = append(obstacles, b.CSV+" (a new operator that "+s.pkg+" does not need)")
		}
	}
	return obstacles
}

// hold says why the package's plan is not approved.
func (s *situation) hold(p *installPlan) {
	finding := s.refusal(p.ours.Release)
	switch newest := s.newest(); {
	case s.unstarted:
		return
	case s.due(p):
		s.report(s.progress(), action.Blocked, v1alpha1.ReasonBlockedByNeighbour,
			"InstallPlan %s would install %s together with %s; approve it on the cluster, or make that Subscription Automatic",
			name(p), p.ours.CSV, text.List(s.obstacles(p)))
		return
	case finding == nil && newest == nil:
		s.await(operatorReady, p.CreationTimestamp.Time, v1alpha1.ReasonResolving, "check OLM's package server", notListed, p.ours.CSV, channelName(s.sub.Spec))
		return
	case finding == nil:
		finding = new(action.NewFinding(action.Deferred, v1alpha1.ReasonUpgradeHeld, notListed, p.ours.CSV, channelName(s.sub.Spec)))
	case newest != nil && (finding.Reason == v1alpha1.ReasonUpgradeNotAllowed || finding.Reason == v1alpha1.ReasonVersionNotProven):
		// The offer jumps over a release that is allowed, so what holds that one is the news.
		if lower, ok := s.highestAllowed(newest.Version); ok {
			finding = cmp.Or(s.refusal(lower), finding)
		}
	}
	if len(s.neighbours) > 0 {
		finding.Message += "; this also holds back the upgrades of " + text.List(names(s.neighbours))
	}
	s.reportRefusal(*finding)
}
