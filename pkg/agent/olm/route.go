package olm

import (
	"cmp"
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/release"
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
	// Hop is a CSV that can, and that the policy does not allow.
	Hop string `json:"hop,omitempty"`
}

func (s *situation) routeCause() string {
	var installed string
	if newest := s.newest(); newest != nil {
		installed = newest.CSV
	}
	return s.cause(installed, s.sub.Spec.StartingCSV)
}

// answers returns the route's note, or an empty one if it is about something else.
func (s *situation) answers() routeNote {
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
		if offer != nil && !s.needsNoRequest(offer) && s.refusal(offer.ours.Release) == nil {
			s.next = offer.ours.Release
		}
	case s.settled() && s.automatic() && s.Window.Open:
		s.routed = true
		if hops := s.possibleHops(offer); len(hops) > 0 && s.answers().Hop == "" {
			s.next = hops[0]
		}
	}
	s.wantsRequest = s.next.CSV != "" && !s.outage() && !s.failure.current
	return carryOn
}

// possibleHops returns the releases that OLM has not refused as the next hop, best first.
//
// The highest hop is the best, since it leaves the fewest. What OLM offers by itself is the highest
// successor that it knows, so those above that come later. Those that are not allowed come last, and
// are asked for only to name the one that is in the way.
func (s *situation) possibleHops(offer *installPlan) []release.Release {
	var offered release.Release
	if offer != nil {
		offered = offer.ours.Release
	}
	channel, listed := s.channelOf(s.sub.Spec)
	if listed {
		destination, _ := s.limits.Destination(s.newest().Version, channel)
		channel = channel.UpTo(destination.Version)
	} else {
		channel = release.NewChannel(append(s.limits.Exact(s.pkg), offered)).UpTo(offered.Version)
	}
	refused := s.answers().Refused
	hops := filter(channel, func(r release.Release) bool { return above(r, s.newest().Release) && !slices.Contains(refused, r.CSV) })
	slices.SortFunc(hops, func(a, b release.Release) int {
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
	answers := s.answers()
	switch offer, request := s.validOffer(), s.request(); {
	case request != nil && s.refused(request):
		answers.Refused = append(slices.Clone(answers.Refused), s.next.CSV)
		answers.Detail = cmp.Or(answers.Detail, s.readFailure(request).aboutBundles())
	case offer != nil && offer.ours.CSV == s.next.CSV && s.inChannel(offer) && !s.limits.Allows(s.next) && len(s.csvs) > 0:
		answers.Hop = s.next.CSV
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
	if s.needsNoRequest(p) {
		return true
	}
	_, listed := s.channelOf(s.sub.Spec)
	request := s.request()
	return !listed && request != nil && request.Status.CurrentCSV == p.ours.CSV
}

// needsNoRequest reports whether no request is needed to check a plan: the index lists its CSV,
// or it is the first of a Subscription that has never had another channel.
func (s *situation) needsNoRequest(p *installPlan) bool {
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
	return slices.Contains(s.answers().Refused, p.ours.CSV)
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
	if !s.routed || s.next.CSV != "" || !listed {
		return carryOn
	}
	installed, answers := s.newest().Version, s.answers()
	destination, exists := s.limits.Destination(installed, channel)
	switch offer := s.validOffer(); {
	case !exists:
	case offer != nil && above(offer.ours.Release, destination) && s.op.AllowReinstall && s.reinstall():
		return stop
	case answers.Hop != "":
		hop := newRelease(answers.Hop, "").Version
		s.report(upToDate, plan.Blocked, v1alpha1.ReasonHopNotAllowed,
			"the way from %s to %s leads through %s, which is not allowed; add %[3]s to operator.versions", installed, destination.Version, hop)
	default:
		s.report(upToDate, plan.Blocked, v1alpha1.ReasonNoUpgradePath,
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
