package olm

import (
	"cmp"
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// lastListing returns a Subscription's channel, for reports only. While a catalog or the package
// server restarts, that is the channel as it was last reported.
func (s *situation) lastListing(spec *operatorsv1alpha1.SubscriptionSpec) (channel operatorversion.Channel, newest string) {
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
func (s *situation) highestAllowed(from operatorversion.Version) (operatorversion.Release, bool) {
	channel, _ := s.lastListing(s.following)
	if len(channel) == 0 && s.sub != nil {
		// With no listing, only what OLM offers is known to exist.
		if offer := s.validOffer(); offer != nil {
			channel = operatorversion.NewChannel([]operatorversion.Release{offer.ours.Release, s.next})
		}
	}
	return s.destinationIn(channel, from)
}

// destination returns where enforce takes the operator, or the zero value if there is nowhere.
func (s *situation) destination() operatorversion.Release {
	var at operatorversion.Release
	switch newest := s.newest(); {
	case newest != nil:
		at = newest.Release
	case s.unstarted || s.following == nil:
		return at
	case s.following.StartingCSV != "":
		at = newRelease(s.following.StartingCSV, "")
	default:
		at, _ = s.highestAllowed(operatorversion.Version{})
	}
	if p := s.runningPlan(); p != nil && above(p.ours.Release, at) {
		at = p.ours.Release
	}
	if higher, ok := s.highestAllowed(at.Version); ok && s.automatic() {
		return higher
	}
	return at
}

// onTheWay completes a message about a release that is not the destination.
func (s *situation) onTheWay(hop operatorversion.Release) string {
	if destination := s.destination(); above(destination, hop) {
		return ", on the way to " + destination.Version.String()
	}
	return ""
}

// isHop reports whether a release is about to be installed only to get to a later one.
func (s *situation) isHop(r operatorversion.Release) bool {
	if _, listed := s.channelOf(s.sub.Spec); listed {
		return above(s.destination(), r)
	}
	return s.automatic() && slices.ContainsFunc(s.namedReleases(), func(named operatorversion.Release) bool { return above(named, r) })
}

func (s *situation) summariseUpgrade() {
	status := &s.out.Summary.Upgrade
	channel, newest := s.lastListing(s.following)
	status.DestinationVersion = s.destination().Version.String()
	status.ChannelHead, status.NewestChannel = channel.Head().Version.String(), newest
	status.ChannelVersions = channel[max(len(channel)-v1alpha1.MaxChannelVersions, 0):].String()
	if s.following != nil {
		status.Channel = s.following.Channel
	}
	if running := s.running(); running != nil && slices.Contains(s.record.Hops, running.CSV) {
		_, more := s.highestAllowed(running.Version)
		// A hop stays one until nothing higher is seen to be allowed.
		cannotTell := len(channel) == 0 && s.sub != nil && s.validOffer() == nil && s.outage()
		status.PassingThrough = more || !s.settled() || cannotTell
	}
}

// reportUpgrade says how the installed release stands in its channel. It comes after the rules, so
// that their account of a cause takes precedence.
func (s *situation) reportUpgrade() {
	installed := s.newest().Version
	channel, _ := s.lastListing(s.following)
	higher, exists := s.highestAllowed(installed)
	switch offered := s.out.Summary.Offered; {
	case exists && s.refusal(higher) != nil:
		s.reportRefusal(*s.refusal(higher))
	case exists && s.outage():
		s.report(upToDate, action.Deferred, v1alpha1.ReasonCatalogUnavailable, "the upgrade to %s waits until OLM can reach every catalog", higher.Version)
	case exists && s.wantsRequest:
		s.report(upToDate, action.Progressing, v1alpha1.ReasonResolving, "OLM has yet to plan the upgrade to %s", higher.Version)
	case exists && s.mayUpgrade:
		s.awaitResolution()
	case exists || offered != "":
		s.report(upToDate, action.Deferred, v1alpha1.ReasonUpgradeHeld, "%s is offered, and waits until the operator is in order", cmp.Or(offered, higher.Version.String()))
	case above(channel.Head(), s.newest().Release):
		s.reportRefusal(*s.refusal(channel.Head()))
	default:
		s.report(upToDate, action.Met, v1alpha1.ReasonUpToDate, "OLM offers no upgrade from %s in channel %s", installed, channelName(s.sub.Spec))
	}
}

func (s *situation) reportRefusal(finding action.Finding) {
	if v1alpha1.WaitsToBegin(finding.Reason) {
		s.out.Recheck(s.Window.Opens)
	}
	s.out.Report(s.progress(), finding)
}

// checkCeiling reports a maxVersion under the whole channel. A cluster that has yet to enter the
// channel would never be patched again, unless the ceiling is the rollout's and will rise.
func (s *situation) checkCeiling() {
	channel, _ := s.lastListing(s.following)
	if newest := s.newest(); newest != nil && !s.neverRan() && s.limits.BelowChannel(channel) {
		outcome := action.Blocked
		if s.spec.ExactMaxVersion || !above(channel[0], newest.Release) {
			outcome = action.Deferred
		}
		s.report(upToDate, outcome, v1alpha1.ReasonCeilingBelowChannel,
			"maxVersion %s is below all of channel %s, which holds %s to %s; raise it, or choose an older operator.channel",
			s.op.MaxVersion, channelName(s.following), channel[0].Version, channel.Head().Version)
	}
}
