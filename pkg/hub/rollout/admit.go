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
	state, message := v1alpha1.RolloutHalted, p.halt()
	switch {
	case message != "":
	case !slices.ContainsFunc(p.clusters, p.unfinished):
		state = v1alpha1.RolloutComplete
	case p.rules.Paused:
		state, message = v1alpha1.RolloutPaused, "no more clusters are admitted until rollout.paused is unset"
	case obstacle != "":
		message = obstacle
	default:
		state = v1alpha1.RolloutProgressing
	}
	// A halt lets through the changes that may end it.
	if !p.rules.Paused && obstacle == "" && state != v1alpha1.RolloutComplete {
		if waiting := p.admit(state == v1alpha1.RolloutHalted); message == "" {
			message = waiting
		}
	}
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
	if hold := c.Wanted.Hold; c.inProgress() || hold != nil && !hold.NeedsPerson() && c.wanted == nil {
		return true
	}
	return c.pending() && (c.Online || c.canary)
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

// admit admits in order: the canaries, the clusters that failed, the rest. It returns what the
// rollout is then waiting for.
func (p *planner) admit(halted bool) string {
	canaries := p.where(func(c *cluster) bool { return c.canary })
	queue := p.where(func(c *cluster) bool { return !c.canary && c.ready() && c.Online })
	mending := slices.ContainsFunc(queue, p.retrying)

	for _, c := range canaries {
		switch {
		case halted && !mending && !p.retrying(c):
		case c.ready():
			p.deliver(c)
		case len(queue) > 0 && !p.involved(c) && c.observed() && !c.well():
			// The change does not touch it, but it has to be seen to be well, or time out.
			p.startClock(c)
		}
	}
	if waiting := filter(canaries, func(c *cluster) bool { return !p.vouches(c) }); len(waiting) > 0 {
		return "waiting for canaries " + names(waiting)
	}

	if failures := p.where(p.retrying); len(failures) > p.budget() {
		// Otherwise any edit would send a broken change to one more batch.
		queue = filter(queue, p.retrying)
	}
	hasFailed := func(c *cluster) bool {
		return p.retrying(c) || c.spec.Admission != nil && c.spec.Admission.Result == v1alpha1.AdmissionFailed
	}
	queue = append(filter(queue, hasFailed), filter(queue, func(c *cluster) bool { return !hasFailed(c) })...)
	slots := p.scale(p.rules.MaxConcurrency, len(p.clusters), true) - len(p.where((*cluster).inProgress))
	var untried string
	for _, c := range queue {
		// One that is in progress has a slot already, unless relapses have overbooked them.
		if slots < 0 || slots == 0 && !c.inProgress() {
			continue
		}
		if version := p.untried(c, canaries); version != "" {
			untried = version
			continue
		}
		if !c.inProgress() {
			slots--
		}
		p.deliver(c)
	}

	switch inProgress := p.where((*cluster).inProgress); {
	case len(inProgress) > 0:
		return "waiting for " + names(inProgress)
	case untried != "":
		return fmt.Sprintf("waiting for a canary to be offered %s; check that its catalog is up to date", untried)
	}
	return "waiting for OCM to pass on the policy"
}

// retrying reports whether a cluster has failed in this rollout, and has not succeeded since.
func (p *planner) retrying(c *cluster) bool {
	return p.failed(c) || c.inProgress() && c.spec.Admission.Retry
}

func (p *planner) deliver(c *cluster) {
	retry, destination := p.retrying(c), p.destination(c)
	c.deliver()
	p.startClock(c)
	c.spec.Admission.Retry, c.spec.Admission.Destination = retry, destination
}

// vouches reports whether a canary holds the present spec, and is well on it.
func (p *planner) vouches(c *cluster) bool {
	return c.wanted != nil && !c.pending() && c.well() && (!p.involved(c) || c.spec.Admission.Result == v1alpha1.AdmissionSucceeded)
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
