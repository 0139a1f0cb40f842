package rollout

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// rollOut judges the clusters that were admitted, and admits those whose turn has come.
func (p *planner) rollOut() {
	obstacle := p.markCanaries()
	for _, c := range p.clusters {
		p.judge(c)
	}
	p.notePassedVersions()
	state, message := v1alpha1.RolloutHalted, p.halt()
	switch {
	case message != "":
	case !slices.ContainsFunc(p.clusters, p.unfinished):
		state = v1alpha1.RolloutComplete
	case p.rules.Paused:
		state, message = v1alpha1.RolloutPaused, "no cluster begins a change until rollout.paused is unset"
	case obstacle != "":
		message = obstacle
	default:
		state = v1alpha1.RolloutProgressing
	}
	// A halt lets through the changes that may end it.
	round := p.newRound(state, obstacle)
	if round.open {
		if waiting := p.admit(round); message == "" {
			message = waiting
		}
	}
	for _, c := range p.clusters {
		if !c.departed && round.stops(c) {
			p.withdraw(c)
		}
	}
	p.welcome(round)
	p.summarise(state, message)
}

// markCanaries returns why there can be no rollout, or "".
func (p *planner) markCanaries() string {
	if p.rules.Canaries == nil {
		return ""
	}
	selector, err := metav1.LabelSelectorAsSelector(p.rules.Canaries)
	if err != nil {
		return fmt.Sprintf("correct rollout.canaries: %v", err)
	}
	obstacle := fmt.Sprintf("none of the policy's clusters has the labels of rollout.canaries (%s); label one, or remove the field", selector)
	for _, c := range p.clusters {
		if c.canary = selector.Matches(labels.Set(c.Labels)); c.canary {
			obstacle = ""
		}
	}
	return obstacle
}

// unfinished reports whether the rollout has to wait for a cluster. It does not for one that is
// offline, or that cannot be resolved, unless that is a canary.
func (p *planner) unfinished(c *cluster) bool {
	if hold := c.Wanted.Hold; c.spec.Admission.Running() || hold != nil && !hold.NeedsPerson() && c.wanted == nil {
		return true
	}
	waits := c.pending() || c.inProgress() || c.wanted != nil && p.asks(c) && !p.failed(c)
	return waits && (c.Online || c.canary)
}

// halt returns why too much has failed to go on, or "". A failure stops counting once there is a
// change that may mend it.
func (p *planner) halt() string {
	failed := p.where(func(c *cluster) bool { return p.failed(c) && !c.pending() })
	what := fmt.Sprintf("%d of the clusters failed, and rollout.maxFailures allows %d", len(failed), p.budget())
	if canaries := filter(failed, func(c *cluster) bool { return c.canary }); len(canaries) > 0 {
		failed, what = canaries, "a canary failed"
	} else if len(failed) <= p.budget() {
		return ""
	}
	first := failed[0].spec.Admission
	return fmt.Sprintf("%s (%s); a fix, a revert or a newer release starts again; %s: %s", what, names(failed), failed[0].Cluster, first.Message)
}

func (p *planner) budget() int { return p.scale(p.rules.MaxFailures, 0, false) }

// scale returns a number or a percentage of the clusters. The API server has checked its form.
func (p *planner) scale(value *intstr.IntOrString, fallback int, roundUp bool) int {
	if value == nil {
		return fallback
	}
	scaled, _ := intstr.GetScaledValueFromIntOrPercent(value, len(p.Members), roundUp)
	return scaled
}

// admit admits in order: the clusters that go back, the canaries, the clusters that failed, the rest.
// It returns what the rollout is then waiting for.
func (p *planner) admit(r *round) string {
	for _, c := range p.where(p.due) {
		switch {
		case p.undoes(c):
			p.deliver(c)
		case p.failed(c) && !c.pending() && p.inWindow(c):
			p.permit(c)
		}
	}
	due := func(c *cluster) bool { return p.due(c) && (c.pending() || !p.failed(c)) }
	queue := p.where(func(c *cluster) bool { return !c.canary && c.Online && due(c) })
	for _, c := range r.canaries {
		switch {
		case r.halted && !r.mending && !p.retrying(c):
		case due(c):
			if p.inWindow(c) {
				p.deliver(c)
			}
		case len(queue) > 0 && !p.involved(c) && c.observed() && !c.well():
			// The change does not touch it, but it has to be seen to be well, or time out.
			p.startClock(c)
		}
	}
	if waiting := filter(r.canaries, func(c *cluster) bool { return !p.proves(c) }); len(waiting) > 0 {
		r.heldBack = true
		return "waiting for canaries " + names(waiting) + p.windowNote(waiting)
	}
	if r.overBudget {
		// Otherwise any edit would send a broken change to one more batch.
		queue = filter(queue, p.retrying)
	}
	return r.admitQueue(queue)
}

// admitQueue fills the free slots.
func (r *round) admitQueue(queue []*cluster) string {
	hasFailed := func(c *cluster) bool {
		return r.retrying(c) || c.spec.Admission != nil && c.spec.Admission.Result == v1alpha1.AdmissionFailed
	}
	queue = append(filter(queue, hasFailed), filter(queue, func(c *cluster) bool { return !hasFailed(c) })...)
	slots := r.freeSlots()
	var unproven string
	var closed []*cluster
	for _, c := range queue {
		// One that is in progress has a slot already, unless relapses have overbooked them.
		hasSlot := c.spec.Admission.Running()
		if slots < 0 || slots == 0 && !hasSlot {
			continue
		}
		if why := r.unproven(c, r.canaries); why != "" {
			unproven = why
			continue
		}
		if !r.inWindow(c) {
			closed = append(closed, c)
			continue
		}
		if !hasSlot {
			slots--
		}
		r.deliver(c)
	}

	switch running := r.where(func(c *cluster) bool { return c.spec.Admission.Running() }); {
	case len(running) > 0:
		return "waiting for " + names(running)
	case unproven != "":
		return unproven
	case len(closed) > 0:
		return "waiting for " + names(closed) + r.windowNote(closed)
	case r.overBudget:
		return "waiting for the clusters that failed: " + names(r.where(r.retrying))
	}
	return "waiting for OCM to pass on the policy"
}

// undoes reports whether a cluster that has not succeeded, or has broken since, would go back to the
// spec that it was Ready on.
func (p *planner) undoes(c *cluster) bool {
	a := c.spec.Admission
	return c.pending() && a != nil && a.Previous == c.wanted.Revision && (a.Result != v1alpha1.AdmissionSucceeded || c.reports() && c.busy())
}

// retrying reports whether a cluster has failed in this rollout, and has not succeeded since.
func (p *planner) retrying(c *cluster) bool {
	return p.failed(c) || c.inProgress() && c.spec.Admission.Retry
}

// deliver admits a cluster. One that was only waiting goes on with the admission that it has.
func (p *planner) deliver(c *cluster) {
	before := c.spec.Admission
	if c.inProgress() && !c.pending() {
		before.Joining = false
		p.resume(before)
		p.permit(c)
		return
	}
	var previous string
	switch {
	case before != nil && before.Result != v1alpha1.AdmissionSucceeded, p.undoes(c):
		previous = before.Previous
	case c.pending() && c.reports() && c.Target.Status.HealthySince != nil && !c.waits():
		previous = c.spec.Install.Revision
	}
	retry, destination := p.retrying(c), p.destination(c)
	a := p.startClock(c)
	a.Retry, a.Destination, a.Previous = retry, destination, previous
	if before != nil && before.Result != v1alpha1.AdmissionSucceeded {
		a.FailedVersion = before.FailedVersion
	}
	p.give(c, c.wanted, c.ceiling, nil)
	p.permit(c)
}

// proves reports whether a cluster holds the present spec, and is well on it.
func (p *planner) proves(c *cluster) bool {
	return c.wanted != nil && !c.pending() && c.well() && !c.waits() && (!p.involved(c) || c.spec.Admission.Result == v1alpha1.AdmissionSucceeded)
}

func (p *planner) where(keep func(*cluster) bool) []*cluster { return filter(p.clusters, keep) }

func filter[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func names(clusters []*cluster) string {
	list := make([]string, len(clusters))
	for i, c := range clusters {
		list[i] = c.Cluster
	}
	return text.List(list)
}
