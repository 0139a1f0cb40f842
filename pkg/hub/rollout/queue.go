package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// queue holds the clusters, other than canaries, that are online, are not exempt, and wait for an admission. Those that
// wait for the same things share a lane, so a pass decides once for each lane, however long that is.
type queue map[laneKey]*lane

// laneKey is all that decides whether a queued cluster may be admitted, and how soon.
type laneKey struct {
	// version is what the admission would let the cluster take, or zero.
	version versionStep
	stage   int
	// freeze is the name of the freeze that holds the cluster, if any.
	freeze        string
	awaitsSignOff bool
	// windowClosed means that the cluster waits for its maintenance window.
	windowClosed bool
	specPending  bool
	// hasFailed puts the cluster at the front. It includes a failure in a rollout that has completed, which retrying does not.
	hasFailed, retrying bool
	// hasSlot means that the cluster is in progress already.
	hasSlot bool
}

type lane struct {
	clusters nameSet
	// byWindow has those whose windows open at a known time.
	byWindow set[time.Time]
}

// place is where a cluster stands in the queue.
type place struct {
	lane  laneKey
	opens time.Time
}

// placeOf returns a cluster's place, and reports whether it is queued at all.
func (p *pass) placeOf(c *cluster) (place, bool) {
	specDue := p.awaitsTurn(c)
	if c.canary || !c.Online || c.exempt || !specDue && (!p.agentPending(c) || p.retrying(c)) {
		return place{}, false
	}
	a := c.spec.Admission
	at := place{lane: laneKey{stage: c.stage, awaitsSignOff: p.awaitsSignOff(c), retrying: p.retrying(c), hasSlot: a.Running()}}
	if c.frozenBy != nil {
		at.lane.freeze = c.frozenBy.Name
	}
	at.lane.hasFailed = at.lane.retrying || a != nil && a.Result == v1alpha1.AdmissionFailed
	if specDue {
		at.lane.version, at.lane.specPending = p.versionStepOf(c), c.specPending()
		if at.lane.windowClosed = !p.inWindow(c); at.lane.windowClosed {
			at.opens = p.windowOpens(c)
		}
	}
	return at, true
}

func (q queue) add(name string, at place, n int) {
	l := remember(q, at.lane, func() *lane { return &lane{newNameSet(), newSet(time.Time.Compare)} })
	l.clusters.addIf(true, name, n)
	if !at.opens.IsZero() {
		l.byWindow.add(at.opens, name, n)
	}
	if l.clusters.size() == 0 {
		delete(q, at.lane)
	}
}

// admitQueue fills the free slots, and returns what the rollout then waits for.
func (r *round) admitQueue() string {
	r.frontier = r.advance()
	r.out.NextWindow = earlier(r.out.NextWindow, r.frontier.soakEnds)
	front := r.frontOfQueue()
	for _, name := range slices.Concat(front.failed, front.others) {
		c := r.clusters[name]
		// A cluster that is in progress keeps its slot, unless relapses have put more in progress than there are slots.
		if slots := r.slotsOf(c.stage); slots > 0 || slots == 0 && c.spec.Admission.Running() {
			r.change(c, r.admitToAll)
		}
	}
	r.waitsLong = front.frozen != "" || len(r.awaitingSignOff) > 0 || r.frontier.waitsFor != ""
	r.blocked = r.blocked || r.waitsLong || front.laterStages

	switch {
	case r.index.running.size() > 0:
		return "waiting for " + r.index.running.String()
	case front.frozen != "":
		return "waiting for the end of " + r.describeFreeze(&r.clusters[front.frozen].frozenBy.FreezePeriod)
	case len(r.awaitingSignOff) > 0:
		return SignOffMessage(r.stages[slices.Min(slices.Collect(maps.Keys(r.awaitingSignOff)))].Name, r.nextRun.Name)
	case front.unproven != "":
		return front.unproven
	case front.closedCount > 0:
		return "waiting for " + text.ListOf(front.closed, front.closedCount) + windowNote(front.opens)
	case r.tooManyRetrying:
		return "waiting for the clusters that failed: " + names(r.retryingClusters)
	}
	return cmp.Or(r.frontier.waitsFor, "waiting for clusters that the policy has not yet been resolved for")
}

// SignOffMessage says that a stage waits for its sign-off.
func SignOffMessage(stage, run string) string {
	return "stage " + stage + " waits for a sign-off of GitOpsRollout " + run
}

// front is the part of the queue that matters in one pass. Its lists are sorted.
type front struct {
	// failed and others may be admitted, in that order, as far as there are slots.
	failed, others []string
	// laterStages means that some clusters wait for an earlier stage.
	laterStages bool
	// frozen is the first cluster that waits for the end of a freeze.
	frozen string
	// unproven says why firstUnproven, the first cluster that waits for a version to be proven, does so.
	unproven, firstUnproven string
	// closed are the first of the closedCount clusters that wait for their windows, the earliest of which opens at opens.
	closed      []string
	closedCount int
	opens       time.Time
}

func (r *round) frontOfQueue() front {
	var f front
	for key, l := range r.index.queue {
		r.addLane(&f, key, l)
	}
	slices.Sort(f.failed)
	slices.Sort(f.others)
	slices.Sort(f.closed)
	return f
}

// addLane puts a lane's first clusters at the front, or notes what keeps them from it.
func (r *round) addLane(f *front, key laneKey, l *lane) {
	_, first, _ := l.clusters.first()
	switch why := r.unproven(key.version, first); {
	case r.tooManyRetrying && !key.retrying:
		// Otherwise any edit would send a broken change to one more batch.
	case key.stage > r.frontier.stage && !key.retrying:
		// A fix goes to the clusters that have failed straight after the canaries, since the others may wait for them.
		f.laterStages = true
	case key.freeze != "":
		f.frozen = min(cmp.Or(f.frozen, first), first)
	case why != "":
		if cmp.Or(f.firstUnproven, first) >= first {
			f.firstUnproven, f.unproven = first, why
		}
	case key.awaitsSignOff:
		r.awaitingSignOff[key.stage] = true
	case key.windowClosed:
		opens, _, _ := l.byWindow.first()
		f.closed, f.closedCount, f.opens = append(f.closed, l.clusters.firstNames(text.Listed)...), f.closedCount+l.clusters.size(), earlier(f.opens, opens)
		if key.specPending {
			r.out.NextWindow = earlier(r.out.NextWindow, opens)
		}
	default:
		limit := r.slotsOf(key.stage)
		if key.hasSlot && limit >= 0 {
			limit = l.clusters.size()
		}
		if key.hasFailed {
			f.failed = append(f.failed, l.clusters.firstNames(limit)...)
		} else {
			f.others = append(f.others, l.clusters.firstNames(limit)...)
		}
	}
}
