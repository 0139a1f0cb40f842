package addon

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"open-cluster-management.io/addon-framework/pkg/addonmanager/controllers/agentdeploy"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
)

// setProgress judges an add-on as OCM does: it is complete once its works carry its config hashes and their objects
// exist. What is in the works, and whether it is healthy, plays no part.
func setProgress(addOn *addonv1beta1.ManagedClusterAddOn, works []workv1.ManifestWork) {
	progressing := metav1.Condition{Type: addonv1beta1.ManagedClusterAddOnConditionProgressing, Status: metav1.ConditionFalse}
	switch {
	case meta.FindStatusCondition(addOn.Status.Conditions, addonv1beta1.ManagedClusterAddOnManifestApplied) == nil:
		progressing.Reason = "WaitingForManifestApplied"
	case addOn.Annotations[addonv1beta1.HostingClusterNameAnnotationKey] != "" &&
		meta.FindStatusCondition(addOn.Status.Conditions, addonv1beta1.ManagedClusterAddOnHostingManifestApplied) == nil:
		progressing.Reason = "WaitingForHostingManifestApplied"
	case len(works) == 0 || slices.ContainsFunc(works, func(w workv1.ManifestWork) bool { return !delivered(&w, addOn) }):
		progressing.Status, progressing.Reason = metav1.ConditionTrue, addonv1beta1.ProgressingReasonProgressing
	default:
		progressing.Reason = addonv1beta1.ProgressingReasonCompleted
		for i := range addOn.Status.ConfigReferences {
			ref := &addOn.Status.ConfigReferences[i]
			ref.LastAppliedConfig = ref.DesiredConfig.DeepCopy()
		}
	}
	meta.SetStatusCondition(&addOn.Status.Conditions, progressing)
}

func delivered(work *workv1.ManifestWork, addOn *addonv1beta1.ManagedClusterAddOn) bool {
	for _, conditionType := range []string{workv1.WorkApplied, workv1.WorkAvailable} {
		c := meta.FindStatusCondition(work.Status.Conditions, conditionType)
		if c == nil || c.Status != metav1.ConditionTrue || c.ObservedGeneration != work.Generation {
			return false
		}
	}
	var stamped map[string]string
	if raw, ok := work.Annotations[workv1.ManifestConfigSpecHashAnnotationKey]; ok && json.Unmarshal([]byte(raw), &stamped) != nil {
		return false
	}
	unhashed := slices.ContainsFunc(currentConfigs(addOn), func(c config) bool { return c.hash == "" })
	return !unhashed && maps.Equal(stamped, agentdeploy.ConfigsToMap(addOn.Status.ConfigReferences))
}
