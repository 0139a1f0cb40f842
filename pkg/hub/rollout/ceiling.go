package rollout

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/release"
)

// versions holds a version for each track.
type versions map[v1alpha1.Track]release.Version

func readVersions(list []v1alpha1.TrackVersion) versions {
	v := versions{}
	for _, entry := range list {
		v.raise(entry.Track, parse(entry.Version))
	}
	return v
}

func (v versions) raise(track v1alpha1.Track, version release.Version) {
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

// stage returns the spec that a cluster should be admitted to, with its ceiling.
//
// A ceiling rises only to what that very cluster is offered. If all rose when the first cluster saw
// a release, those whose catalog lags would pass with nothing to do, and later upgrade all at once.
// It also keeps one cluster's report from raising another's ceiling.
func (p *planner) stage(c *cluster) (*v1alpha1.GitOpsInstallSpec, *v1alpha1.Ceiling) {
	wanted := c.Wanted.Install
	if wanted == nil || !p.stages(wanted) {
		return wanted, nil
	}
	track := wanted.Operator.Track()
	var ceiling release.Version
	given := c.spec.Install != nil && c.spec.Install.Operator.Track() == track
	if given && c.spec.Ceiling != nil {
		ceiling = parse(c.spec.Ceiling.Version)
	}
	var next release.Version
	switch {
	case c.Target == nil || c.Target.Status.InstalledVersion == "":
		// A first install starts where the others have got to.
		if next = p.promoted[track]; p.rules.PromoteFrom == nil {
			next = p.reached[track]
		}
		if !ceiling.IsZero() && !c.reports() {
			next = ceiling // It may well have an operator, and has yet to say so.
		}
	case given && automatic(&wanted.Operator):
		next = p.offer(c, wanted)
	}
	if next.Compare(ceiling) > 0 {
		ceiling = next
	}
	return p.limit(wanted, ceiling)
}

// stages reports whether the rollout controls the version of a spec.
func (p *planner) stages(spec *v1alpha1.GitOpsInstallSpec) bool {
	return p.rules != nil && !spec.Operator.Unwanted() && (automatic(&spec.Operator) || p.rules.PromoteFrom != nil)
}

// offer returns the version that a cluster last said it could move to, if the policy would let it.
func (p *planner) offer(c *cluster, wanted *v1alpha1.GitOpsInstallSpec) release.Version {
	status, op := &c.Target.Status, &wanted.Operator
	offered := parse(status.OfferedVersion)
	// Until a cluster has reported on its present spec, the offer may be from another channel.
	if offered.Compare(parse(status.InstalledVersion)) <= 0 || status.Revision != c.spec.Install.Revision {
		return release.Version{}
	}
	// With allowReinstall, the agent may find an allowed version below one that is not.
	if op.AllowReinstall || p.allows(wanted, offered) {
		return offered
	}
	return release.Version{}
}

// allows reports whether the policy's own limits, and the promotion, let a spec take a version.
func (p *planner) allows(spec *v1alpha1.GitOpsInstallSpec, version release.Version) bool {
	op := &spec.Operator
	limits, err := release.NewLimits(op.Versions, op.StartingCSV, op.MaxVersion)
	if p.rules.PromoteFrom != nil && version.Compare(p.promoted[op.Track()]) > 0 {
		return false
	}
	return err == nil && limits.AllowsVersion(version)
}

// limit returns a spec under a ceiling, which may be absent, and under the promotion. The policy's
// own maxVersion caps both.
func (p *planner) limit(spec *v1alpha1.GitOpsInstallSpec, ceiling release.Version) (*v1alpha1.GitOpsInstallSpec, *v1alpha1.Ceiling) {
	if !p.stages(spec) {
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
	limited.Operator.MaxVersion, limited.ExactMaxVersion = capped(ceiling.String(), spec.Operator.MaxVersion), !ceiling.IsZero()
	if limited.Hold != "" {
		return stamped(limited), nil
	}
	return stamped(limited), &v1alpha1.Ceiling{Version: limited.Operator.MaxVersion, Promoted: promotes}
}

// untried returns the version that admitting a cluster would let it take, if the canaries could
// have tried it and none has. Their catalog may simply be behind.
func (p *planner) untried(c *cluster, canaries []*cluster) string {
	if c.ceiling == nil || c.spec.Ceiling != nil && c.spec.Ceiling.Version == c.ceiling.Version {
		return ""
	}
	version, untried := parse(c.ceiling.Version), ""
	for _, canary := range canaries {
		own := canary.Wanted.Install
		if own == nil || own.Operator.Track() != c.wanted.Operator.Track() || canary.Target == nil {
			continue
		}
		// To have been let is not enough where a release is on offer, and the canary would take it
		// if it could. One that has lost its catalog is well on the release before.
		mustRun := own.Enforced() && automatic(&own.Operator) && c.Target != nil && c.Target.Status.OfferedVersion == c.ceiling.Version
		if version.Compare(parse(canary.Target.Status.InstalledVersion)) <= 0 ||
			!mustRun && canary.spec.Ceiling != nil && version.Compare(parse(canary.spec.Ceiling.Version)) <= 0 {
			return ""
		}
		if p.allows(own, version) {
			untried = c.ceiling.Version
		}
	}
	return untried
}
