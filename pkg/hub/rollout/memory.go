package rollout

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// maxRememberedFailures keeps the annotation well under the API server's limit.
const maxRememberedFailures = 500

// memory is the part of a rollout's state that is repeated in the policy's annotation. Any backup of
// the policy has it, whereas one may lack the status and the targets.
type memory struct {
	// Policy keeps a copy of the policy under another name from inheriting the record.
	Policy string `json:"policy"`
	// UID differs from the policy's own after a restore, until the failed clusters are back.
	UID types.UID `json:"uid,omitempty"`
	// RestoredAt is when the first cluster came back after that restore.
	RestoredAt *metav1.Time `json:"restoredAt,omitempty"`

	Promoted       []v1alpha1.TrackVersion `json:"promoted,omitempty"`
	FailedVersions []v1alpha1.TrackVersion `json:"failedVersions,omitempty"`
	Failures       []failure               `json:"failures,omitempty"`
	// AgentImages are the images that the failures refer to.
	AgentImages []string `json:"agentImages,omitempty"`

	byCluster map[string]failure
}

// failure is a cluster that has failed, and has not succeeded since.
type failure struct {
	Cluster string `json:"cluster"`
	// Revision is that of the policy as it was resolved for the cluster, before any ceiling. It is
	// empty if there has been a change since the failure.
	Revision       string           `json:"revision,omitempty"`
	Reason         string           `json:"reason,omitempty"`
	MinSuccessTime *metav1.Duration `json:"minSuccessTime,omitempty"`
	// Agent is the position of the cluster's image in AgentImages, counted from 1.
	Agent int `json:"agent,omitempty"`
	// Stage is the cluster's, if it has one.
	Stage string `json:"stage,omitempty"`
	// ApplicationsSince is that of the cluster's check of its Applications, if it has one.
	ApplicationsSince *metav1.Time `json:"applicationsSince,omitempty"`
	// AgentOnly means that the cluster was admitted to nothing but that image.
	AgentOnly bool `json:"agentOnly,omitempty"`
}

// readMemory reads the annotation. One that is damaged counts as lost, so the rollout starts again
// at the canaries.
func (p *pass) readMemory() {
	var m memory
	if json.Unmarshal([]byte(p.Policy.Annotations[v1alpha1.RolloutRecordAnnotation]), &m) != nil || m.Policy != p.name {
		m = memory{Policy: p.name, UID: p.Policy.UID}
	}
	m.byCluster = make(map[string]failure, len(m.Failures))
	for _, f := range m.Failures {
		m.byCluster[f.Cluster] = f
	}
	p.memory = m
	if m.UID == p.Policy.UID {
		return
	}

	// A restore brings the clusters back one by one. A failed one that is still missing counts as
	// departed, for [FlickerGrace].
	missing := sliceutil.Filter(slices.Collect(maps.Values(m.byCluster)), func(f failure) bool { return p.clusters[f.Cluster] == nil || !p.clusters[f.Cluster].counted })
	if p.members > 0 {
		p.memory.RestoredAt = cmp.Or(m.RestoredAt, new(p.clock.stamp()))
	}
	if restored := p.memory.RestoredAt; len(missing) == 0 || restored != nil && p.clock.reached(restored.Add(FlickerGrace)) {
		p.memory.UID, p.memory.RestoredAt = p.Policy.UID, nil
		return
	}
	for _, f := range missing {
		c := &cluster{Member: Member{Cluster: f.Cluster}, departed: true, counted: true}
		c.spec.Admission, c.stage = p.failedAdmission(f), p.stageNamed(f.Stage)
		p.missing = append(p.missing, c)
	}
}

// agentOf returns the image that a cluster failed with, or "".
func (m *memory) agentOf(f failure) string {
	if f.Agent < 1 || f.Agent > len(m.AgentImages) {
		return ""
	}
	return m.AgentImages[f.Agent-1]
}

// addAgent returns the value of failure.Agent for an image.
func (m *memory) addAgent(image string) int {
	if image != "" && !slices.Contains(m.AgentImages, image) {
		m.AgentImages = append(m.AgentImages, image)
	}
	return slices.Index(m.AgentImages, image) + 1
}

func (p *pass) failedAdmission(f failure) *v1alpha1.Admission {
	return &v1alpha1.Admission{
		Rollout: p.completedNumber() + 1, Since: p.Policy.CreationTimestamp, MinSuccessTime: f.MinSuccessTime,
		Result: v1alpha1.AdmissionFailed, Reason: cmp.Or(f.Reason, v1alpha1.ReasonProgressDeadlineExceeded),
		Message: "the cluster had failed before its GitOpsTarget was lost, and has not succeeded since",
	}
}

// restoreFailure puts back the failure of a cluster that has lost its target. If the policy still
// resolves to the spec that failed, the cluster is given that to report on, and the agent that it had, so that it can recover.
func (p *pass) restoreFailure(c *cluster) {
	if c.spec.Admission != nil {
		return
	}
	f, failed := p.memory.byCluster[c.Cluster]
	if !failed {
		return
	}
	c.spec.Admission = p.failedAdmission(f)
	c.spec.Admission.Rollout = p.number
	if f.ApplicationsSince != nil {
		c.applications = &v1alpha1.ApplicationCheck{Since: *f.ApplicationsSince}
	}
	if c.wanted != nil && c.specPending() && c.Wanted.Install.Revision == f.Revision {
		c.spec.Admission.Since, c.spec.AgentImage = c.clock.stamp(), cmp.Or(c.spec.AgentImage, p.memory.agentOf(f))
		if f.AgentOnly {
			c.spec.Admission.Agent = &v1alpha1.AgentChange{WantedRevision: c.wanted.Revision}
		}
		p.give(c, c.wanted, c.ceiling, notYetPermitted(c.wanted))
	}
}

// writeMemory returns the annotation's next value, or "" if there is nothing to record. It takes the clusters that are retrying.
func (p *pass) writeMemory(status *v1alpha1.RolloutStatus, failed []*cluster) string {
	m := p.memory
	m.Promoted, m.FailedVersions, m.Failures, m.AgentImages = status.Promoted, status.FailedVersions, nil, nil
	// A failed canary halts the rollout by itself, so it must not be the one that is left out.
	failed = append(sliceutil.Filter(failed, func(c *cluster) bool { return c.canary }), sliceutil.Filter(failed, func(c *cluster) bool { return !c.canary })...)
	for _, c := range failed[:min(len(failed), maxRememberedFailures)] {
		f := p.memory.byCluster[c.Cluster]
		image := p.memory.agentOf(f)
		if a := c.spec.Admission; c.wanted != nil && c.spec.Install != nil {
			f, image = failure{Reason: a.Reason, MinSuccessTime: a.MinSuccessTime, AgentOnly: c.specWithheld()}, c.spec.AgentImage
			if f.Stage = p.stageName(c); c.applications != nil {
				f.ApplicationsSince = &c.applications.Since
			}
			if p.failedWithNoFix(c) {
				f.Revision = c.Wanted.Install.Revision
			}
		}
		f.Cluster, f.Agent = c.Cluster, m.addAgent(image)
		m.Failures = append(m.Failures, f)
	}
	if len(m.Promoted)+len(m.FailedVersions)+len(m.Failures) == 0 {
		return ""
	}
	slices.SortFunc(m.Failures, func(a, b failure) int { return cmp.Compare(a.Cluster, b.Cluster) })
	encoded, _ := json.Marshal(&m) // It has only strings and times.
	return string(encoded)
}
