// Package channels says what the hub can tell about a channel that a cluster follows, or is about
// to. The hub has no catalog, so it goes by the cluster's own report, then by other clusters'
// reports, and last by the channel's name. None of this decides a rollout: it only informs a preview.
package channels

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// Index holds what most clusters report of each channel. The zero value knows none.
type Index struct {
	versions map[key]operatorversion.Channel
}

type key struct {
	v1alpha1.Track
	source, sourceNamespace string
}

func keyOf(op *v1alpha1.OperatorSpec, channel string) key {
	return key{
		Track:  v1alpha1.Track{Package: op.PackageName(), Channel: channel},
		source: cmp.Or(op.Source, v1alpha1.DefaultSource), sourceNamespace: cmp.Or(op.SourceNamespace, v1alpha1.DefaultSourceNamespace),
	}
}

// NewIndex reads the reports of some clusters, in any order.
func NewIndex(targets []*v1alpha1.GitOpsTarget) Index {
	reports := map[key]map[string]int{}
	for _, t := range targets {
		if given := t.Spec.Install; given != nil && t.Status.Revision == given.Revision && t.Status.Channel != "" && t.Status.ChannelVersions != "" {
			k := keyOf(&given.Operator, t.Status.Channel)
			if reports[k] == nil {
				reports[k] = map[string]int{}
			}
			reports[k][t.Status.ChannelVersions]++
		}
	}
	index := Index{versions: map[key]operatorversion.Channel{}}
	for k, counts := range reports {
		var commonest string
		for versions, count := range counts {
			if cmp.Or(cmp.Compare(count, counts[commonest]), cmp.Compare(versions, commonest)) > 0 {
				commonest = versions
			}
		}
		index.versions[k] = operatorversion.ParseChannel(commonest)
	}
	return index
}

// View is one cluster's choices under a spec.
type View struct {
	rollout.Choices
	// Own means that they are from its own report. Otherwise the channel is as others report it, if any do.
	Own bool
}

// View returns what a cluster could upgrade to under a spec. The target may be nil.
func (ix Index) View(target *v1alpha1.GitOpsTarget, op *v1alpha1.OperatorSpec) View {
	choices, own := rollout.ChoicesOf(target, op)
	if !own {
		choices.Channel = ix.versions[keyOf(op, op.Channel)]
	}
	return View{choices, own}
}

// BarredHop returns a version that the way to a destination leads through, and that limits do not
// allow, or zero.
func (v View) BarredHop(limits operatorversion.Limits, destination operatorversion.Version) operatorversion.Version {
	if hop := v.barredOffer(limits, destination); !hop.IsZero() {
		return hop
	}
	return v.barredEntry(limits, destination)
}

// barredEntry checks the first release of a later minor version, which is the only way into it.
func (v View) barredEntry(limits operatorversion.Limits, destination operatorversion.Version) operatorversion.Version {
	if v.Installed.IsZero() || minorOf(v.Installed) == minorOf(destination) {
		return operatorversion.Version{}
	}
	var first operatorversion.Version
	for _, r := range v.Channel {
		if first.IsZero() && minorOf(r.Version) == minorOf(destination) {
			first = r.Version
		}
		// A rebuild of the first release will do, and so will a release that OLM offers outright.
		enters := !first.IsZero() && (r.Version.Within(first.Base()) || r.Version.Compare(v.Offered) == 0)
		if enters && limits.AllowsVersion(r.Version) {
			return operatorversion.Version{}
		}
	}
	return first
}

func minorOf(version operatorversion.Version) string {
	major, rest, _ := strings.Cut(version.String(), ".")
	minor, _, _ := strings.Cut(rest, ".")
	return major + "." + minor
}

// barredOffer checks OLM's next step, and anything before it.
func (v View) barredOffer(limits operatorversion.Limits, destination operatorversion.Version) operatorversion.Version {
	if v.Offered.Compare(v.Installed) <= 0 || v.Offered.Compare(destination) >= 0 {
		return operatorversion.Version{}
	}
	if _, allowed := limits.Destination(v.Installed, v.Channel.UpTo(v.Offered)); allowed {
		return operatorversion.Version{}
	}
	return v.Offered
}

// Misfit returns why a cluster's agent would find a spec's channel unusable, or nil. The target may be nil.
func (ix Index) Misfit(target *v1alpha1.GitOpsTarget, op *v1alpha1.OperatorSpec) *v1alpha1.Hold {
	if op.Unwanted() {
		return nil
	}
	view, named := ix.packageView(target, op), NameOf(op.Channel)
	// Another cluster's catalog may only be behind, so its head proves nothing.
	tooOld := named.EndsBefore(view.Installed)
	if view.Own && view.Listed() {
		tooOld = !view.Installed.Within(view.Channel.Head().Version)
	}
	if tooOld {
		return &v1alpha1.Hold{Reason: v1alpha1.ReasonChannelTooOld,
			Message: fmt.Sprintf("%s ends below the installed %s, so it would never bring a patch: choose a newer operator.channel", describe(op), view.Installed)}
	}

	if message, inside := view.excluded(op); message != "" && !inside {
		return &v1alpha1.Hold{Reason: v1alpha1.ReasonCeilingBelowChannel, Message: message}
	}
	return nil
}

// Frozen says so if a cluster is already in a spec's channel, and maxVersion is under all of that.
// It is no misfit, since the operator keeps running, but no patch will come. The target may be nil.
func (ix Index) Frozen(target *v1alpha1.GitOpsTarget, op *v1alpha1.OperatorSpec) string {
	if message, inside := ix.packageView(target, op).excluded(op); inside && !op.Unwanted() {
		return message
	}
	return ""
}

// packageView is like View, but has no installed version if that is of another package.
func (ix Index) packageView(target *v1alpha1.GitOpsTarget, op *v1alpha1.OperatorSpec) View {
	view := ix.View(target, op)
	if target != nil && target.Spec.Install != nil && target.Spec.Install.Operator.PackageName() != op.PackageName() {
		view.Installed = operatorversion.Version{}
	}
	return view
}

// excluded returns a message if maxVersion is under the whole channel, and whether the cluster is in it.
func (v View) excluded(op *v1alpha1.OperatorSpec) (message string, inside bool) {
	channel := v.Channel
	if len(channel) == 0 {
		channel = operatorversion.NewChannel([]operatorversion.Release{{Version: NameOf(op.Channel).Start()}})
	}
	limits, err := operatorversion.NewLimits(nil, "", op.MaxVersion)
	if err != nil || !limits.BelowChannel(channel) {
		return "", false
	}
	return fmt.Sprintf("%s begins at %s, so a maxVersion of %s excludes all of it: raise that, or choose another operator.channel",
		describe(op), channel[0].Version, op.MaxVersion), v.Installed.Compare(channel[0].Version) >= 0
}

func describe(op *v1alpha1.OperatorSpec) string {
	if op.Channel == "" {
		return "the cluster's channel"
	}
	return "channel " + op.Channel
}
