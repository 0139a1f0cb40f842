package operatorversion

import (
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Rules is all that a cluster's spec says about which version it may run. The agent, the manager
// and the plugin all use it to find out whether the cluster upgrades, and to what.
type Rules struct {
	Limits
	// upgrades is the answer of [Upgrades].
	upgrades bool
	// permitted are the versions that the hub's permit names. An empty list sets no limit.
	permitted []string
	// approved are the versions at which an upgrade may end. An empty list sets no limit.
	approved []string
}

// RulesOf reads a spec. It fails if a version in it cannot be read, and the rules then approve no upgrade.
func RulesOf(spec *v1alpha1.GitOpsInstallSpec) (Rules, error) {
	op := &spec.Operator
	limits, err := NewLimits(op.Versions, op.StartingCSV, op.MaxVersion)
	if err != nil {
		return Rules{}, err
	}
	limits.ExactCeiling = spec.ExactMaxVersion
	rules := Rules{Limits: limits, upgrades: Upgrades(spec), approved: spec.ApprovedVersions}
	if spec.Permit != nil {
		rules.permitted = spec.Permit.Versions
	}
	return rules, nil
}

// WithinLimits returns rules that have only some limits and approved versions.
func WithinLimits(limits Limits, approved []string) Rules {
	return Rules{Limits: limits, approved: approved}
}

// Upgrades reports whether a spec approves upgrades, or would if it enforced.
func Upgrades(spec *v1alpha1.GitOpsInstallSpec) bool {
	op := &spec.Operator
	return op.UpgradeApproval == v1alpha1.UpgradeAutomatic && spec.Hold == "" && !op.Unwanted() && !op.HandedBack()
}

// Permitted reports whether the hub's permit lets an install or an upgrade end at a release. A rebuild
// does not count as its base.
func (r Rules) Permitted(release Release) bool {
	return len(r.permitted) == 0 || slices.ContainsFunc(r.permitted, func(text string) bool {
		version, err := Parse(text)
		return err == nil && version.Compare(release.Version) == 0
	})
}

// Approved reports whether an upgrade may end at a version, as far as GitOpsApprovals decide that.
func (r Rules) Approved(version Version) bool {
	return len(r.approved) == 0 || slices.ContainsFunc(r.approved, func(text string) bool {
		approved, _ := Parse(text)
		return version.Is(approved)
	})
}

// PermittedDestination returns the highest release of a channel above a version that the limits, the permit and
// the approved versions allow, whether or not the spec allows upgrades at all. A first install needs no approval.
func (r Rules) PermittedDestination(from Version, c Channel) (Release, bool) {
	if len(r.permitted)+len(r.approved) > 0 {
		c = slices.DeleteFunc(slices.Clone(c), func(release Release) bool {
			return !r.Permitted(release) || !from.IsZero() && !r.Approved(release.Version)
		})
	}
	return r.Destination(from, c)
}

// Upgrade returns the release that an installed operator is upgraded to, and reports whether there is
// one. When that happens is up to the maintenance windows and the permit's expiry.
func (r Rules) Upgrade(installed Version, c Channel) (Release, bool) {
	if !r.upgrades || installed.IsZero() {
		return Release{}, false
	}
	return r.PermittedDestination(installed, c)
}
