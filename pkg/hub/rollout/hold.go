package rollout

import (
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// An agent goes to the highest version under its ceiling that its own catalog has, which may be one
// that nobody has tried. So a ceiling comes with HoldUpgrades until the cluster has reported a way
// to the right version. Only an admission lifts that hold, and putting it back waits for nothing.
// The one exception is in join.go, where the permit names the versions.

// Upgrades reports whether a spec lets its agent approve upgrades.
func Upgrades(spec *v1alpha1.GitOpsInstallSpec) bool { return operatorversion.Upgrades(spec) }

// managed reports whether the agent is to keep the operator installed.
func managed(o *v1alpha1.OperatorSpec) bool { return !o.Unwanted() && !o.HandedBack() }

// onHold returns a spec that approves no upgrade. A first install still takes its ceiling.
func onHold(spec *v1alpha1.GitOpsInstallSpec) *v1alpha1.GitOpsInstallSpec {
	if spec.Hold != "" {
		return spec
	}
	held := *spec
	held.Hold = v1alpha1.HoldUpgrades
	return stamped(held)
}

// holdStranded holds a cluster that is below its ceiling, and no longer shows a way there.
func (p *planner) holdStranded(c *cluster) {
	given := c.spec.Install
	if p.rules == nil || c.barred() || c.Edited || c.spec.Ceiling == nil || c.Target == nil || !Upgrades(given) || !given.Enforced() ||
		c.Target.Spec.Install == nil || c.Target.Status.Revision != c.Target.Spec.Install.Revision {
		return
	}
	choices, _ := p.channels.choicesOf(c.Target, &given.Operator)
	ceiling := parse(given.Operator.MaxVersion)
	if choices.Installed.IsZero() || choices.Installed.Compare(ceiling) >= 0 {
		return
	}
	var stranded bool
	if choices.Listed() {
		stranded = !slices.ContainsFunc(choices.Channel, func(r operatorversion.Release) bool { return r.Version.Compare(ceiling) == 0 })
	} else {
		// Otherwise it would set off outside the rollout as soon as it could list its channel.
		reinstalls := given.Operator.AllowReinstall && choices.Offered.Compare(choices.Installed) > 0
		stranded = !c.inProgress() && !p.failed(c) && !reinstalls
	}
	if stranded {
		c.spec.Install = onHold(given)
	}
}

// fallsShort reports whether a held cluster's channel ends before the version that its ceiling stands
// for: the one that it was admitted to, or else the one that the others have reached. Under a
// promotion, [Choices.Promoted] sees to that.
func (p *planner) fallsShort(c *cluster, next, ceiling operatorversion.Version) bool {
	wanted, choices := c.Wanted.Install, p.choices(c)
	if p.rules.PromoteFrom != nil || !choices.Listed() {
		return false
	}
	owed := p.reached[wanted.Operator.Track()]
	if a := c.spec.Admission; a != nil && parse(a.Destination).Compare(choices.Installed) > 0 {
		owed = parse(a.Destination)
	}
	return next.Compare(owed) < 0 && owed.Compare(ceiling) <= 0 && p.allows(wanted, owed)
}
