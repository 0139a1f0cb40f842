package rollout

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

func (r *round) summarise(state v1alpha1.RolloutState, message string) {
	status := &v1alpha1.RolloutStatus{
		State: state, Message: text.Clean(message, v1alpha1.MaxMessageLength), Completed: r.lastCompletedRollout(),
		Progress: countProgress(r.index.progress), Run: r.nextRun, Stages: r.stageStatuses(),
	}
	if state == v1alpha1.RolloutComplete {
		status.Completed = r.complete()
	}
	retrying := r.where(r.retrying)
	for _, c := range retrying {
		if a := c.spec.Admission; r.failed(c) && len(status.Failures) < v1alpha1.MaxNeedsAttention {
			status.Failures = append(status.Failures, v1alpha1.ClusterState{Name: c.Cluster, Compliant: c.compliance(), Reason: a.Reason, Message: a.Message})
		}
	}
	if r.rules.PromoteFrom != nil {
		status.Promoted = r.promote().list()
	}
	status.PassedVersions, status.FailedVersions = r.passedVersions.list(), r.failedVersions.list()
	r.out.Status, r.out.Record = status, r.writeMemory(status, retrying)
}

func countProgress(counts counter[progress]) v1alpha1.Progress {
	count := func(of progress) int32 { return int32(min(counts[of], math.MaxInt32)) } //nolint:gosec // It is capped.
	return v1alpha1.Progress{Waiting: count(waiting), InProgress: count(running), Failed: count(failed), Done: count(done)}
}

func (p *pass) progressOf(c *cluster) progress {
	switch {
	case p.failed(c):
		return failed
	case c.spec.Admission.Running():
		return running
	case c.departed:
		return uncounted
	case c.wanted == nil || c.specPending() || p.agentPending(c) || c.inProgress() || c.needsPermit():
		return waiting
	}
	return done
}

// compliance is Unknown for a cluster whose target was lost.
func (c *cluster) compliance() v1alpha1.Compliance {
	if c.Target == nil || c.Target.Status.Compliant == "" {
		return v1alpha1.ComplianceUnknown
	}
	return c.Target.Status.Compliant
}

// lastCompletedRollout returns a copy of the stored record, with its agent image filled in, or nil.
func (p *pass) lastCompletedRollout() *v1alpha1.CompletedRollout {
	if p.stored.Completed == nil {
		return nil
	}
	completed := *p.stored.Completed
	completed.AgentImage = p.baselineAgent
	return &completed
}

// complete returns the record of the rollout that has just ended. It stays the old one unless some
// cluster has shown the present spec and agent to work.
func (r *round) complete() *v1alpha1.CompletedRollout {
	if r.index.proving == 0 || slices.ContainsFunc(r.canaries, func(c *cluster) bool { return c.wanted == nil }) {
		return r.lastCompletedRollout()
	}
	completed := cmp.Or(r.lastCompletedRollout(), &v1alpha1.CompletedRollout{})
	completed.AgentImage = cmp.Or(r.agentImage, completed.AgentImage)
	if r.index.inOpenRollout.size() > 0 {
		completed.Number = r.number
	}

	spec := r.Policy.Spec.Staged()
	// The API server orders keys its own way, so an unchanged spec keeps the stored encoding.
	if r.baseline == nil || !equal(r.baseline, &spec) {
		encoded, err := json.Marshal(&spec)
		if err != nil {
			return r.lastCompletedRollout()
		}
		completed.Spec = runtime.RawExtension{Raw: encoded}
	}

	ceilings := readVersions(completed.Ceilings)
	for track, version := range r.commonestVersions() {
		if version.Compare(ceilings[track]) > 0 {
			ceilings.raise(track, r.reachedByTwo(track, version))
		}
	}
	if r.rules.PromoteFrom != nil {
		ceilings = r.promoted
	}
	completed.Ceilings = ceilings.list()
	return completed
}

// reachedByTwo lowers a version to the highest that two of a track's clusters have settled on, if it has
// two. Otherwise one cluster would decide alone whenever the others are offline or unhealthy.
func (p *pass) reachedByTwo(track v1alpha1.Track, version operatorversion.Version) operatorversion.Version {
	var reported []operatorversion.Version
	for entry, clusters := range p.index.settled {
		if entry.Track == track {
			reported = append(reported, slices.Repeat([]operatorversion.Version{p.cache.version(entry.Version)}, min(clusters, 2))...)
		}
	}
	slices.SortFunc(reported, func(a, b operatorversion.Version) int { return b.Compare(a) })
	if len(reported) > 1 && reported[1].Compare(version) < 0 {
		return reported[1]
	}
	return version
}

// commonestVersions returns the version that most of each track's healthy clusters run, or the lower of two that are
// equally common. The highest would let one cluster's report decide what new clusters install.
func (p *pass) commonestVersions() versions {
	common, best := versions{}, map[v1alpha1.Track]int{}
	for entry, count := range p.index.proved {
		version := p.cache.version(entry.Version)
		if count > best[entry.Track] || count == best[entry.Track] && version.Compare(common[entry.Track]) < 0 {
			common[entry.Track], best[entry.Track] = version, count
		}
	}
	return common
}
