package history

import (
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

const (
	// maxAnnotationSize leaves half of the API server's limit to other annotations.
	maxAnnotationSize = 128 << 10
	// maxApprovals is how many approvals of a version one change lists.
	maxApprovals = 3
	// longestStep is how long an upgrade that has begun may take to show.
	longestStep = time.Hour
)

// Clusters is what the history of a policy's clusters depends on. The zero value is for a policy that is missing.
type Clusters struct {
	// Limit is the policy's historyLimit. With zero, only the size is limited.
	Limit     int
	Approvals approval.Set
}

// Behind reports whether a target, which may be nil, has reported a version that its history lacks.
func Behind(target *v1alpha1.GitOpsTarget) bool {
	if !reportsVersion(target) {
		return false
	}
	history, _ := target.History() // One that is damaged starts again.
	return history.LastVersion() != target.Status.InstalledVersion
}

// reportsVersion is false while a status has no version only because of a restore, a reinstall or a deleted CSV.
func reportsVersion(target *v1alpha1.GitOpsTarget) bool {
	return target != nil && target.Spec.Install != nil &&
		(target.Status.InstalledVersion != "" || target.Spec.Install.Operator.Unwanted() && target.Status.Revision == target.Spec.Install.Revision)
}

// Next returns the annotation for a target, which may be nil, that is about to be given a spec. It is "" if there is nothing to record.
func (c Clusters) Next(target *v1alpha1.GitOpsTarget, spec *v1alpha1.GitOpsTargetSpec, now time.Time) string {
	history, _ := target.History() // One that is damaged starts again.
	if Behind(target) {
		history.Versions = append(history.Versions, c.versionChange(target, &history, now))
	}
	var given string
	if target != nil && target.Spec.Install != nil {
		given = target.Spec.Install.Revision
	}
	if next := spec.Install; next != nil && next.Revision != given {
		history.Revisions = append(history.Revisions, c.revisionChange(spec, given, history.LastVersion(), now))
	}
	if len(history.Versions)+len(history.Revisions) == 0 {
		return ""
	}
	for limit := max(len(history.Versions), len(history.Revisions)); ; limit-- {
		if c.Limit > 0 {
			limit = min(limit, c.Limit)
		}
		history.Versions, history.Revisions = history.Versions[max(0, len(history.Versions)-limit):], history.Revisions[max(0, len(history.Revisions)-limit):]
		if encoded, _ := json.Marshal(&history); len(encoded) <= maxAnnotationSize { // It has only strings and times.
			return string(encoded)
		}
	}
}

// revisionChange notes what allows a revision, while those approvals still exist.
func (c Clusters) revisionChange(spec *v1alpha1.GitOpsTargetSpec, from, installed string, now time.Time) v1alpha1.ClusterChange {
	next := spec.Install
	change := v1alpha1.ClusterChange{Time: metav1.NewTime(now), From: from, To: next.Revision, Policy: spec.Policy.String()}
	var admission *v1alpha1.Admission
	var destination string
	switch {
	case spec.Admission != nil && next.Permit != nil && next.Permit.Revision == next.Revision:
		admission, destination = spec.Admission, spec.Admission.Destination
	case next.Permit != nil || !next.Enforced():
		// A withdrawal also changes the revision, and needs no admission.
	case len(next.ApprovedVersions) > 0:
		destination = next.ApprovedVersions[len(next.ApprovedVersions)-1]
	case next.Operator.UpgradeApproval == v1alpha1.UpgradeAutomatic:
		destination = next.Operator.MaxVersion
	}
	if installed != "" && parse(destination).Compare(parse(installed)) > 0 {
		change.Destination = destination
	}
	c.credit(&change, admission, parse(change.Destination))
	return change
}

// versionChange credits a new version to an admission or an approval only if that was for it, or for a version beyond a hop.
func (c Clusters) versionChange(target *v1alpha1.GitOpsTarget, history *v1alpha1.ClusterHistory, now time.Time) v1alpha1.ClusterChange {
	status, from := &target.Status, history.LastVersion()
	change := v1alpha1.ClusterChange{Time: metav1.NewTime(now), From: from, To: status.InstalledVersion, Policy: target.Spec.Policy.String()}
	if from == "" {
		return change
	}
	reached := parse(status.InstalledVersion)
	destination := reached
	if status.PassingThrough && parse(status.DestinationVersion).Compare(reached) > 0 {
		destination = parse(status.DestinationVersion)
	}
	var admission *v1alpha1.Admission
	if a := target.Spec.Admission; a != nil && !reached.IsZero() && parse(a.Destination).Compare(reached) >= 0 && reached.Compare(parse(from)) > 0 {
		admission, destination = a, parse(a.Destination)
	}
	c.credit(&change, admission, destination)
	// A cluster finishes the step that it has begun, even if the approval is deleted or a newer one follows.
	if begun := revisionFor(history.Revisions, reached, now); begun != nil && (len(change.Approvals) < len(begun.Approvals) || !reached.Is(destination)) {
		change.Rollout, change.Approvals = begun.Rollout, begun.Approvals
	}
	return change
}

// revisionFor returns the last revision whose destination was a version, unless it was replaced too long ago to be the cause.
func revisionFor(revisions []v1alpha1.ClusterChange, version operatorversion.Version, now time.Time) *v1alpha1.ClusterChange {
	for i, revision := range slices.Backward(revisions) {
		if version.Is(parse(revision.Destination)) {
			return &revisions[i]
		}
		if now.Sub(revision.Time.Time) > longestStep {
			break
		}
	}
	return nil
}

// credit gives a change the approvals of its destination, and the run and the sign-off of its admission, which may be nil.
func (c Clusters) credit(change *v1alpha1.ClusterChange, a *v1alpha1.Admission, destination operatorversion.Version) {
	approvals := c.Approvals.Of(destination).Records()
	change.Approvals = approvals[max(0, len(approvals)-maxApprovals):]
	if a == nil {
		return
	}
	if change.Rollout = a.Run; a.SignOff != nil {
		change.Approvals = append(change.Approvals, *a.SignOff)
	}
}

func parse(text string) operatorversion.Version {
	version, _ := operatorversion.Parse(text) // Text that is no version matches nothing.
	return version
}
