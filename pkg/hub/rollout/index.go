package rollout

import (
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// progress is the count in a policy's status.rollout that a cluster adds to.
type progress int

const (
	// uncounted is a cluster that has departed, and is neither in progress nor failed.
	uncounted progress = iota
	waiting
	running
	failed
	done
)

// facts are all that the rollout as a whole needs to know of a cluster that is neither a canary nor retrying.
// A field is zero where it does not apply.
type facts struct {
	progress                                                             progress
	unfinished, inOpenRollout, provesChange, reverts, mayInstallBaseline bool
	// changing, catchingUp and wantedChanged decide whether a run starts or opens again. upgrade is the cluster's part of it.
	changing, catchingUp, wantedChanged bool
	upgrade                             v1alpha1.TrackVersion
	stage                               int
	// member is false for a cluster that has departed.
	member, exempt, sitsOut, relapsed bool
	// soakEnds is when the cluster will have proved the change for its stage's soakTime.
	soakEnds time.Time
	// upgrader is set if the policy takes the cluster to new releases.
	upgrader upgrader
	// gated means that the cluster's decision depends on the rollout's gates.
	gated bool
	// queued means that the cluster waits in the queue, at place.
	queued bool
	place  place
	// track is the one that the policy asks the cluster to follow.
	track v1alpha1.Track
	// passed is the version that the cluster shows to work. settled is the one that it has settled on, and has
	// no version if it is on a hop. proved is the same, if the cluster is healthy on the present change.
	passed, settled, proved v1alpha1.TrackVersion
}

// upgrader is the track and the limits of a cluster that takes new releases.
type upgrader struct {
	track  v1alpha1.Track
	limits limitsKey
}

// factsOf sums up an evaluated cluster.
func (p *pass) factsOf(c *cluster) *facts {
	f := &facts{progress: p.progressOf(c), unfinished: p.unfinished(c), inOpenRollout: p.inOpenRollout(c), stage: c.stage}
	if c.Target != nil && c.Target.Status.InstalledVersion != "" && c.spec.Install != nil {
		f.settled.Track = c.spec.Install.Operator.Track()
		if !p.cache.settledOn(c.Target).IsZero() {
			f.settled.Version = c.Target.Status.InstalledVersion
		}
	}
	if c.departed {
		return f
	}
	f.provesChange, f.reverts = p.provesChange(c), c.frozenBy == nil && (p.revertsSpec(c) || p.revertsAgent(c))
	f.changing, f.wantedChanged, f.upgrade = p.changes(c), c.wantedChanged(), p.upgradeOf(c)
	f.catchingUp = f.unfinished && (c.specPending() || p.agentPending(c)) && !c.inProgress() && !p.joins(c)
	f.member, f.exempt, f.sitsOut = true, c.exempt, c.sitsOut
	if p.stageName(c) != "" {
		f.relapsed = c.spec.Admission.Running() && c.spec.Admission.MinSuccessTime != nil
		if wanted := c.Wanted.Install; wanted != nil && wanted.Enforced() && Upgrades(wanted) && !c.exempt {
			f.upgrader = upgrader{wanted.Operator.Track(), limitsKeyOf(&wanted.Operator, wanted.Operator.MaxVersion)}
		}
		if f.provesChange {
			f.soakEnds = p.soakEndOf(c)
		}
	}
	f.gated = c.inProgress() || p.awaitsBaseline(c)
	f.mayInstallBaseline = p.mayInstallBaseline(c)
	f.place, f.queued = p.placeOf(c)
	if c.Wanted.Install != nil {
		f.track = c.Wanted.Install.Operator.Track()
	}
	if f.settled.Version != "" && c.Target.Status.HealthySince != nil {
		if f.provesChange {
			f.proved = f.settled
		}
		if p.passesItsVersion(c) {
			f.passed = f.settled
		}
	}
	return f
}

// index adds up the facts of the clusters that count in the rollout.
type index struct {
	size, unfinished, proving                       int
	changing, catchingUp, wantedChanged, sittingOut int
	upgrades                                        counter[v1alpha1.TrackVersion]
	stages                                          map[int]*stageIndex
	progress                                        counter[progress]
	tracks                                          counter[v1alpha1.Track]
	passed, settled, proved                         counter[v1alpha1.TrackVersion]

	running, inOpenRollout, reverting, gated, mayInstallBaseline nameSet
	queue                                                        queue
}

// stageIndex adds up the facts of one stage's clusters.
type stageIndex struct {
	members, exempt, unfinished, relapsed int
	progress                              counter[progress]
	proved                                counter[v1alpha1.TrackVersion]
	upgraders                             counter[upgrader]
	soakEnds                              set[time.Time]
}

func (x *index) stage(stage int) *stageIndex {
	return remember(x.stages, stage, func() *stageIndex {
		return &stageIndex{
			progress: counter[progress]{}, proved: counter[v1alpha1.TrackVersion]{}, upgraders: counter[upgrader]{}, soakEnds: newSet(time.Time.Compare),
		}
	})
}

func newIndex() index {
	type versionCounter = counter[v1alpha1.TrackVersion]
	return index{
		progress: counter[progress]{}, tracks: counter[v1alpha1.Track]{}, passed: versionCounter{}, settled: versionCounter{}, proved: versionCounter{},
		upgrades: versionCounter{}, stages: map[int]*stageIndex{},
		running: newNameSet(), inOpenRollout: newNameSet(), reverting: newNameSet(), gated: newNameSet(), mayInstallBaseline: newNameSet(), queue: queue{},
	}
}

// put replaces a cluster's facts.
func (x *index) put(c *cluster, f *facts) {
	if c.facts == nil || *c.facts != *f {
		x.remove(c)
		c.facts = f
		x.add(c.Cluster, f, 1)
	}
}

func (x *index) remove(c *cluster) {
	if c.facts != nil {
		x.add(c.Cluster, c.facts, -1)
		c.facts = nil
	}
}

// add counts a cluster's facts if n is 1, and undoes that if n is -1.
func (x *index) add(name string, f *facts, n int) {
	x.size += n
	stage := x.stage(f.stage)
	count := func(total *int, condition bool) {
		if condition {
			*total += n
		}
	}
	count(&x.unfinished, f.unfinished)
	count(&x.proving, f.provesChange)
	count(&x.changing, f.changing)
	count(&x.catchingUp, f.catchingUp)
	count(&x.wantedChanged, f.wantedChanged)
	count(&x.sittingOut, f.sitsOut)
	count(&stage.members, f.member)
	count(&stage.exempt, f.exempt)
	count(&stage.unfinished, f.unfinished)
	count(&stage.relapsed, f.relapsed)
	stage.progress.add(f.progress, n)
	stage.proved.addUnlessZero(f.proved, n)
	stage.upgraders.addUnlessZero(f.upgrader, n)
	if !f.soakEnds.IsZero() {
		stage.soakEnds.add(f.soakEnds, name, n)
	}
	x.upgrades.addUnlessZero(f.upgrade, n)
	x.progress.add(f.progress, n)
	x.tracks.addUnlessZero(f.track, n)
	x.passed.addUnlessZero(f.passed, n)
	x.settled.addUnlessZero(f.settled, n)
	x.proved.addUnlessZero(f.proved, n)
	x.running.addIf(f.progress == running, name, n)
	x.inOpenRollout.addIf(f.inOpenRollout, name, n)
	x.reverting.addIf(f.reverts, name, n)
	x.gated.addIf(f.gated, name, n)
	x.mayInstallBaseline.addIf(f.mayInstallBaseline, name, n)
	if f.queued {
		x.queue.add(name, f.place, n)
	}
}
