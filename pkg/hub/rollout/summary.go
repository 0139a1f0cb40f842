package rollout

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

func (p *planner) summarise(state v1alpha1.RolloutState, message string) {
	status := &v1alpha1.RolloutStatus{State: state, Message: text.Clean(message, v1alpha1.MaxMessageLength), Completed: p.stored.Completed}
	if state == v1alpha1.RolloutComplete {
		status.Completed = p.complete()
	}
	for _, c := range p.clusters {
		switch {
		case p.failed(c):
			status.Failed++
			if len(status.Failures) < v1alpha1.MaxNeedsAttention {
				status.Failures = append(status.Failures, v1alpha1.ClusterState{
					Name: c.Cluster, Compliant: c.compliance(), Reason: c.spec.Admission.Reason, Message: c.spec.Admission.Message,
				})
			}
		case c.spec.Admission.Running():
			status.InProgress++
		case c.departed:
		case c.pending() || c.wanted == nil || c.inProgress() || p.asks(c):
			status.Waiting++
		default:
			status.Done++
		}
	}
	if p.rules.PromoteFrom != nil {
		status.Promoted = p.promote().list()
	}
	status.PassedVersions, status.FailedVersions = p.passedVersions.list(), p.failedVersions.list()
	p.out.Status, p.out.Record = status, p.writeMemory(status)
}

// compliance is Unknown for a cluster whose target was lost.
func (c *cluster) compliance() v1alpha1.Compliance {
	if c.Target == nil || c.Target.Status.Compliant == "" {
		return v1alpha1.ComplianceUnknown
	}
	return c.Target.Status.Compliant
}

// complete returns the record of the rollout that has just ended. It stays the old one unless some
// cluster has shown the present spec to work.
func (p *planner) complete() *v1alpha1.CompletedRollout {
	proof := p.where(p.proves)
	if len(proof) == 0 || slices.ContainsFunc(p.clusters, func(c *cluster) bool { return c.canary && c.wanted == nil }) {
		return p.stored.Completed
	}
	var completed v1alpha1.CompletedRollout
	if p.stored.Completed != nil {
		completed = *p.stored.Completed
	}
	if slices.ContainsFunc(p.clusters, p.involved) {
		completed.Number = p.number
	}

	spec := p.Policy.Spec
	spec.Rollout = nil
	// The API server orders keys its own way, so an unchanged spec keeps the stored encoding.
	if p.baseline == nil || !equality.Semantic.DeepEqual(p.baseline, &spec) {
		encoded, err := json.Marshal(&spec)
		if err != nil {
			return p.stored.Completed
		}
		completed.Spec = runtime.RawExtension{Raw: encoded}
	}

	ceilings := readVersions(completed.Ceilings)
	for track, version := range p.commonest(proof) {
		if version.Compare(ceilings[track]) > 0 {
			ceilings.raise(track, p.seconded(track, version))
		}
	}
	if p.rules.PromoteFrom != nil {
		ceilings = p.promoted
	}
	completed.Ceilings = ceilings.list()
	return &completed
}

// seconded lowers a version to the highest that two of a track's clusters have settled on, if it has
// two. Otherwise one cluster would decide alone whenever the others are offline or unwell.
func (p *planner) seconded(track v1alpha1.Track, version operatorversion.Version) operatorversion.Version {
	var reported []operatorversion.Version
	for _, c := range p.clusters {
		if c.Target != nil && c.Target.Status.InstalledVersion != "" && c.spec.Install != nil && c.spec.Install.Operator.Track() == track {
			reported = append(reported, p.channels.settledOn(c.Target))
		}
	}
	slices.SortFunc(reported, func(a, b operatorversion.Version) int { return b.Compare(a) })
	if len(reported) > 1 && reported[1].Compare(version) < 0 {
		return reported[1]
	}
	return version
}

// commonest returns the version that most of each track's healthy clusters run, the lower of equals.
// The highest would let one cluster's report decide what new clusters install.
func (p *planner) commonest(clusters []*cluster) versions {
	counts := map[v1alpha1.TrackVersion]int{}
	for _, c := range clusters {
		if status := &c.Target.Status; status.HealthySince != nil && !p.channels.settledOn(c.Target).IsZero() {
			counts[v1alpha1.TrackVersion{Track: c.spec.Install.Operator.Track(), Version: status.InstalledVersion}]++
		}
	}
	common, best := versions{}, map[v1alpha1.Track]int{}
	for entry, count := range counts {
		version := parse(entry.Version)
		if count > best[entry.Track] || count == best[entry.Track] && version.Compare(common[entry.Track]) < 0 {
			common[entry.Track], best[entry.Track] = version, count
		}
	}
	return common
}
