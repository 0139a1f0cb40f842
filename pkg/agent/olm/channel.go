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

// checkChannel reports whether a Subscription may use the channel and the catalog of want, and reports the cause if
// not. OLM itself would accept any channel, and then never offer anything.
func (s *decider) checkChannel(have, want *operatorsv1alpha1.SubscriptionSpec) bool {
	moving, p := have.CatalogSource != "" && !sameChannel(have, want), s.packageOf(want)
	if p == nil && moving {
		return s.mayMoveUnchecked(have, want)
	}
	// The Subscription's current channel may be missing from the index only briefly, so that is Failing and not
	// Blocked.
	outcome, kept := action.Blocked, ""
	if moving {
		kept = fmt.Sprintf(", so the Subscription stays on channel %s of %s", channelName(have), catalogName(have))
	} else if have.CatalogSource != "" {
		outcome = action.Failing
	}
	_, listed := s.channelOf(want)
	switch channel, newest := s.channelForReports(want); {
	case listed && len(channel) == 0:
		s.report(s.progressCondition(), outcome, v1alpha1.ReasonChannelNotFound, "catalog %s has no channel %s%s; set operator.channel to one of %s",
			p.source(), channelName(want), kept, strings.Join(p.channelNames(), ", "))
	case len(channel) > 0 && channel.EndsBelow(s.minimumVersion()):
		s.report(s.progressCondition(), outcome, v1alpha1.ReasonChannelTooOld,
			"channel %s of catalog %s ends at %s, below the installed %s, and would never bring an upgrade%s; choose another operator.channel or operator.source (that catalog's newest channel is %s)",
			channelName(want), catalogName(want), channel.Head().Version, s.minimumVersion(), kept, newest)
	default:
		return true
	}
	return false
}

// mayMoveUnchecked decides whether the Subscription may switch to a catalog for which the index has no entry. If there
// is no index at all, it may, since only OLM can then tell whether the channel exists. Otherwise the switch waits
// until the catalog is listed.
func (s *decider) mayMoveUnchecked(have, want *operatorsv1alpha1.SubscriptionSpec) bool {
	const waits = "the move to channel %s of %s waits until OLM lists that catalog"
	switch channel := channelName(want); {
	case !s.checkCatalog(want):
		s.report(s.progressCondition(), action.Progressing, v1alpha1.ReasonCatalogUnavailable, waits, channel, catalogName(want))
	case s.indexGone():
		return true
	case !s.Index.Available:
		s.report(s.progressCondition(), action.Progressing, v1alpha1.ReasonResolving, waits, channel, catalogName(want))
	case catalogName(have) != catalogName(want):
		s.reportMissingPackage("catalog " + catalogName(want))
	default:
		s.reportWaiting(s.progressCondition(), connectedAt(s.catalog(want)), v1alpha1.ReasonResolving, "check OLM's package server", waits, channel, catalogName(want))
	}
	return false
}

// minimumVersion returns the version below which any install would be a downgrade, or zero.
func (s *decider) minimumVersion() operatorversion.Version {
	switch newest := s.newest(); {
	case s.neverRan():
		return operatorversion.Version{}
	case newest != nil:
		return newest.Version
	}
	return s.record.release().Version
}

// channelNote is what the agent last saw of the Subscription's channel. OLM does not read the catalog again while an
// InstallPlan is pending, so the agent deletes a pending plan when, and only when, this changes.
type channelNote struct {
	// Name is the catalog and the channel.
	Name string `json:"name"`
	// Entries is a digest of the channel's releases, from when it was last listed.
	Entries string `json:"entries,omitempty"`
	// Source identifies the CatalogSource's spec. It is compared instead of Entries while there is no index.
	Source string `json:"source,omitempty"`
	// Edition counts the changes, and Changed is the time of the last.
	Edition int         `json:"edition"`
	Changed metav1.Time `json:"changed"`
	// Outdated are the InstallPlans that were pending at the last change.
	Outdated []string `json:"outdated,omitempty"`
	// Replaced identifies the last InstallPlan that was deleted because its CSV is not in the channel.
	Replaced string `json:"replaced,omitempty"`
}

// observeChannel returns the note for a Subscription's channel as it is now, and whether that has changed.
func (s *decider) observeChannel(spec *operatorsv1alpha1.SubscriptionSpec) (channelNote, bool) {
	was := s.notes.Channel
	now := channelNote{Name: catalogName(spec) + "/" + spec.Channel, Source: was.Source, Edition: was.Edition + 1, Changed: metav1.NewTime(s.Now)}
	if catalog := s.catalog(spec); !catalogDown(catalog) {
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
		// A plan for the channel's head is kept, since resolving again could not find a newer release.
		if !p.Spec.Approved && (p.ours == nil || p.ours.CSV != channel.Head().CSV) {
			now.Outdated = append(now.Outdated, p.Name)
		}
	}
	return now, true
}

// recordChannelChange records a change of the channel or of its entries, whoever made it.
func (s *decider) recordChannelChange() bool {
	note, changed := s.observeChannel(s.sub.Spec)
	if !changed || !s.spec.Enforced() {
		return proceed
	}
	s.notes.Channel = note
	return s.do(s.progressCondition(), s.writeNotes("note edition %d of the channel of Subscription %s", note.Edition, name(s.sub)).AsIrreversible())
}
