package olm

import (
	"fmt"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

func sameChannel(a, b *operatorsv1alpha1.SubscriptionSpec) bool {
	return a.Channel == b.Channel && catalogName(a) == catalogName(b)
}

// checkChannel reports whether a Subscription may follow the channel and the catalog of want, and
// says why not. OLM would accept any channel, and then never offer anything.
func (s *situation) checkChannel(have, want *operatorsv1alpha1.SubscriptionSpec) bool {
	moving, p := have.CatalogSource != "" && !sameChannel(have, want), s.packageOf(want)
	if p == nil && moving {
		return s.mayMoveUnchecked(have, want)
	}
	// A channel that is followed already may be only briefly missing from the index.
	outcome, kept := action.Blocked, ""
	if moving {
		kept = fmt.Sprintf(", so the Subscription stays on channel %s of %s", channelName(have), catalogName(have))
	} else if have.CatalogSource != "" {
		outcome = action.Failing
	}
	_, listed := s.channelOf(want)
	switch channel, newest := s.lastListing(want); {
	case listed && len(channel) == 0:
		s.report(s.progress(), outcome, v1alpha1.ReasonChannelNotFound, "catalog %s has no channel %s%s; set operator.channel to one of %s",
			p.source(), channelName(want), kept, strings.Join(p.channelNames(), ", "))
	case len(channel) > 0 && endsBelow(channel, s.floor()):
		s.report(s.progress(), outcome, v1alpha1.ReasonChannelTooOld,
			"channel %s of catalog %s ends at %s, below the installed %s, and would never bring an upgrade%s; choose another operator.channel or operator.source (that catalog's newest channel is %s)",
			channelName(want), catalogName(want), channel.Head().Version, s.floor(), kept, newest)
	default:
		return true
	}
	return false
}

func endsBelow(channel operatorversion.Channel, installed operatorversion.Version) bool {
	return installed.Base().Compare(channel.Head().Version) > 0
}

// mayMoveUnchecked decides on a move to a catalog that the index has nothing of. With no index at
// all, only OLM can tell whether the channel exists. Otherwise the move waits for the listing.
func (s *situation) mayMoveUnchecked(have, want *operatorsv1alpha1.SubscriptionSpec) bool {
	const waits = "the move to channel %s of %s waits until OLM lists that catalog"
	switch channel := channelName(want); {
	case !s.usable(want):
		s.report(s.progress(), action.Progressing, v1alpha1.ReasonCatalogUnavailable, waits, channel, catalogName(want))
	case s.indexGone():
		return true
	case !s.Index.Available:
		s.report(s.progress(), action.Progressing, v1alpha1.ReasonResolving, waits, channel, catalogName(want))
	case catalogName(have) != catalogName(want):
		s.reportMissingPackage("catalog " + catalogName(want))
	default:
		s.await(s.progress(), connectedAt(s.catalog(want)), v1alpha1.ReasonResolving, "check OLM's package server", waits, channel, catalogName(want))
	}
	return false
}

// floor is the version that must never be gone back from, or zero.
func (s *situation) floor() operatorversion.Version {
	switch newest := s.newest(); {
	case s.neverRan():
		return operatorversion.Version{}
	case newest != nil:
		return newest.Version
	}
	return s.record.release().Version
}

// channelNote is what the agent last saw of the Subscription's channel. OLM does not look at the
// catalog again while a plan waits, so a plan is replaced when this changes, and only then.
type channelNote struct {
	// Name is the catalog and the channel.
	Name string `json:"name"`
	// Entries is a digest of the channel's releases, from when it was last listed.
	Entries string `json:"entries,omitempty"`
	// Source identifies the CatalogSource's spec. It stands in for Entries while there is no index.
	Source string `json:"source,omitempty"`
	// Edition counts the changes, and Changed is the time of the last.
	Edition int         `json:"edition"`
	Changed metav1.Time `json:"changed"`
	// Outdated are the plans that were waiting then.
	Outdated []string `json:"outdated,omitempty"`
	// Replaced identifies the last plan that was deleted because the channel lacks its CSV.
	Replaced string `json:"replaced,omitempty"`
}

// observeChannel returns the note for a Subscription's channel as it is now, and whether that has changed.
func (s *situation) observeChannel(spec *operatorsv1alpha1.SubscriptionSpec) (channelNote, bool) {
	was := s.notes.Channel
	now := channelNote{Name: catalogName(spec) + "/" + spec.Channel, Source: was.Source, Edition: was.Edition + 1, Changed: metav1.NewTime(s.Now)}
	if catalog := s.catalog(spec); !down(catalog) {
		now.Source = digest(string(catalog.UID), fmt.Sprint(catalog.Generation))
	}
	channel, listed := s.channelOf(spec)
	if listed {
		now.Entries = digest(channel.String())
	}
	unlistable := !listed && (s.indexGone() || s.packageOf(spec) != nil)
	if now.Name == was.Name && (!listed || now.Entries == was.Entries) && (!unlistable || now.Source == was.Source) {
		return was, false
	}
	for _, p := range s.plans {
		// No plan could be better than one for the head.
		if !p.Spec.Approved && (p.ours == nil || p.ours.CSV != channel.Head().CSV) {
			now.Outdated = append(now.Outdated, p.Name)
		}
	}
	return now, true
}

// noteChannel records a change of the channel or of its entries, whoever made it.
func (s *situation) noteChannel() bool {
	note, changed := s.observeChannel(s.sub.Spec)
	if !changed || !s.spec.Enforced() {
		return carryOn
	}
	s.notes.Channel = note
	return s.do(s.progress(), s.writeNotes("note edition %d of the channel of Subscription %s", note.Edition, name(s.sub)).AsIrreversible())
}
