// Package work stands in for OCM's work agent: it applies one cluster's ManifestWorks and reports on their objects.
//
// As in the real one, applying and reporting are two loops, so feedback can be older than the spec next to it. Changes
// made on the cluster are not watched: they last until the work is next applied. Each work that has an object is one
// of its owners, and the object is deleted when the last of them drops it.
package work

import (
	"errors"
	"path"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// Setup adds the agent to a manager whose cache holds only the cluster's namespace on the hub. The agent reaches the
// cluster through spoke, and can do there only what that identity may.
func Setup(mgr ctrl.Manager, spoke *rest.Config) error {
	spokeClient, err := client.New(spoke, client.Options{Scheme: mgr.GetScheme()})
	if err != nil {
		return err
	}
	objects, err := dynamic.NewForConfig(spoke)
	if err != nil {
		return err
	}
	watches := newWatches(objects)
	return errors.Join(
		ctrl.NewControllerManagedBy(mgr).
			Named("work-apply").
			For(&workv1.ManifestWork{}, builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}))).
			Complete(&applier{hub: mgr.GetClient(), spoke: spokeClient, objects: objects}),
		ctrl.NewControllerManagedBy(mgr).
			Named("work-status").
			For(&workv1.ManifestWork{}).
			WatchesRawSource(watches).
			Complete(&reporter{hub: mgr.GetClient(), objects: objects, watches: watches}),
	)
}

func identify(m workv1.ManifestResourceMeta) workv1.ResourceIdentifier {
	return workv1.ResourceIdentifier{Group: m.Group, Resource: m.Resource, Namespace: m.Namespace, Name: m.Name}
}

func resourceClient(objects dynamic.Interface, id workv1.ResourceIdentifier, version string) dynamic.ResourceInterface {
	return objects.Resource(schema.GroupVersionResource{Group: id.Group, Version: version, Resource: id.Resource}).Namespace(id.Namespace)
}

// optionsFor merges the entries of manifestConfigs that name an object. The first feedback rules and update strategy win.
func optionsFor(work *workv1.ManifestWork, id workv1.ResourceIdentifier) workv1.ManifestConfigOption {
	matches := func(pattern, s string) bool {
		ok, err := path.Match(pattern, s)
		return ok && err == nil
	}
	var merged workv1.ManifestConfigOption
	for _, option := range work.Spec.ManifestConfigs {
		o := option.ResourceIdentifier
		if o.Group != id.Group || o.Resource != id.Resource || !matches(o.Namespace, id.Namespace) || !matches(o.Name, id.Name) {
			continue
		}
		if len(merged.FeedbackRules) == 0 {
			merged.FeedbackRules = option.FeedbackRules
		}
		merged.FeedbackScrapeType = option.FeedbackScrapeType
		if merged.UpdateStrategy == nil {
			merged.UpdateStrategy = option.UpdateStrategy
		}
	}
	return merged
}

// summarize sets a condition of the work that is true if it is true of every manifest.
func summarize(work *workv1.ManifestWork, conditionType, reasonTrue, reasonFalse string) {
	summary := metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: reasonTrue, ObservedGeneration: work.Generation}
	for _, manifest := range work.Status.ResourceStatus.Manifests {
		if !meta.IsStatusConditionTrue(manifest.Conditions, conditionType) {
			summary.Status, summary.Reason = metav1.ConditionFalse, reasonFalse
		}
	}
	meta.SetStatusCondition(&work.Status.Conditions, summary)
}
