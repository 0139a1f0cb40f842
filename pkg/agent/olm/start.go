package olm

import (
	"cmp"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

var awaitingPromotion = action.NewFinding(action.Progressing, v1alpha1.ReasonWaitingForPromotion,
	"the operator is not installed until a version has been promoted; see the policy's Promoted condition on the hub")

// chooseStart sets the startingCSV of a Subscription that has no CSV. If no version may be installed, it reports the
// cause and returns false.
func (s *decider) chooseStart(sub *operatorsv1alpha1.Subscription) bool {
	if s.record.CSV != "" {
		return s.chooseRestore(sub.Spec)
	}
	if s.channelUnusable {
		return false
	}
	if s.spec.Hold == v1alpha1.HoldInstalls {
		s.decision.Report(operatorReady, awaitingPromotion)
		return false
	}
	if start := s.op.StartingCSV; start != "" || s.limits.Unlimited() && !s.limitedToProven() {
		if start != "" && !s.limits.Allows(newRelease(start, "")) {
			s.report(operatorReady, action.Blocked, v1alpha1.ReasonNoAllowedVersion,
				"startingCSV %s is above maxVersion %s; lower the one or raise the other", start, s.op.MaxVersion)
			return false
		}
		if start != "" && !s.leadsToProven(newRelease(start, "")) {
			s.decision.Report(operatorReady, s.unprovenInstall())
			return false
		}
		sub.Spec.StartingCSV = start
		return true
	}
	releases, listed := s.channelOf(sub.Spec)
	if !listed {
		return s.probeStartingCSV(sub)
	}
	if _, ok := s.limits.Destination(operatorversion.Version{}, releases); !ok {
		s.report(operatorReady, action.Blocked, v1alpha1.ReasonNoAllowedVersion,
			"channel %s of catalog %s has no allowed version: offered %s, allowed %s; change operator.channel, operator.versions or operator.maxVersion",
			sub.Spec.Channel, catalogName(sub.Spec), cmp.Or(releases.Head().Version.String(), "nothing"), s.limits)
		return false
	}
	highest, ok := s.destinationIn(releases, operatorversion.Version{})
	if !ok {
		s.decision.Report(operatorReady, s.unprovenInstall())
		return false
	}
	sub.Spec.StartingCSV = highest.CSV
	return true
}

// chooseRestore sets startingCSV to the release that was installed before its CSV was deleted. If that release cannot
// be restored, it chooses the nearest newer one, under the rules for an upgrade.
func (s *decider) chooseRestore(spec *operatorsv1alpha1.SubscriptionSpec) bool {
	// OLM cannot resolve the target of the reinstall, so go back to the previous release.
	if s.record.Reinstall != "" && spec.StartingCSV == s.record.Reinstall && s.failure.persistent && s.notes.Resolution.exhausted() {
		s.record.Unresolvable, s.record.Reinstall = s.record.Reinstall, ""
	}
	if s.reinstalling(newRelease(s.record.Reinstall, "")) {
		spec.StartingCSV = s.record.Reinstall
		return true
	}
	was := s.record.release()
	releases, listed := s.channelOf(spec)
	var obstacle string
	switch {
	case !s.mayRestore(was):
		obstacle = "operator.versions does not allow it"
	case listed && !releases.Has(was.CSV):
		obstacle = "channel " + spec.Channel + " does not have it"
	case s.record.Unconfirmed:
		obstacle = "the upgrade to it may never have finished"
	default:
		spec.StartingCSV = was.CSV
		return true
	}

	if !listed {
		releases = append(s.namedReleases(), was)
	}
	newer := sliceutil.Filter(releases, func(r operatorversion.Release) bool {
		return s.limits.Allows(r) && s.leadsToProven(r) && (isNewer(r, was) || s.record.isPendingUpgrade(r))
	})
	if len(newer) == 0 || !s.approvesUpgrades() {
		s.report(operatorReady, action.Blocked, v1alpha1.ReasonCannotRestore,
			"CSV %s was deleted and cannot be put back, as %s; make it available and allowed, or allow a newer version with upgradeApproval: Automatic",
			was.CSV, obstacle)
		return false
	}
	next := slices.MinFunc(newer, func(a, b operatorversion.Release) int { return a.Version.Compare(b.Version) })
	if !s.windowOpen(operatorReady, action.Failing, "CSV %s was deleted and cannot be put back, as %s; the upgrade to %s", was.CSV, obstacle, next.Version) {
		return false
	}
	spec.StartingCSV = next.CSV
	return true
}

// isNewer reports whether r is known to be newer than base.
func isNewer(r, base operatorversion.Release) bool {
	return !base.Version.IsZero() && r.Version.Compare(base.Version) > 0
}

// probeStartingCSV finds a version for a first install when the channel cannot be listed. It tries the channel's head,
// and then each version that the policy names, highest first, until OLM offers an allowed one.
func (s *decider) probeStartingCSV(sub *operatorsv1alpha1.Subscription) bool {
	const head = ""
	current := sub.Spec.StartingCSV
	if (current == head || s.mayEndAt(newRelease(current, ""))) && !s.startRejected(sub.Spec) {
		return true
	}
	p := &s.notes.Probes
	if cause := s.causeDigest(); p.Cause != cause {
		*p = probes{Cause: cause}
	}
	if !slices.Contains(p.Tried, current) {
		p.Tried = append(p.Tried, current)
	}
	s.setNotes(sub)

	candidates := []string{head}
	for _, r := range s.namedReleases() {
		candidates = append(candidates, r.CSV)
	}
	if untried := sliceutil.Filter(candidates, func(csv string) bool { return !slices.Contains(p.Tried, csv) }); len(untried) > 0 {
		sub.Spec.StartingCSV = untried[0]
		return true
	}
	if s.limitedToProven() {
		s.decision.Report(operatorReady, s.unprovenInstall())
		return false
	}
	s.report(operatorReady, action.Blocked, v1alpha1.ReasonNoAllowedVersion,
		"no allowed version was found: offered %s, allowed %s; OLM's PackageManifest API does not list the channel, so no version can be chosen from a range: repair it, or set operator.startingCSV",
		cmp.Or(s.decision.Summary.Offered, "none of those named"), s.limits)
	return false
}

// startRejected reports whether OLM has resolved exactly this spec, and either offered a version that is not allowed
// or did not find the startingCSV.
func (s *decider) startRejected(spec *operatorsv1alpha1.SubscriptionSpec) bool {
	if s.sub == nil || !sameChannel(spec, s.sub.Spec) {
		return false
	}
	if _, changed := s.observeChannel(spec); changed && s.spec.Enforced() {
		return false
	}
	if offer := s.validOffer(); offer != nil {
		return !s.mayEndAt(offer.ours.Release)
	}
	return spec.StartingCSV != "" && strings.Contains(s.failure.message, "with name "+spec.StartingCSV+" in channel "+spec.Channel+" ")
}
