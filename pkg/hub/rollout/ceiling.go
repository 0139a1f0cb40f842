package rollout

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// versions holds a version for each track.
type versions map[v1alpha1.Track]operatorversion.Version

func readVersions(list []v1alpha1.TrackVersion) versions {
	v := versions{}
	for _, entry := range list {
		v.raise(entry.Track, parse(entry.Version))
	}
	return v
}

func (v versions) raise(track v1alpha1.Track, version operatorversion.Version) {
	if version.Compare(v[track]) > 0 {
		v[track] = version
	}
}

func compareTracks(a, b v1alpha1.Track) int {
	return cmp.Or(cmp.Compare(a.Package, b.Package), cmp.Compare(a.Channel, b.Channel))
}

// list returns the versions for a status. If there are too many, the lowest go.
func (v versions) list() []v1alpha1.TrackVersion {
	tracks := slices.SortedFunc(maps.Keys(v), func(a, b v1alpha1.Track) int { return cmp.Or(v[b].Compare(v[a]), compareTracks(a, b)) })
	var list []v1alpha1.TrackVersion
	for _, track := range tracks[:min(len(tracks), v1alpha1.MaxTracks)] {
		list = append(list, v1alpha1.TrackVersion{Track: track, Version: v[track].String()})
	}
	return list
}

// nextSpec returns the spec that a cluster should be admitted to, with its ceiling.
//
// A ceiling rises only to a destination in the cluster's own catalog. If all rose when the first
// cluster saw a release, those whose catalog lags would pass with nothing to do, and later upgrade all
// at once. It also keeps one cluster's report from raising another's ceiling.
func (p *pass) nextSpec(c *cluster) (*v1alpha1.GitOpsInstallSpec, *v1alpha1.Ceiling) {
	wanted := c.Wanted.Install
	if wanted == nil || !p.controlsVersion(wanted) {
		return wanted, nil
	}
	track := wanted.Operator.Track()
	var ceiling operatorversion.Version
	given := c.spec.Install != nil && c.spec.Install.Operator.Track() == track
	if given && c.spec.Ceiling != nil {
		ceiling = p.cache.version(c.spec.Ceiling.Version)
	}
	// mayUpgrade means that the cluster has been admitted to upgrades from this catalog.
	mayUpgrade := !ceiling.IsZero() && Upgrades(c.spec.Install) && sameCatalog(&c.spec.Install.Operator, &wanted.Operator)
	wasOnHold := !ceiling.IsZero() && c.spec.Install.Hold != ""
	switch {
	case c.Target == nil || c.Target.Status.InstalledVersion == "":
		// A first install starts at the version that the others have reached.
		next := p.promoted[track]
		if p.rules.PromoteFrom == nil {
			next = p.reached[track]
		}
		// A cluster that has not reported may have an operator after all.
		if (ceiling.IsZero() || c.reported()) && next.Compare(ceiling) > 0 {
			ceiling, mayUpgrade = next, false
		}
	case given && automatic(&wanted.Operator):
		next := p.allowedDestination(c, wanted)
		if next.Compare(ceiling) > 0 || !mayUpgrade && !next.IsZero() && !p.channelEndsEarly(c, next, ceiling) {
			ceiling, mayUpgrade = next, true
		}
	}
	limited, recorded := p.limit(wanted, ceiling)
	if !mayUpgrade && (automatic(&wanted.Operator) || wasOnHold) {
		limited = p.onHold(limited)
	}
	if limited.ExactMaxVersion && p.maxVersionBelowChannel(c) {
		// The agent takes an exact ceiling for the rollout's, and would wait for it to rise.
		return p.onHold(wanted), nil
	}
	return limited, recorded
}

// maxVersionBelowChannel reports whether the policy's own maxVersion keeps a cluster from ever entering its channel.
func (p *pass) maxVersionBelowChannel(c *cluster) bool {
	op := &c.Wanted.Install.Operator
	if op.MaxVersion == "" {
		return false
	}
	choices, _ := p.cache.choicesOf(c.Target, op)
	limits, valid := p.cache.limits(&v1alpha1.OperatorSpec{}, op.MaxVersion)
	return valid && limits.BelowChannel(choices.Channel) && choices.Installed.Compare(choices.Channel[0].Version) < 0
}

// controlsVersion reports whether the rollout controls the version of a spec.
func (p *pass) controlsVersion(spec *v1alpha1.GitOpsInstallSpec) bool {
	return p.rules != nil && managed(&spec.Operator) && (automatic(&spec.Operator) || p.rules.PromoteFrom != nil)
}

// allowedDestination returns the destination that the policy and the promotion would let a cluster have, or zero.
func (p *pass) allowedDestination(c *cluster, wanted *v1alpha1.GitOpsInstallSpec) operatorversion.Version {
	choices, op := p.choices(c), &wanted.Operator
	if choices.known().Head().Version.Compare(choices.Installed) <= 0 {
		return operatorversion.Version{}
	}
	rules := p.cache.rules(wanted)
	switch {
	case op.AllowReinstall && !choices.Listed() && len(wanted.ApprovedVersions) == 0:
		// The agent may find an allowed version below an offer that is not.
		return choices.Offered
	case p.rules.PromoteFrom != nil:
		return choices.Promoted(rules, p.promoted[op.Track()])
	}
	return choices.Destination(rules)
}

// allows reports whether the policy's own limits, its approvals and the promotion let a spec take a version.
func (p *pass) allows(spec *v1alpha1.GitOpsInstallSpec, version operatorversion.Version) bool {
	op := &spec.Operator
	limits, valid := p.cache.limits(op, op.MaxVersion)
	if p.rules.PromoteFrom != nil && version.Compare(p.promoted[op.Track()]) > 0 {
		return false
	}
	return valid && limits.AllowsVersion(version) && p.cache.rules(spec).Approved(version)
}

// limit returns a spec under a ceiling, which may be absent, and under the promotion. The policy's
// own maxVersion caps both.
func (p *pass) limit(spec *v1alpha1.GitOpsInstallSpec, ceiling operatorversion.Version) (*v1alpha1.GitOpsInstallSpec, *v1alpha1.Ceiling) {
	if !p.controlsVersion(spec) {
		return spec, nil
	}
	limited, promotes := *spec, p.rules.PromoteFrom != nil
	if ceiling.IsZero() {
		limited.Hold = v1alpha1.HoldUpgrades
	}
	if promoted := p.promoted[spec.Operator.Track()]; promotes && promoted.IsZero() {
		limited.Hold, ceiling = v1alpha1.HoldInstalls, promoted
	} else if promotes && (ceiling.IsZero() || ceiling.Compare(promoted) > 0) {
		ceiling = promoted
	}
	limited.Operator.MaxVersion, limited.ExactMaxVersion = p.capped(ceiling.String(), spec.Operator.MaxVersion), !ceiling.IsZero()
	if limited.Hold != "" {
		return p.cache.withRevision(limited), nil
	}
	return p.cache.withRevision(limited), &v1alpha1.Ceiling{Version: limited.Operator.MaxVersion, Promoted: promotes}
}

// capped returns a ceiling, which may be absent, or a policy's maxVersion if that is stricter.
func (p *pass) capped(ceiling, maxVersion string) string {
	if maxVersion == "" || ceiling != "" && p.cache.version(ceiling).Within(p.cache.version(maxVersion)) {
		return ceiling
	}
	return maxVersion
}
