package channels

import (
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// Outcome is the kind of a [Forecast].
type Outcome int

// The outcomes.
const (
	// NoUpgrade means that the spec approves no upgrade, or that the channel has none that it allows.
	NoUpgrade Outcome = iota
	// Upgrades means that the cluster goes to the destination.
	Upgrades
	// HopNotAllowed means that the way to the destination leads through a version that is not listed.
	HopNotAllowed
	// ChannelUnusable means that the agent would refuse the channel.
	ChannelUnusable
	// ChannelUnknown means that no cluster has reported on the channel.
	ChannelUnknown
	// NotInstalled means that the cluster has not reported a version of the operator.
	NotInstalled
	// NoOffer means that the cluster cannot list its channel, and that OLM offers it nothing.
	NoOffer
	// OfferNotAllowed means that the cluster cannot list its channel, and that the spec does not allow OLM's offer.
	OfferNotAllowed
	// MayReinstall is like OfferNotAllowed, but the spec lets the agent look for an allowed version, and reinstall.
	MayReinstall
)

// Forecast is what an agent would do about upgrades if it enforced a spec.
type Forecast struct {
	View
	Outcome Outcome
	// Destination is set for Upgrades and HopNotAllowed, and Hop for HopNotAllowed.
	Destination, Hop operatorversion.Version
	// Problem is set for ChannelUnusable.
	Problem *v1alpha1.Hold
	// Limits are the spec's limits on versions.
	Limits operatorversion.Limits
}

// Forecast says whether a cluster would upgrade under a spec. The target may be nil. Unless promoted is
// zero, it is a promotion that the rollout has yet to write into the spec.
func (ix Index) Forecast(target *v1alpha1.GitOpsTarget, spec *v1alpha1.GitOpsInstallSpec, promoted operatorversion.Version) Forecast {
	op := &spec.Operator
	rules, _ := operatorversion.RulesOf(spec) // The resolver has checked them.
	f := Forecast{View: ix.packageView(target, op), Limits: rules.Limits}
	// The rollout's own ceiling may be below the channel, since it will rise.
	if problem := ix.Unusable(target, op); problem != nil && (!spec.ExactMaxVersion || problem.Reason != v1alpha1.ReasonCeilingBelowChannel) {
		f.Outcome, f.Problem = ChannelUnusable, problem
		return f
	}
	if f.Installed.IsZero() {
		f.Outcome = NotInstalled
		return f
	}
	if f.Destination = f.Under(spec); !f.Destination.IsZero() && !promoted.IsZero() {
		f.Destination = f.Promoted(rules, promoted)
	}
	f.Hop = f.forbiddenHop(f.Limits, f.Destination)
	switch {
	case !f.Hop.IsZero():
		f.Outcome = HopNotAllowed
	case !f.Destination.IsZero():
		f.Outcome = Upgrades
	case f.Listed() || op.UpgradeApproval != v1alpha1.UpgradeAutomatic:
		f.Outcome = NoUpgrade
	case !f.Own:
		f.Outcome = ChannelUnknown
	case f.Offered.Compare(f.Installed) <= 0:
		f.Outcome = NoOffer
	case op.AllowReinstall && operatorversion.Upgrades(spec):
		f.Outcome = MayReinstall
	default:
		f.Outcome = OfferNotAllowed
	}
	return f
}
