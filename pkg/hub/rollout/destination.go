package rollout

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// Choices is what one cluster could upgrade to, as far as its last report tells. The manager and
// the plugin both ask it where a cluster would go.
type Choices struct {
	// Installed is zero if the cluster has no operator.
	Installed operatorversion.Version
	// Offered is what OLM would install next, if anything.
	Offered operatorversion.Version
	// Channel is empty if the cluster cannot list it. The offer is then the only choice.
	Channel operatorversion.Channel
}

// ChoicesOf reads a target's status for a spec that its cluster may be given. If the status is about
// another channel or catalog, it reports false, and only the installed version is known.
func ChoicesOf(target *v1alpha1.GitOpsTarget, op *v1alpha1.OperatorSpec) (Choices, bool) {
	return newCache().choicesOf(target, op)
}

func (c *cache) choicesOf(target *v1alpha1.GitOpsTarget, op *v1alpha1.OperatorSpec) (Choices, bool) {
	if target == nil || target.Spec.Install == nil {
		return Choices{}, false
	}
	status := &target.Status
	choices := Choices{Installed: c.version(status.InstalledVersion)}
	if !sameCatalog(&target.Spec.Install.Operator, op) || op.Channel != "" && status.Channel != "" && status.Channel != op.Channel {
		return choices, false
	}
	choices.Offered, choices.Channel = c.version(status.OfferedVersion), c.channel(status)
	return choices, true
}

// settledOn returns the version that a cluster has settled on in its track, or zero. Other clusters are
// sent to that version, so it may be neither a hop nor left over from an earlier channel. A cluster
// that has lost its catalog cannot tell.
func (c *cache) settledOn(target *v1alpha1.GitOpsTarget) operatorversion.Version {
	status := &target.Status
	installed, channel := c.version(status.InstalledVersion), c.channel(status)
	switch {
	case status.PassingThrough,
		len(channel) > 0 && installed.Compare(channel[0].Version) < 0,
		len(channel) == 0 && c.allowsOffer(target),
		len(channel) == 0 && meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionCatalogReady):
		return operatorversion.Version{}
	}
	return installed
}

// allowsOffer reports whether OLM offers a cluster a higher version that its policy's limits allow.
// For one that cannot list its channel, that is the only sign of a hop.
func (c *cache) allowsOffer(target *v1alpha1.GitOpsTarget) bool {
	spec, offered := target.Spec.Install, c.version(target.Status.OfferedVersion)
	if spec == nil || offered.Compare(c.version(target.Status.InstalledVersion)) <= 0 {
		return false
	}
	maxVersion := spec.Operator.MaxVersion
	if spec.ExactMaxVersion && target.Spec.Hold != nil {
		maxVersion = "" // It is the rollout's ceiling, and the change that waits may raise it.
	}
	limits, valid := c.limits(&spec.Operator, maxVersion)
	return !valid || limits.AllowsVersion(offered)
}

func sameCatalog(a, b *v1alpha1.OperatorSpec) bool {
	return a.Track() == b.Track() && a.Source == b.Source && a.SourceNamespace == b.SourceNamespace
}

// Listed reports whether the cluster has listed its channel.
func (c Choices) Listed() bool { return len(c.Channel) > 0 }

func (c Choices) known() operatorversion.Channel {
	if c.Listed() {
		return c.Channel
	}
	return operatorversion.NewChannel([]operatorversion.Release{{Version: c.Offered}})
}

// Destination returns the highest upgrade that rules allow, whether or not they approve upgrades at all, or zero.
func (c Choices) Destination(rules operatorversion.Rules) operatorversion.Version {
	highest, _ := rules.PermittedDestination(c.Installed, c.known())
	return highest.Version
}

// Promoted is like Destination, under a promotion. Only a person's limits and approvals send a cluster to a lower
// version than the promoted one. A catalog that lacks it does not: what it has instead may be a hop,
// or a broken release that the source skipped.
func (c Choices) Promoted(rules operatorversion.Rules, promoted operatorversion.Version) operatorversion.Version {
	highest, _ := rules.PermittedDestination(c.Installed, c.known().UpTo(promoted))
	if c.Listed() && rules.AllowsVersion(promoted) && rules.Approved(promoted) && highest.Version.Compare(promoted) != 0 {
		return operatorversion.Version{}
	}
	return highest.Version
}

// Under returns the upgrade that an agent with a spec goes to, or would go to if it enforced, or zero.
func (c Choices) Under(spec *v1alpha1.GitOpsInstallSpec) operatorversion.Version {
	rules, _ := operatorversion.RulesOf(spec) // Rules that cannot be read approve nothing.
	return c.upgrade(rules)
}

func (c Choices) upgrade(rules operatorversion.Rules) operatorversion.Version {
	upgrade, _ := rules.Upgrade(c.Installed, c.known())
	return upgrade.Version
}

// choices returns what a cluster could take under the spec that it is to be given. Until it has
// reported on its present spec, it has no choice: its offer may be from another channel.
func (p *pass) choices(c *cluster) Choices {
	choices, about := p.cache.choicesOf(c.Target, &c.Wanted.Install.Operator)
	if !about || c.Target.Status.Revision != c.Target.Spec.Install.Revision {
		return Choices{Installed: choices.Installed}
	}
	return choices
}

// destination returns the version that admitting a cluster sends it to, or "". One that cannot say
// what its channel has, or is on hold below its ceiling, keeps the destination that it had. Otherwise any
// edit would let it succeed on a lower version.
func (p *pass) destination(c *cluster) string {
	choices := p.choices(c)
	version := choices.upgrade(p.cache.rules(c.wanted))
	stuck := !choices.Listed() || c.ceiling != nil && c.wanted.Hold != ""
	if a := c.spec.Admission; version.IsZero() && stuck && a != nil && c.spec.Install != nil && sameCatalog(&c.spec.Install.Operator, &c.wanted.Operator) {
		return a.Destination
	}
	return version.String()
}

// unreachedDestination returns a version that the cluster has yet to reach, or zero: the one that it was admitted
// to, if that is still allowed, or else the one that it says it is going to. A cluster is Compliant
// short of it while it waits for its window, or has lost its catalog, or is on hold because its
// channel has lost the version.
func (p *pass) unreachedDestination(c *cluster) operatorversion.Version {
	status, spec := &c.Target.Status, *c.spec.Install
	if c.spec.Ceiling != nil {
		spec.Hold = ""
	}
	admitted := ""
	if c.spec.Admission != nil {
		admitted = c.spec.Admission.Destination
	}
	for _, text := range []string{admitted, status.DestinationVersion} {
		if text == "" || text == status.InstalledVersion {
			continue
		}
		version := p.cache.version(text)
		if Upgrades(&spec) && p.cache.rules(&spec).AllowsVersion(version) && p.cache.rules(&spec).Approved(version) &&
			version.Compare(p.cache.version(status.InstalledVersion)) > 0 {
			return version
		}
	}
	return operatorversion.Version{}
}
