package feedback

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/statusreport"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// maxKeptLength is well over the length at which Decode cuts, so that an earlier cut does not show.
const maxKeptLength = 2 * v1alpha1.MaxMessageLength

// Trim returns a work's status with only what [Decode] reads, which it then reads the same. The
// result has a bounded size, so that no cluster can fill a cache of works. It keeps the work's
// Applied condition, which is also all that addon-framework reads for this add-on.
func Trim(status *workv1.ManifestWorkStatus) workv1.ManifestWorkStatus {
	var trimmed workv1.ManifestWorkStatus
	if applied := meta.FindStatusCondition(status.Conditions, workv1.WorkApplied); applied != nil {
		trimmed.Conditions = []metav1.Condition{{
			Type: workv1.WorkApplied, Status: metav1.ConditionStatus(bounded(string(applied.Status))), ObservedGeneration: applied.ObservedGeneration,
		}}
	}
	kept := &trimmed.ResourceStatus.Manifests
	if id, failure := firstFailure(status); failure != nil {
		*kept = append(*kept, workv1.ManifestCondition{
			ResourceMeta: workv1.ManifestResourceMeta{Kind: bounded(id.Kind), Name: bounded(id.Name)},
			Conditions:   []metav1.Condition{{Type: workv1.ManifestApplied, Status: metav1.ConditionFalse, Message: bounded(failure.Message)}},
		})
	}
	for _, id := range []workv1.ResourceIdentifier{AgentID, InstallID} {
		if manifest := availableManifest(status, id); manifest != nil {
			conditions := []metav1.Condition{{Type: workv1.ManifestAvailable, Status: metav1.ConditionTrue}}
			if polled(manifest) {
				conditions = append(conditions, metav1.Condition{Type: workv1.ManifestApplied})
			}
			*kept = append(*kept, workv1.ManifestCondition{
				ResourceMeta:    workv1.ManifestResourceMeta{Group: id.Group, Resource: id.Resource, Name: id.Name},
				Conditions:      conditions,
				StatusFeedbacks: workv1.StatusFeedbackResult{Values: trimValues(manifest)},
			})
		}
	}
	return trimmed
}

func trimValues(manifest *workv1.ManifestCondition) []workv1.FeedbackValue {
	var kept []workv1.FeedbackValue
	for _, name := range []string{nameGeneration, nameReadyReplicas} {
		if number := value(manifest, name).Integer; number != nil {
			kept = append(kept, workv1.FeedbackValue{Name: name, Value: workv1.FieldValue{Integer: number}})
		}
	}
	if report := value(manifest, nameReport).String; report != nil {
		if len(*report) > statusreport.MaxLength {
			// Neither of the two can be decoded.
			report = new("")
		}
		kept = append(kept, workv1.FeedbackValue{Name: nameReport, Value: workv1.FieldValue{String: report}})
	}
	return kept
}

// bounded copies a long string, since a slice of it would keep all of it in memory.
func bounded(s string) string {
	if len(s) <= maxKeptLength {
		return s
	}
	return text.Clean(s, maxKeptLength)
}
