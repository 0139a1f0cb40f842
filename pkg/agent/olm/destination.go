package olm

import (
	"cmp"
	"maps"
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// channelForReports returns a Subscription's channel, and the name of the catalog's newest channel. While a catalog or
// the package server restarts, it falls back to the values in the status, so it must not be used for approvals.
func (s *decider) channelForReports(spec *operatorsv1alpha1.SubscriptionSpec) (channel operatorversion.Channel, newest string) {
	if spec == nil {
		return nil, ""
	}
	if p := s.packageOf(spec); p != nil {
		if channel, _ = s.channelOf(spec); len(p.Channels) > 0 {
			newest = p.channelNames()[0]
		}
		return channel, newest
	}
	if !s.indexGone() && s.Reported.Channel == cmp.Or(spec.Channel, s.Reported.Channel) {
		return operatorversion.ParseChannel(s.Reported.ChannelVersions), s.Reported.NewestChannel
	}
	return nil, ""
}

// highestAllowed returns the highest release above a version that versions, maxVersion and the permit
// allow, whether or not the agent may approve it.
func (s *decider) highestAllowed(from operatorversion.Version) (operatorversion.Release, bool) {
	return s.destinationIn(s.knownReleases(), from)
}

// knownReleases returns the releases that the Subscription's channel is known to have.
func (s *decider) knownReleases() operatorversion.Channel {
	channel, _ := s.channelForReports(s.wantedSpec)
	if len(channel) == 0 && s.sub != nil {
		// If the channel cannot be listed, only the releases that OLM has planned are known to exist.
		if offer := s.validOffer(); offer != nil {
			channel = operatorversion.NewChannel([]operatorversion.Release{offer.ours.Release, s.next})
		}
	}
	return channel
}

// destination returns the release that enforcing the policy leads to, or the zero value if there is none.
func (s *decider) destination() operatorversion.Release {
	var at operatorversion.Release
	switch newest := s.newest(); {
	case newest != nil:
		at = newest.Release
	case s.nothingToInstall || s.wantedSpec == nil:
		return at
	case s.wantedSpec.StartingCSV != "":
		at = newRelease(s.wantedSpec.StartingCSV, "")
	default:
		at, _ = s.highestAllowed(operatorversion.Version{})
	}
	if p := s.runningPlan(); p != nil && isNewer(p.ours.Release, at) {
		at = p.ours.Release
	}
	if higher, ok := s.limits.Upgrade(at.Version, s.knownReleases()); ok && !s.channelUnusable {
		return higher
	}
	return at
}

// destinationSuffix returns ", on the way to VERSION" for a release that is only a hop, and otherwise "".
func (s *decider) destinationSuffix(hop operatorversion.Release) string {
	if destination := s.destination(); isNewer(destination, hop) {
		return ", on the way to " + destination.Version.String()
	}
	return ""
}

// isHop reports whether a release is about to be installed only to get to a later one.
func (s *decider) isHop(r operatorversion.Release) bool {
	if _, listed := s.channelOf(s.sub.Spec); listed {
		return isNewer(s.destination(), r)
	}
	return s.approvesUpgrades() && slices.ContainsFunc(s.namedReleases(), func(named operatorversion.Release) bool { return isNewer(named, r) })
}

func (s *decider) summariseUpgrade() {
	status := &s.decision.Summary.Upgrade
	channel, newest := s.channelForReports(s.wantedSpec)
	status.DestinationVersion = s.destination().Version.String()
	status.ChannelHead, status.NewestChannel = channel.Head().Version.String(), newest
	status.ChannelVersions = channel[max(len(channel)-v1alpha1.MaxChannelVersions, 0):].String()
	if s.wantedSpec != nil {
		status.Channel, status.Behind = s.wantedSpec.Channel, s.lag(channel)
	}
	if running := s.running(); running != nil && slices.Contains(s.record.Hops, running.CSV) {
		_, more := s.highestAllowed(running.Version)
		// The installed version is reported as a hop until the agent has seen that no higher release is allowed.
		cannotTell := len(channel) == 0 && s.sub != nil && s.validOffer() == nil && s.catalogOutage()
		status.PassingThrough = more || !s.installFinished() || cannotTell
	}
}

// lag says how far the operator is behind its catalog. It takes the answer of channelForReports.
func (s *decider) lag(channel operatorversion.Channel) v1alpha1.CatalogLag {
	running, p := s.running(), s.packageOf(s.wantedSpec)
	switch {
	case running != nil && p != nil:
		return operatorversion.Lag(running.Version, operatorversion.NewChannel(slices.Concat(slices.Collect(maps.Values(p.Channels))...)))
	case running != nil && len(channel) > 0:
		return s.Reported.Behind
	}
	return v1alpha1.CatalogLag{}
}

// reportUpgrade reports whether the installed release is the newest in its channel, and if not, why. It runs after the
// rules, so that a more specific finding of theirs takes precedence.
func (s *decider) reportUpgrade() {
	installed := s.newest().Version
	channel, _ := s.channelForReports(s.wantedSpec)
	higher, exists := s.highestAllowed(installed)
	switch offered := s.decision.Summary.Offered; {
	case exists && s.whyNotInstallable(higher) != nil:
		s.reportRefusal(*s.whyNotInstallable(higher))
	case exists && s.catalogOutage():
		s.report(upToDate, action.Deferred, v1alpha1.ReasonCatalogUnavailable, "the upgrade to %s waits until OLM can reach every catalog", higher.Version)
	case exists && s.wantsRequest:
		s.report(upToDate, action.Progressing, v1alpha1.ReasonResolving, "OLM has yet to plan the upgrade to %s", higher.Version)
	case exists && s.mayUpgrade:
		s.awaitResolution()
	case exists || offered != "":
		s.report(upToDate, action.Deferred, v1alpha1.ReasonUpgradeHeld, "%s is offered, and waits until the operator is healthy", cmp.Or(offered, higher.Version.String()))
	case isNewer(channel.Head(), s.newest().Release):
		s.reportRefusal(*s.whyNotInstallable(channel.Head()))
	default:
		s.report(upToDate, action.Met, v1alpha1.ReasonUpToDate, "OLM offers no upgrade from %s in channel %s", installed, channelName(s.sub.Spec))
	}
}

func (s *decider) reportRefusal(finding action.Finding) {
	if v1alpha1.WaitsToBegin(finding.Reason) {
		s.decision.Recheck(s.Window.Opens)
	}
	s.decision.Report(s.progressCondition(), finding)
}

// checkCeiling reports a maxVersion that is below every release of the channel. That is Blocked for a cluster that is
// also below the channel, since it would never be patched again, unless the rollout set the ceiling and will raise it.
func (s *decider) checkCeiling() {
	channel, _ := s.channelForReports(s.wantedSpec)
	if newest := s.newest(); newest != nil && !s.neverRan() && s.limits.BelowChannel(channel) {
		outcome := action.Blocked
		if s.spec.ExactMaxVersion || !isNewer(channel[0], newest.Release) {
			outcome = action.Deferred
		}
		s.report(upToDate, outcome, v1alpha1.ReasonCeilingBelowChannel,
			"maxVersion %s is below all of channel %s, which has %s to %s; raise it, or choose an older operator.channel",
			s.op.MaxVersion, channelName(s.wantedSpec), channel[0].Version, channel.Head().Version)
	}
}
