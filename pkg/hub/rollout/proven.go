package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// A cluster ends an install or an upgrade only on a version that has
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

// passesItsVersion reports whether a healthy cluster has been so for long enough to show that its version works. If the
// policy has canaries, only they can. The cluster may have reached that version by itself, outside the rollout.
func (p *pass) passesItsVersion(c *cluster) bool {
	return (c.canary || p.rules.Canaries == nil) && c.reported() && !c.inProgress() && !p.failed(c) &&
		c.clock.reached(c.Target.Status.HealthySince.Add(p.rules.SuccessTime()).Add(p.feedbackAge(c.Target)))
}

// abandonedVersion returns the version that a cluster failed on, once the cluster has given it up, or zero. Until
// then the failure itself blocks the rollout, and the cause may turn out to be the cluster's own.
func abandonedVersion(a *v1alpha1.Admission) v1alpha1.TrackVersion {
	if failed := a.FailedVersion; failed != nil && (a.Result == v1alpha1.AdmissionSucceeded || parse(a.Destination).Compare(parse(failed.Version)) > 0) {
		return *failed
	}
	return v1alpha1.TrackVersion{}
}

// proven reports whether a version has passed here, or has soaked on the policy that this one promotes from.
func (p *pass) proven(track v1alpha1.Track, version operatorversion.Version) bool {
	return p.passedVersions.has(track, version) || version.Compare(p.reached[track]) == 0 ||
		p.rules.PromoteFrom != nil && version.Compare(p.promoted[track]) == 0
}

// ruledOut reports whether a version has failed. A person overrules that by making it the maxVersion.
func (p *pass) ruledOut(track v1alpha1.Track, version operatorversion.Version, maxVersion string) bool {
	return p.failedVersions.has(track, version) && version.Compare(p.cache.version(maxVersion)) != 0
}

// versionStep is a version that an admission would newly let a cluster take.
type versionStep struct {
	v1alpha1.TrackVersion
	// upgrade is false if only the cluster's ceiling would rise to the version.
	upgrade bool
	// listed means that the cluster has listed its channel.
	listed bool
	// maxVersion is the policy's own.
	maxVersion string
}

// versionStepOf returns zero if admitting a cluster would let it take no new version.
func (p *pass) versionStepOf(c *cluster) versionStep {
	if c.ceiling == nil {
		return versionStep{}
	}
	choices := p.choices(c)
	step := versionStep{listed: choices.Listed(), maxVersion: c.Wanted.Install.Operator.MaxVersion}
	step.Track, step.Version = c.wanted.Operator.Track(), choices.upgrade(p.cache.rules(c.wanted)).String()
	if step.upgrade = step.Version != ""; !step.upgrade {
		if had := c.spec.Ceiling; had != nil && had.Version == c.ceiling.Version && (Upgrades(c.spec.Install) || !Upgrades(c.wanted)) {
			return versionStep{}
		}
		step.Version = c.ceiling.Version
	}
	return step
}

// unproven returns why a cluster may not yet take a step, or "".
func (r *round) unproven(step versionStep, cluster string) string {
	if step.Version == "" {
		return ""
	}
	version := r.cache.version(step.Version)
	switch canaries := r.canaryCoverage(step); {
	case canaries.shouldUpgrade, canaries.couldBeGiven && !canaries.hasIt && !canaries.isPastIt:
		return fmt.Sprintf("waiting for a canary to be offered %s; check that its catalog is up to date", version)
	case !step.upgrade || canaries.hasIt:
	case r.ruledOut(step.Track, version, step.maxVersion):
		remedy := "bring its catalog up to date"
		if !step.listed {
			remedy = "repair its PackageManifest API so that it can find a way past"
		}
		return fmt.Sprintf("%s would go to %s, on which another cluster has failed; %s, or set maxVersion to %[2]s", cluster, version, remedy)
	case canaries.isPastIt && step.listed && !r.proven(step.Track, version):
		// A cluster that cannot list its channel is exempt: it is admitted hop by hop, and no canary stays on a hop.
		return fmt.Sprintf("%s would go to %s, which no canary has run; bring its catalog up to date, or label a cluster that can take %[2]s as a canary",
			cluster, version)
	case r.skippedByStages(step):
		return fmt.Sprintf("%s would go to %s, which no earlier stage has run; bring its catalog up to date", cluster, version)
	}
	return ""
}

// coverage says what is true of at least one of a track's canaries, with regard to a version.
type coverage struct {
	hasIt, isPastIt bool
	// shouldUpgrade means that one should upgrade to it, and has not. Its catalog may simply be behind.
	shouldUpgrade bool
	// couldBeGiven means that one that does not upgrade could be given it as a ceiling.
	couldBeGiven bool
}

func (r *round) canaryCoverage(step versionStep) coverage {
	var found coverage
	version := r.cache.version(step.Version)
	for _, canary := range r.canaries {
		own := canary.Wanted.Install
		if own == nil || own.Operator.Track() != step.Track || canary.Target == nil {
			continue
		}
		switch order := r.cache.version(canary.Target.Status.InstalledVersion).Compare(version); {
		case order == 0:
			found.hasIt = true
		case order > 0:
			found.isPastIt = true
		case step.upgrade && Upgrades(own) && own.Enforced():
			// Its ceiling proves nothing: a canary that has lost its catalog is healthy on the release before.
			found.shouldUpgrade = found.shouldUpgrade || r.allows(own, version)
		case canary.spec.Ceiling != nil && version.Compare(r.cache.version(canary.spec.Ceiling.Version)) <= 0:
			found.hasIt = true
		default:
			found.couldBeGiven = found.couldBeGiven || r.allows(own, version)
		}
	}
	return found
}

// permittedVersions returns the versions at which an admitted cluster may end. It returns none, which
// sets no limit, if nothing has been proven that the policy allows: then this cluster is the first.
func (p *pass) permittedVersions(c *cluster) []string {
	op := &c.spec.Install.Operator
	limits, valid := p.cache.limits(op, op.MaxVersion)
	if !valid || !managed(op) {
		return nil
	}
	limits.ExactCeiling = c.spec.Install.ExactMaxVersion
	if c.Target != nil && c.Target.Status.InstalledVersion != "" {
		if destination := c.spec.Admission.Destination; destination != "" && limits.AllowsVersion(p.cache.version(destination)) {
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
			candidates = append(candidates, operatorversion.Release{Version: p.cache.version(entry.Version)})
		}
	}
	channel := operatorversion.NewChannel(candidates)
	if reached := p.reached[track]; !p.controlsVersion(c.spec.Install) && limits.AllowsVersion(reached) {
		// Without a ceiling, this keeps a new cluster from getting ahead of the fleet.
		channel = channel.UpTo(reached)
	}
	var versions []string
	for _, r := range channel {
		if limits.AllowsVersion(r.Version) && !p.ruledOut(c.Wanted.Install.Operator.Track(), r.Version, c.Wanted.Install.Operator.MaxVersion) {
			versions = append(versions, r.Version.String())
		}
	}
	return versions
}
