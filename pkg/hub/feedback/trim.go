package feedback

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// maxKeptLength is well over the length at which Decode cuts, so that an earlier cut does not show.
const maxKeptLength = 2 * v1alpha1.MaxMessageLength

// asked has the names of the values that the rules ask for.
var asked = func() map[string]bool {
	names := map[string]bool{}
	for _, option := range Rules(v1alpha1.InstallConditions) {
		for _, path := range option.FeedbackRules[0].JsonPaths {
			names[path.Name] = true
		}
	}
	return names
}()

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
	manifests, kept := status.ResourceStatus.Manifests, &trimmed.ResourceStatus.Manifests
	for i := range manifests {
		if failure := applyFailure(&manifests[i]); failure != nil {
			id := manifests[i].ResourceMeta
			*kept = append(*kept, workv1.ManifestCondition{
				ResourceMeta: workv1.ManifestResourceMeta{Kind: bounded(id.Kind), Name: bounded(id.Name)},
				Conditions:   []metav1.Condition{{Type: workv1.ManifestApplied, Status: metav1.ConditionFalse, Message: bounded(failure.Message)}},
			})
			break
		}
	}
	for _, id := range []workv1.ResourceIdentifier{agent, install} {
		for i := len(manifests) - 1; i >= 0; i-- {
			if matches(manifests[i].ResourceMeta, id) && available(&manifests[i]) {
				*kept = append(*kept, workv1.ManifestCondition{
					ResourceMeta:    workv1.ManifestResourceMeta{Group: id.Group, Resource: id.Resource, Name: id.Name},
					Conditions:      []metav1.Condition{{Type: workv1.ManifestAvailable, Status: metav1.ConditionTrue}},
					StatusFeedbacks: workv1.StatusFeedbackResult{Values: trimValues(manifests[i].StatusFeedbacks.Values)},
				})
				break
			}
		}
	}
	return trimmed
}

func trimValues(all []workv1.FeedbackValue) []workv1.FeedbackValue {
	kept := make([]workv1.FeedbackValue, 0, min(len(all), len(asked)))
	for _, value := range all {
		if !asked[value.Name] || slices.ContainsFunc(kept, func(earlier workv1.FeedbackValue) bool { return earlier.Name == value.Name }) {
			continue
		}
		field := workv1.FieldValue{Integer: value.Value.Integer, String: value.Value.String, Boolean: value.Value.Boolean}
		switch {
		case field.String == nil || len(*field.String) <= maxKeptLength:
		case value.Name == nameChannelVersions:
			field.String = new(readChannel(*field.String).String())
		default:
			field.String = new(bounded(*field.String))
		}
		kept = append(kept, workv1.FeedbackValue{Name: value.Name, Value: field})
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
