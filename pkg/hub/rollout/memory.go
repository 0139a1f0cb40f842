package rollout

import (
	"cmp"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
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
}

// failure is a cluster that has failed, and has not succeeded since.
type failure struct {
	Cluster string `json:"cluster"`
	// Revision is that of the policy as it was resolved for the cluster, before any ceiling. It is
	// empty if there has been a change since the failure.
	Revision       string           `json:"revision,omitempty"`
	Reason         string           `json:"reason,omitempty"`
	MinSuccessTime *metav1.Duration `json:"minSuccessTime,omitempty"`
}

// readMemory reads the annotation. One that is damaged counts as lost, so the rollout starts again
// at the canaries.
func (p *planner) readMemory() {
	var m memory
	if json.Unmarshal([]byte(p.Policy.Annotations[v1alpha1.RolloutRecordAnnotation]), &m) != nil || m.Policy != p.Ref.String() {
		m = memory{Policy: p.Ref.String(), UID: p.Policy.UID}
	}
	p.memory = m
	if m.UID == p.Policy.UID {
		return
	}

	// A restore brings the clusters back one by one. A failed one that is still missing counts as
	// departed, for the usual time.
	missing := slices.DeleteFunc(slices.Clone(m.Failures), func(f failure) bool {
		return slices.ContainsFunc(p.clusters, func(c *cluster) bool { return c.Cluster == f.Cluster })
	})
	if len(p.Members) > 0 {
		p.memory.RestoredAt = cmp.Or(m.RestoredAt, new(p.clock()))
	}
	if restored := p.memory.RestoredAt; len(missing) == 0 || restored != nil && p.passed(restored.Add(FlickerGrace)) {
		p.memory.UID, p.memory.RestoredAt = p.Policy.UID, nil
		return
	}
	for _, f := range missing {
		p.clusters = append(p.clusters, &cluster{Member: &Member{Cluster: f.Cluster}, spec: v1alpha1.GitOpsTargetSpec{Admission: p.failedAdmission(f)}, departed: true})
	}
}

func (m *memory) failureOf(cluster string) (failure, bool) {
	i := slices.IndexFunc(m.Failures, func(f failure) bool { return f.Cluster == cluster })
	if i < 0 {
		return failure{}, false
	}
	return m.Failures[i], true
}

func (p *planner) failedAdmission(f failure) *v1alpha1.Admission {
	return &v1alpha1.Admission{
		Rollout: p.closed() + 1, Since: p.Policy.CreationTimestamp, MinSuccessTime: f.MinSuccessTime,
		Result: v1alpha1.AdmissionFailed, Reason: cmp.Or(f.Reason, v1alpha1.ReasonProgressDeadlineExceeded),
		Message: "the cluster had failed before its GitOpsTarget was lost, and has not succeeded since",
	}
}

// restoreFailure puts back the failure of a cluster that has lost its target. If the policy still
// resolves to the spec that failed, the cluster is given that to report on, so that it can recover.
func (p *planner) restoreFailure(c *cluster) {
	if c.spec.Admission != nil {
		return
	}
	f, failed := p.memory.failureOf(c.Cluster)
	if !failed {
		return
	}
	c.spec.Admission = p.failedAdmission(f)
	c.spec.Admission.Rollout = p.number
	if c.wanted != nil && c.Wanted.Hold == nil && c.pending() && c.Wanted.Install.Revision == f.Revision {
		c.spec.Admission.Since = p.clock()
		p.give(c, c.wanted, c.ceiling, notYetPermitted(c.wanted))
	}
}

// writeMemory returns the annotation's next value, or "" if there is nothing to remember.
func (p *planner) writeMemory(status *v1alpha1.RolloutStatus) string {
	m := p.memory
	m.Promoted, m.FailedVersions, m.Failures = status.Promoted, status.FailedVersions, nil
	failed := p.where(p.retrying)
	// A failed canary halts the rollout by itself, so it must not be the one that is left out.
	failed = append(filter(failed, func(c *cluster) bool { return c.canary }), filter(failed, func(c *cluster) bool { return !c.canary })...)
	for _, c := range failed[:min(len(failed), maxRememberedFailures)] {
		f, _ := p.memory.failureOf(c.Cluster)
		if a := c.spec.Admission; c.wanted != nil && c.spec.Install != nil {
			f = failure{Reason: a.Reason, MinSuccessTime: a.MinSuccessTime}
			if p.failed(c) && !c.pending() {
				f.Revision = c.Wanted.Install.Revision
			}
		}
		f.Cluster = c.Cluster
		m.Failures = append(m.Failures, f)
	}
	if len(m.Promoted)+len(m.FailedVersions)+len(m.Failures) == 0 {
		return ""
	}
	slices.SortFunc(m.Failures, func(a, b failure) int { return cmp.Compare(a.Cluster, b.Cluster) })
	encoded, _ := json.Marshal(&m) // It has only strings and times.
	return string(encoded)
}
