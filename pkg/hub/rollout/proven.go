package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// Only what was proven spreads. A cluster ends an install or an upgrade only on a version that has
// itself been run, since a version between two good ones may be broken.

// versionSet holds any number of versions for each track.
type versionSet map[v1alpha1.TrackVersion]bool

func newVersionSet(list []v1alpha1.TrackVersion) versionSet {
	set := versionSet{}
	for _, entry := range list {
		set[entry] = true
	}
	return set
}

func (s versionSet) has(track v1alpha1.Track, version operatorversion.Version) bool {
	return s[v1alpha1.TrackVersion{Track: track, Version: version.String()}]
}

// list returns the versions for a status. If there are too many, the lowest go.
func (s versionSet) list() []v1alpha1.TrackVersion {
	list := slices.SortedFunc(maps.Keys(s), func(a, b v1alpha1.TrackVersion) int {
		return cmp.Or(parse(b.Version).Compare(parse(a.Version)), compareTracks(a.Track, b.Track), cmp.Compare(a.Version, b.Version))
	})
	return list[:min(len(list), v1alpha1.MaxTriedVersions)]
}

// notePassedVersions adds the versions on which the canaries are now well. Without canaries, any cluster counts.
func (p *planner) notePassedVersions() {
	for _, c := range p.clusters {
		if c.canary || p.rules.Canaries == nil {
			if version := p.passedOn(c); !version.IsZero() {
				p.passedVersions[v1alpha1.TrackVersion{Track: c.spec.Install.Operator.Track(), Version: version.String()}] = true
			}
		}
	}
}

// passedOn returns the version on which a cluster has been healthy for long enough, or zero. The
// cluster may have got there by itself, outside the rollout.
func (p *planner) passedOn(c *cluster) operatorversion.Version {
	if !c.reports() || c.Target.Status.HealthySince == nil || c.inProgress() || p.failed(c) {
		return operatorversion.Version{}
	}
	version := p.channels.settledOn(c.Target)
	if !p.passedVersions.has(c.spec.Install.Operator.Track(), version) && !p.passed(c.Target.Status.HealthySince.Add(p.rules.SuccessTime())) {
		return operatorversion.Version{}
	}
	return version
}

// noteFailedVersion adds the version that a cluster failed on, once the cluster has given it up. Until
// then the failure itself holds the rollout back, and the cause may turn out to be the cluster's own.
func (p *planner) noteFailedVersion(a *v1alpha1.Admission) {
	if failed := a.FailedVersion; failed != nil && (a.Result == v1alpha1.AdmissionSucceeded || parse(a.Destination).Compare(parse(failed.Version)) > 0) {
		p.failedVersions[*failed] = true
	}
}

// proven reports whether a version has passed here, or has soaked on the policy that this one promotes from.
func (p *planner) proven(track v1alpha1.Track, version operatorversion.Version) bool {
	return p.passedVersions.has(track, version) || version.Compare(p.reached[track]) == 0 ||
		p.rules.PromoteFrom != nil && version.Compare(p.promoted[track]) == 0
}

// ruledOut reports whether a version has failed. A person overrules that by making it the maxVersion.
func (p *planner) ruledOut(c *cluster, version operatorversion.Version) bool {
	op := &c.Wanted.Install.Operator
	return p.failedVersions.has(op.Track(), version) && version.Compare(parse(op.MaxVersion)) != 0
}

// unproven returns why admitting a cluster would let it take a version that has not been proven, or "".
func (p *planner) unproven(c *cluster, canaries []*cluster) string {
	if c.ceiling == nil {
		return ""
	}
	track, choices := c.wanted.Operator.Track(), p.choices(c)
	version := choices.Under(c.wanted)
	upgrade := !version.IsZero()
	if !upgrade {
		if had := c.spec.Ceiling; had != nil && had.Version == c.ceiling.Version && (Upgrades(c.spec.Install) || !Upgrades(c.wanted)) {
			return ""
		}
		version = parse(c.ceiling.Version)
	}
	switch t := p.tried(track, version, upgrade, canaries); {
	case t.owed, t.could && !t.ran && !t.newer:
		return fmt.Sprintf("waiting for a canary to be offered %s; check that its catalog is up to date", version)
	case !upgrade || t.ran:
	case p.ruledOut(c, version):
		remedy := "bring its catalog up to date"
		if !choices.Listed() {
			remedy = "repair its PackageManifest API so that it can plan a way past"
		}
		return fmt.Sprintf("%s would go to %s, on which another cluster has failed; %s, or set maxVersion to %[2]s", c.Cluster, version, remedy)
	case t.newer && choices.Listed() && !p.proven(track, version):
		// A cluster that cannot list its channel is admitted hop by hop, and no canary rests on a hop.
		return fmt.Sprintf("%s would go to %s, which no canary has run; bring its catalog up to date, or label a cluster that can take %[2]s as a canary",
			c.Cluster, version)
	}
	return ""
}

// trial is how the canaries of a track stand to a version.
type trial struct {
	// ran means that one has it, and newer that one is past it.
	ran, newer bool
	// owed means that one should upgrade to it, and has not. Its catalog may simply be behind.
	owed bool
	// could means that one that does not upgrade could be given it.
	could bool
}

func (p *planner) tried(track v1alpha1.Track, version operatorversion.Version, upgrade bool, canaries []*cluster) trial {
	var t trial
	for _, canary := range canaries {
		own := canary.Wanted.Install
		if own == nil || own.Operator.Track() != track || canary.Target == nil {
			continue
		}
		switch order := parse(canary.Target.Status.InstalledVersion).Compare(version); {
		case order == 0:
			t.ran = true
		case order > 0:
			t.newer = true
		case upgrade && Upgrades(own) && own.Enforced():
			// Its ceiling proves nothing: a canary that has lost its catalog is well on the release before.
			t.owed = t.owed || p.allows(own, version)
		case canary.spec.Ceiling != nil && version.Compare(parse(canary.spec.Ceiling.Version)) <= 0:
			t.ran = true
		default:
			t.could = t.could || p.allows(own, version)
		}
	}
	return t
}

// permittedVersions returns the versions at which an admitted cluster may end. It returns none, which
// sets no limit, if nothing has been proven that the policy allows: then this cluster is the first.
func (p *planner) permittedVersions(c *cluster) []string {
	op := &c.spec.Install.Operator
	limits, err := operatorversion.NewLimits(op.Versions, op.StartingCSV, op.MaxVersion)
	if err != nil || !managed(op) {
		return nil
	}
	limits.ExactCeiling = c.spec.Install.ExactMaxVersion
	if c.Target != nil && c.Target.Status.InstalledVersion != "" {
		if destination := c.spec.Admission.Destination; destination != "" && limits.AllowsVersion(parse(destination)) {
			return []string{destination}
		}
		return nil
	}
	if op.StartingCSV != "" {
		return nil
	}

	track := op.Track()
	candidates := []operatorversion.Release{{Version: p.reached[track]}}
	if p.rules.PromoteFrom != nil {
		candidates = append(candidates, operatorversion.Release{Version: p.promoted[track]})
	}
	for entry := range p.passedVersions {
		if entry.Track == track {
			candidates = append(candidates, operatorversion.Release{Version: parse(entry.Version)})
		}
	}
	channel := operatorversion.NewChannel(candidates)
	if reached := p.reached[track]; !p.stages(c.spec.Install) && limits.AllowsVersion(reached) {
		// Without a ceiling, this keeps a new cluster from getting ahead of the fleet.
		channel = channel.UpTo(reached)
	}
	var versions []string
	for _, r := range channel {
		if limits.AllowsVersion(r.Version) && !p.ruledOut(c, r.Version) {
			versions = append(versions, r.Version.String())
		}
	}
	return versions
}
