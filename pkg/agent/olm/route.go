package olm

import (
	"cmp"
	"fmt"
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// routeNote is what OLM has said of the ways on from the installed CSV. No API lists a catalog's
// edges, so the agent learns them by asking.
type routeNote struct {
	// Cause is a digest of the installed CSV, the policy and the channel's entries.
	Cause string `json:"cause"`
	// Refused are the CSVs that cannot replace the installed one.
	Refused []string `json:"refused,omitempty"`
	// Detail is OLM's account of a refusal that was not for want of an edge.
	Detail string `json:"detail,omitempty"`
	// BlockedHop is a CSV that can, and that the policy does not allow.
	BlockedHop string `json:"blockedHop,omitempty"`
	// Confirmed is a CSV that OLM had planned by itself, and has planned again for a request.
	Confirmed string `json:"confirmed,omitempty"`
}

func (s *situation) routeCause() string {
	var installed string
	if newest := s.newest(); newest != nil {
		installed = newest.CSV
	}
	return s.cause(installed, s.sub.Spec.StartingCSV)
}

// routeSoFar returns the route's note, or an empty one if it is about something else.
func (s *situation) routeSoFar() routeNote {
	if cause := s.routeCause(); s.notes.Route.Cause != cause {
		return routeNote{Cause: cause}
	}
	return s.notes.Route
}

// planRoute chooses the next hop, which is then approved if OLM has planned it, and asked for if not.
func (s *situation) planRoute() bool {
	offer := s.validOffer()
	switch {
	case len(s.csvs) == 0:
		// A first install, or a restore, is chosen by startingCSV. It may still need checking.
		if offer != nil && !s.verifiedWithoutRequest(offer) && s.refusal(offer.ours.Release) == nil {
			s.next = offer.ours.Release
		}
	case s.settled() && s.automatic():
		hops := s.possibleHops(offer)
		s.mayUpgrade = s.Window.Open
		s.deadEnd = len(hops) == 0 || !s.limits.Allows(hops[0]) && s.routeSoFar().BlockedHop != ""
		if s.mayUpgrade && !s.deadEnd {
			s.next = hops[0]
		}
	}
	confirmed := offer != nil && offer.ours.CSV == s.next.CSV && s.routeSoFar().Confirmed == s.next.CSV
	s.wantsRequest = s.next.CSV != "" && !confirmed && !s.outage() && !s.failure.standing
	return carryOn
}

// possibleHops returns the releases that OLM has not refused as the next hop, best first.
//
// The highest hop is the best, since it leaves the fewest. What OLM offers by itself is the highest
// successor that it knows, so those above that come later. Those that are not allowed come last, and
// are asked for only to name the one that is in the way.
func (s *situation) possibleHops(offer *installPlan) []operatorversion.Release {
	var offered operatorversion.Release
	if offer != nil {
		offered = offer.ours.Release
	}
	channel, listed := s.channelOf(s.sub.Spec)
	if listed {
		destination, _ := s.destinationIn(channel, s.newest().Version)
		channel = channel.UpTo(destination.Version)
	} else {
		channel = filter(operatorversion.NewChannel(append(s.namedReleases(), offered)).UpTo(offered.Version), s.proven)
		// An offer that is not allowed needs checking only if it may be from an earlier channel, and so hide one that is.
		if s.notes.Channel.Entries != "" || s.sub.Generation <= 1 || s.outage() || s.routeSoFar().Confirmed == offered.CSV {
			channel = filter(channel, s.limits.Allows)
		}
	}
	// If OLM offers what it once refused, the cause has gone.
	refused := filter(s.routeSoFar().Refused, func(csv string) bool { return csv != offered.CSV })
	hops := filter(channel, func(r operatorversion.Release) bool {
		return above(r, s.newest().Release) && !slices.Contains(refused, r.CSV)
	})
	slices.SortFunc(hops, func(a, b operatorversion.Release) int {
		return cmp.Or(
			trueFirst(s.limits.Allows(a), s.limits.Allows(b)),
			trueFirst(a.Version.Compare(offered.Version) <= 0, b.Version.Compare(offered.Version) <= 0),
			b.Version.Compare(a.Version))
	})
	return hops
}

// noteAnswer records what OLM has said of the next hop, unless that is a plan to approve.
func (s *situation) noteAnswer() bool {
	if s.next.CSV == "" {
		return carryOn
	}
	answers := s.routeSoFar()
	offer, request := s.validOffer(), s.request()
	offered := offer != nil && offer.ours.CSV == s.next.CSV
	switch _, listed := s.channelOf(s.sub.Spec); {
	case request != nil && s.refused(request) && !slices.Contains(answers.Refused, s.next.CSV):
		answers.Refused = append(slices.Clone(answers.Refused), s.next.CSV)
		answers.Detail = cmp.Or(answers.Detail, s.readFailure(request).aboutBundles())
	case offered && listed && !s.limits.Allows(s.next) && len(s.csvs) > 0:
		answers.BlockedHop = s.next.CSV
	case offered && request != nil && request.Status.CurrentCSV == s.next.CSV && answers.Confirmed != s.next.CSV &&
		(!refersTo(request, offer) || !refersTo(s.sub, offer)):
		// The request has to go before the approval. While two Subscriptions of a package refer to
		// different plans, OLM relabels both plans without end, and can run neither.
		answers.Confirmed = s.next.CSV
	default:
		return carryOn
	}
	s.notes.Route = answers
	if !s.spec.Enforced() {
		return s.planRoute()
	}
	return s.do(s.progress(), s.writeNotes("note OLM's answer about %s", s.next.CSV))
}

// inChannel reports whether a plan's CSV is known to be in the present channel of the present
// catalog. A plan does not name its channel, and OLM may finish one long after the channel changed.
func (s *situation) inChannel(p *installPlan) bool {
	if s.verifiedWithoutRequest(p) {
		return true
	}
	_, listed := s.channelOf(s.sub.Spec)
	request := s.request()
	return !listed && !s.outage() && (request != nil && request.Status.CurrentCSV == p.ours.CSV || s.routeSoFar().Confirmed == p.ours.CSV)
}

// verifiedWithoutRequest reports whether no request is needed to check a plan: the index lists its CSV,
// or it is the first of a Subscription that has never had another channel.
func (s *situation) verifiedWithoutRequest(p *installPlan) bool {
	if channel, listed := s.channelOf(s.sub.Spec); listed {
		return channel.Has(p.ours.CSV)
	}
	return len(s.csvs) == 0 && s.sub.Generation <= 1
}

// outsideChannel reports whether a plan's CSV is known not to be in the present channel.
func (s *situation) outsideChannel(p *installPlan) bool {
	if channel, listed := s.channelOf(s.sub.Spec); listed {
		return !channel.Has(p.ours.CSV) && !p.ours.Version.IsZero()
	}
	return slices.Contains(s.routeSoFar().Refused, p.ours.CSV)
}

// validOffer returns the offer, unless it is known to be stale or from another channel.
func (s *situation) validOffer() *installPlan {
	if offer := s.offer(); offer != nil && s.staleness(offer) == "" && !s.outsideChannel(offer) {
		return offer
	}
	return nil
}

// reportDeadEnd says why a cluster that may upgrade has no next hop to its destination.
func (s *situation) reportDeadEnd() bool {
	channel, listed := s.channelOf(s.sub.Spec)
	if !s.deadEnd || !listed {
		return carryOn
	}
	installed, answers := s.newest().Version, s.routeSoFar()
	destination, exists := s.destinationIn(channel, installed)
	switch offer := s.validOffer(); {
	case !exists:
	case offer != nil && above(offer.ours.Release, destination) && answers.Detail == "" && s.op.AllowReinstall && s.reinstall():
		return stop
	case answers.BlockedHop != "":
		hop := newRelease(answers.BlockedHop, "").Version
		edit := fmt.Sprintf("add %s to operator.versions", hop)
		if slices.ContainsFunc(channel.UpTo(destination.Version), func(r operatorversion.Release) bool { return r.Version.Compare(hop) > 0 && !s.limits.Allows(r) }) {
			edit += fmt.Sprintf(`, or ">=%s <=%s" in case more hops follow`, hop.Base(), destination.Version.Base())
		}
		s.report(upToDate, action.Blocked, v1alpha1.ReasonHopNotAllowed,
			"the way from %s to %s leads through %s, which is not allowed; %s", installed, destination.Version, hop, edit)
	default:
		s.report(upToDate, action.Blocked, v1alpha1.ReasonNoUpgradePath,
			"channel %s has no way from %s to %s%s; choose another version or channel, or mirror the releases in between",
			channelName(s.sub.Spec), installed, destination.Version, parenthesis(answers.Detail))
	}
	return carryOn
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
