package feedback

import (
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/statusreport"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// Report is what a cluster says. Every string in it is bounded and printable, and every condition
// is one that an API server accepts. It may still be stale, or untrue.
type Report struct {
	// Applied is true if the cluster has applied the GitOpsInstall's present spec.
	Applied bool
	// ApplyError says which manifest of either work could not be applied, and why.
	ApplyError string
	// Agent is nil unless the agent's Deployment exists.
	Agent *Agent
	// Install is nil unless the GitOpsInstall exists.
	Install *Install
}

// Agent is the state of the agent's Deployment.
type Agent struct {
	// Ready is true if it has a ready replica.
	Ready bool
}

// Install is the state of the GitOpsInstall.
type Install struct {
	// Generation is that of its spec.
	Generation int64
	// Status has an empty Compliant if the cluster sent none that an agent would write.
	Status v1alpha1.GitOpsInstallStatus
	// Malformed is true if the cluster sent a status that could not be decoded.
	Malformed bool
	// Polled is true if the cluster's klusterlet cannot send feedback as it changes.
	Polled bool
}

// Decode reads the status of a cluster's works. The GitOpsInstall's work may be nil.
func Decode(agentWorks []*workv1.ManifestWork, installWork *workv1.ManifestWork) Report {
	var report Report
	for _, work := range agentWorks {
		report.noteFailure(work)
		if manifest := availableManifest(&work.Status, AgentID); manifest != nil && work.DeletionTimestamp == nil {
			report.Agent = &Agent{Ready: ptr.Deref(value(manifest, nameReadyReplicas).Integer, 0) > 0}
		}
	}
	if installWork == nil {
		return report
	}
	report.Applied = appliedSince(installWork, SpecGeneration(installWork))
	report.noteFailure(installWork)
	if manifest := availableManifest(&installWork.Status, InstallID); manifest != nil {
		report.Install = &Install{Generation: ptr.Deref(value(manifest, nameGeneration).Integer, 0), Polled: polled(manifest)}
		if encoded := value(manifest, nameReport).String; encoded != nil {
			status, err := statusreport.Decode(*encoded)
			report.Install.Status, report.Install.Malformed = sanitize(&status), err != nil
		}
	}
	return report
}

// Applied reports whether the cluster has applied all of a work's present generation.
func Applied(work *workv1.ManifestWork) bool { return appliedSince(work, work.Generation) }

func appliedSince(work *workv1.ManifestWork, generation int64) bool {
	applied := meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied)
	return applied != nil && applied.Status == metav1.ConditionTrue && work.DeletionTimestamp == nil &&
		generation <= applied.ObservedGeneration && applied.ObservedGeneration <= work.Generation
}

// SpecGenerationAnnotation is on a GitOpsInstall's work whose latest writes have changed only the hub's notice.
const SpecGenerationAnnotation = v1alpha1.Group + "/spec-generation"

// SpecGeneration returns the generation at which a work got its GitOpsInstall's present spec.
func SpecGeneration(work *workv1.ManifestWork) int64 {
	if generation, err := strconv.ParseInt(work.Annotations[SpecGenerationAnnotation], 10, 64); err == nil {
		return min(generation, work.Generation)
	}
	return work.Generation
}

// Attempted is like [Applied], and is also true if some manifests failed.
func Attempted(work *workv1.ManifestWork) bool {
	applied := meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied)
	return applied != nil && applied.ObservedGeneration == work.Generation && work.DeletionTimestamp == nil
}

func (r *Report) noteFailure(work *workv1.ManifestWork) {
	if id, failure := firstFailure(&work.Status); failure != nil && r.ApplyError == "" {
		r.ApplyError = text.Clean(fmt.Sprintf("%s %s: %s", id.Kind, id.Name, failure.Message), v1alpha1.MaxMessageLength)
	}
}

// firstFailure returns the first manifest whose Applied condition is false, and that condition.
func firstFailure(status *workv1.ManifestWorkStatus) (workv1.ManifestResourceMeta, *metav1.Condition) {
	for i := range status.ResourceStatus.Manifests {
		manifest := &status.ResourceStatus.Manifests[i]
		if applied := meta.FindStatusCondition(manifest.Conditions, workv1.ManifestApplied); applied != nil && applied.Status == metav1.ConditionFalse {
			return manifest.ResourceMeta, applied
		}
	}
	return workv1.ManifestResourceMeta{}, nil
}

// availableManifest returns the status of an object if it exists. Feedback outlives the object that it was read from.
func availableManifest(status *workv1.ManifestWorkStatus, id workv1.ResourceIdentifier) *workv1.ManifestCondition {
	for i := range status.ResourceStatus.Manifests {
		manifest := &status.ResourceStatus.Manifests[i]
		if got := manifest.ResourceMeta; got.Group == id.Group && got.Resource == id.Resource && got.Name == id.Name &&
			meta.IsStatusConditionTrue(manifest.Conditions, workv1.ManifestAvailable) {
			return manifest
		}
	}
	return nil
}

// polled recognizes the work agents from before OCM 1.2. That release added both Watch feedback and an
// observedGeneration on each manifest's Applied condition, and a klusterlet does not report its version.
func polled(manifest *workv1.ManifestCondition) bool {
	applied := meta.FindStatusCondition(manifest.Conditions, workv1.ManifestApplied)
	return applied != nil && applied.ObservedGeneration == 0
}

// value returns an empty value for one that is missing.
func value(manifest *workv1.ManifestCondition, name string) workv1.FieldValue {
	values := manifest.StatusFeedbacks.Values
	if i := slices.IndexFunc(values, func(v workv1.FeedbackValue) bool { return v.Name == name }); i >= 0 {
		return values[i].Value
	}
	return workv1.FieldValue{}
}
