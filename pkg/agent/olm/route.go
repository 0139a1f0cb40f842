package olm

import (
	"cmp"
	"fmt"
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// routeNote records what OLM has answered about upgrades from the installed CSV. No API lists a catalog's upgrade
// edges, so the agent learns them through requests.
type routeNote struct {
	// Cause is a digest of the installed CSV, the policy and the channel's entries.
	Cause string `json:"cause"`
	// Refused are the CSVs that cannot replace the installed one.
	Refused []string `json:"refused,omitempty"`
	// Detail is OLM's message for a refusal that had a cause other than a missing edge.
	Detail string `json:"detail,omitempty"`
	// BlockedHop is a CSV that can replace the installed one, but that the policy does not allow.
	BlockedHop string `json:"blockedHop,omitempty"`
	// Confirmed is a CSV that OLM had planned by itself, and has planned again for a request.
	Confirmed string `json:"confirmed,omitempty"`
}

func (s *decider) routeCause() string {
	var installed string
	if newest := s.newest(); newest != nil {
		installed = newest.CSV
	}
	return s.causeDigest(installed, s.sub.Spec.StartingCSV)
}

// currentRoute returns the stored route note, or an empty one if the installed CSV, the policy or the channel has
// changed since.
func (s *decider) currentRoute() routeNote {
	if cause := s.routeCause(); s.notes.Route.Cause != cause {
		return routeNote{Cause: cause}
	}
	return s.notes.Route
}

// chooseNextHop sets s.next. Later rules approve that release if OLM has planned it, and request it if not.
func (s *decider) chooseNextHop() bool {
	offer := s.validOffer()
	switch {
	case len(s.csvs) == 0:
		// For a first install or a restore, startingCSV chooses the release. A request may still be needed to verify
		// its channel.
		if offer != nil && !s.verifiedWithoutRequest(offer) && s.whyNotInstallable(offer.ours.Release) == nil {
			s.next = offer.ours.Release
		}
	case s.installFinished() && s.approvesUpgrades():
		hops := s.possibleHops(offer)
		s.mayUpgrade = s.Window.Open
		s.noNextHop = len(hops) == 0 || !s.limits.Allows(hops[0]) && s.currentRoute().BlockedHop != ""
		if s.mayUpgrade && !s.noNextHop {
			s.next = hops[0]
		}
	}
	confirmed := offer != nil && offer.ours.CSV == s.next.CSV && s.currentRoute().Confirmed == s.next.CSV
	s.wantsRequest = s.next.CSV != "" && !confirmed && !s.catalogOutage() && !s.failure.persistent
	return proceed
}

// possibleHops returns the releases that OLM has not refused as the next hop, in the order in which to try them.
//
// Higher releases come first, since they leave fewer hops. OLM's own offer is the highest successor that it knows, so
// the releases above the offer come after those at or below it. Releases that the policy does not allow come last, and
// are requested only to find out which one blocks the path.
func (s *decider) possibleHops(offer *installPlan) []operatorversion.Release {
	var offered operatorversion.Release
	if offer != nil {
		offered = offer.ours.Release
	}
	channel, listed := s.channelOf(s.sub.Spec)
	if listed {
		destination, _ := s.destinationIn(channel, s.newest().Version)
		channel = channel.UpTo(destination.Version)
	} else {
		channel = sliceutil.Filter(operatorversion.NewChannel(append(s.namedReleases(), offered)).UpTo(offered.Version), s.proven)
		// Keep an offer that is not allowed only if it may be from an earlier channel. It could then hide an allowed
		// offer, and a request reveals that.
		if s.notes.Channel.Entries != "" || s.sub.Generation <= 1 || s.catalogOutage() || s.currentRoute().Confirmed == offered.CSV {
			channel = sliceutil.Filter(channel, s.limits.Allows)
		}
	}
	// If OLM now offers a CSV that it refused earlier, that refusal no longer applies.
	refused := sliceutil.Filter(s.currentRoute().Refused, func(csv string) bool { return csv != offered.CSV })
	hops := sliceutil.Filter(channel, func(r operatorversion.Release) bool {
		return isNewer(r, s.newest().Release) && !slices.Contains(refused, r.CSV)
	})
	slices.SortFunc(hops, func(a, b operatorversion.Release) int {
		return cmp.Or(
			trueFirst(s.limits.Allows(a), s.limits.Allows(b)),
			trueFirst(a.Version.Compare(offered.Version) <= 0, b.Version.Compare(offered.Version) <= 0),
			b.Version.Compare(a.Version))
	})
	return hops
}

// recordRouteAnswer records OLM's answer about the next hop, unless the answer is a plan that can be approved.
func (s *decider) recordRouteAnswer() bool {
	if s.next.CSV == "" {
		return proceed
	}
	answers := s.currentRoute()
	offer, request := s.validOffer(), s.request()
	offered := offer != nil && offer.ours.CSV == s.next.CSV
	switch _, listed := s.channelOf(s.sub.Spec); {
	case request != nil && s.requestRefused(request) && !slices.Contains(answers.Refused, s.next.CSV):
		answers.Refused = append(slices.Clone(answers.Refused), s.next.CSV)
		answers.Detail = cmp.Or(answers.Detail, s.readFailure(request).aboutBundles())
	case offered && listed && !s.limits.Allows(s.next) && len(s.csvs) > 0:
		answers.BlockedHop = s.next.CSV
	case offered && request != nil && request.Status.CurrentCSV == s.next.CSV && answers.Confirmed != s.next.CSV &&
		(!refersTo(request, offer) || !refersTo(s.sub, offer)):
		// The request must be deleted before the approval. While two Subscriptions of a package refer to different
		// plans, OLM relabels both plans endlessly, and runs neither.
		answers.Confirmed = s.next.CSV
	default:
		return proceed
	}
	s.notes.Route = answers
	if !s.spec.Enforced() {
		return s.chooseNextHop()
	}
	return s.do(s.progressCondition(), s.writeNotes("note OLM's answer about %s", s.next.CSV))
}

// inChannel reports whether a plan's CSV is known to be in the Subscription's current channel and catalog. A plan does
// not name its channel, and OLM may finish creating one long after the channel changed.
func (s *decider) inChannel(p *installPlan) bool {
	if s.verifiedWithoutRequest(p) {
		return true
	}
	_, listed := s.channelOf(s.sub.Spec)
	request := s.request()
	return !listed && !s.catalogOutage() && (request != nil && request.Status.CurrentCSV == p.ours.CSV || s.currentRoute().Confirmed == p.ours.CSV)
}

// verifiedWithoutRequest reports whether a plan's CSV is known to be in the channel without a request: the index lists
// it, or it is the first install of a Subscription that has never been edited.
func (s *decider) verifiedWithoutRequest(p *installPlan) bool {
	if channel, listed := s.channelOf(s.sub.Spec); listed {
		return channel.Has(p.ours.CSV)
	}
	return len(s.csvs) == 0 && s.sub.Generation <= 1
}

// outsideChannel reports whether a plan's CSV is known not to be in the Subscription's current channel.
func (s *decider) outsideChannel(p *installPlan) bool {
	if channel, listed := s.channelOf(s.sub.Spec); listed {
		return !channel.Has(p.ours.CSV) && !p.ours.Version.IsZero()
	}
	return slices.Contains(s.currentRoute().Refused, p.ours.CSV)
}

// validOffer returns the offer, unless it is known to be stale or from another channel.
func (s *decider) validOffer() *installPlan {
	if offer := s.offer(); offer != nil && s.whyStale(offer) == "" && !s.outsideChannel(offer) {
		return offer
	}
	return nil
}

// reportNoUpgradePath reports why a cluster that may upgrade has no next hop to its destination.
func (s *decider) reportNoUpgradePath() bool {
	channel, listed := s.channelOf(s.sub.Spec)
	if !s.noNextHop || !listed {
		return proceed
	}
	installed, answers := s.newest().Version, s.currentRoute()
	destination, exists := s.destinationIn(channel, installed)
	switch offer := s.validOffer(); {
	case !exists:
	case offer != nil && isNewer(offer.ours.Release, destination) && answers.Detail == "" && s.op.AllowReinstall && s.reinstall():
		return stop
	case answers.BlockedHop != "":
		hop := newRelease(answers.BlockedHop, "").Version
		edit := fmt.Sprintf("add %s to operator.versions", hop)
		if slices.ContainsFunc(channel.UpTo(destination.Version), func(r operatorversion.Release) bool { return r.Version.Compare(hop) > 0 && !s.limits.Allows(r) }) {
			edit += fmt.Sprintf(`, or ">=%s <=%s" in case more hops follow`, hop.Base(), destination.Version.Base())
		}
		s.report(upToDate, action.Blocked, v1alpha1.ReasonHopNotAllowed,
			"the upgrade path from %s to %s leads through %s, which is not allowed; %s", installed, destination.Version, hop, edit)
	default:
		s.report(upToDate, action.Blocked, v1alpha1.ReasonNoUpgradePath,
			"channel %s has no upgrade path from %s to %s%s; choose another version or channel, or mirror the releases in between",
			channelName(s.sub.Spec), installed, destination.Version, parenthesis(answers.Detail))
	}
	return proceed
}

func channelName(spec *operatorsv1alpha1.SubscriptionSpec) string {
	return cmp.Or(spec.Channel, "(default)")
}

func parenthesis(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}
