package rollout

import (
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// An agent goes to the highest version under its ceiling that its own catalog has, which may be one
// that nobody has tried. So a ceiling comes with HoldUpgrades until the cluster has reported a way
// to the right version. Only an admission lifts that hold. It is put back at once, with no admission.
// The one exception is in join.go, where the permit names the versions.

// Upgrades reports whether a spec lets its agent approve upgrades.
func Upgrades(spec *v1alpha1.GitOpsInstallSpec) bool { return operatorversion.Upgrades(spec) }

func automatic(o *v1alpha1.OperatorSpec) bool { return o.UpgradeApproval == v1alpha1.UpgradeAutomatic }

// managed reports whether the agent is to keep the operator installed.
func managed(o *v1alpha1.OperatorSpec) bool { return !o.Unwanted() && !o.HandedBack() }

// onHold returns a spec that approves no upgrade. A first install still takes its ceiling.
func (p *pass) onHold(spec *v1alpha1.GitOpsInstallSpec) *v1alpha1.GitOpsInstallSpec {
	if spec.Hold != "" {
		return spec
	}
	limited := *spec
	limited.Hold = v1alpha1.HoldUpgrades
	return p.cache.withRevision(limited)
}

// holdIfCeilingUnreachable puts the upgrades of a cluster on hold if it is below its ceiling, and no longer reports a way there.
func (p *pass) holdIfCeilingUnreachable(c *cluster) {
	given := c.spec.Install
	if p.rules == nil || c.outOfScope() || c.Edited || c.spec.Ceiling == nil || c.Target == nil || !Upgrades(given) || !given.Enforced() ||
		c.Target.Spec.Install == nil || c.Target.Status.Revision != c.Target.Spec.Install.Revision {
		return
	}
	choices, _ := p.cache.choicesOf(c.Target, &given.Operator)
	ceiling := p.cache.version(given.Operator.MaxVersion)
	if choices.Installed.IsZero() || choices.Installed.Compare(ceiling) >= 0 {
		return
	}
	var unreachable bool
	if choices.Listed() {
		unreachable = !slices.ContainsFunc(choices.Channel, func(r operatorversion.Release) bool { return r.Version.Compare(ceiling) == 0 })
	} else {
		// Otherwise it would upgrade outside the rollout as soon as it could list its channel.
		reinstalls := given.Operator.AllowReinstall && choices.Offered.Compare(choices.Installed) > 0
		unreachable = !c.inProgress() && !p.failed(c) && !reinstalls
	}
	if unreachable {
		c.spec.Install = p.onHold(given)
	}
}

// channelEndsEarly reports whether the channel of a cluster on hold ends before the version that the cluster should
// reach: the one that it was admitted to, or else the one that the others have reached. Under a
// promotion, [Choices.Promoted] makes that check.
func (p *pass) channelEndsEarly(c *cluster, next, ceiling operatorversion.Version) bool {
	wanted, choices := c.Wanted.Install, p.choices(c)
	if p.rules.PromoteFrom != nil || !choices.Listed() {
		return false
	}
	goal := p.reached[wanted.Operator.Track()]
	if a := c.spec.Admission; a != nil && p.cache.version(a.Destination).Compare(choices.Installed) > 0 {
		goal = p.cache.version(a.Destination)
	}
	return next.Compare(goal) < 0 && goal.Compare(ceiling) <= 0 && p.allows(wanted, goal)
}
