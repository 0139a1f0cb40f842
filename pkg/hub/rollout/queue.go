package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// queue holds the clusters, other than canaries, that are online and wait for an admission. Those that
// wait for the same things share a lane, so a pass decides once for each lane, however long that is.
type queue map[laneKey]*lane

// laneKey is all that decides whether a queued cluster may be admitted, and how soon.
type laneKey struct {
	// version is what the admission would let the cluster take, or zero.
	version versionStep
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
	if c.canary || !c.Online || !specDue && (!p.agentPending(c) || p.retrying(c)) {
		return place{}, false
	}
	a := c.spec.Admission
	at := place{lane: laneKey{retrying: p.retrying(c), hasSlot: a.Running()}}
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
	slots := r.freeSlots()
	front := r.frontOfQueue(slots)
	for _, name := range slices.Concat(front.failed, front.others) {
		c := r.clusters[name]
		// A cluster that is in progress keeps its slot, unless relapses have put more in progress than there are slots.
		hasSlot := c.spec.Admission.Running()
		if slots < 0 || slots == 0 && !hasSlot {
			continue
		}
		if !hasSlot {
			slots--
		}
		r.change(c, r.admitToAll)
	}

	switch {
	case r.index.running.size() > 0:
		return "waiting for " + r.index.running.String()
	case front.unproven != "":
		return front.unproven
	case front.closedCount > 0:
		return "waiting for " + text.ListOf(front.closed, front.closedCount) + windowNote(front.opens)
	case r.overBudget:
		return "waiting for the clusters that failed: " + names(r.retryingClusters)
	}
	return "waiting for clusters that the policy has not yet been resolved for"
}

// front is the part of the queue that matters in one pass. Its lists are sorted.
type front struct {
	// failed and others may be admitted, in that order, as far as there are slots.
	failed, others []string
	// unproven says why the first cluster that waits for a version to be proven does so.
	unproven string
	// closed are the first of the closedCount clusters that wait for their windows, the earliest of which opens at opens.
	closed      []string
	closedCount int
	opens       time.Time
}

func (r *round) frontOfQueue(slots int) front {
	var f front
	var firstUnproven string
	for key, l := range r.index.queue {
		if r.overBudget && !key.retrying {
			// Otherwise any edit would send a broken change to one more batch.
			continue
		}
		_, first, _ := l.clusters.first()
		if why := r.unproven(key.version, first); why != "" {
			if cmp.Or(firstUnproven, first) >= first {
				firstUnproven, f.unproven = first, why
			}
			continue
		}
		if key.windowClosed {
			opens, _, _ := l.byWindow.first()
			f.closed, f.closedCount, f.opens = append(f.closed, l.clusters.firstNames(text.Listed)...), f.closedCount+l.clusters.size(), earlier(f.opens, opens)
			if key.specPending {
				r.out.NextWindow = earlier(r.out.NextWindow, opens)
			}
			continue
		}
		limit := slots
		if key.hasSlot && slots >= 0 {
			limit = l.clusters.size()
		}
		if key.hasFailed {
			f.failed = append(f.failed, l.clusters.firstNames(limit)...)
		} else {
			f.others = append(f.others, l.clusters.firstNames(limit)...)
		}
	}
	slices.Sort(f.failed)
	slices.Sort(f.others)
	slices.Sort(f.closed)
	return f
}
