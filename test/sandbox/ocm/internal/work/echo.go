package work

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// SetupEcho adds a controller that answers every work on the hub as if its objects had been applied
// to a cluster, where act gave them their status.
func SetupEcho(mgr ctrl.Manager, act func(*unstructured.Unstructured) error) error {
	return ctrl.NewControllerManagedBy(mgr).
		Named("work-echo").
		For(&workv1.ManifestWork{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: 8}).
		Complete(&echo{hub: mgr.GetClient(), act: act})
}

type echo struct {
	hub client.Client
	act func(*unstructured.Unstructured) error
}

func (e *echo) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	work := &workv1.ManifestWork{}
	if err := e.hub.Get(ctx, req.NamespacedName, work); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	work.Status.ResourceStatus.Manifests = nil
	for i := range work.Spec.Workload.Manifests {
		status, err := e.answer(work, i)
		if err != nil {
			return ctrl.Result{}, err
		}
		work.Status.ResourceStatus.Manifests = append(work.Status.ResourceStatus.Manifests, status)
	}
	summarize(work, workv1.WorkApplied, "AppliedManifestWorkComplete", "AppliedManifestWorkFailed")
	summarize(work, workv1.WorkAvailable, "ResourcesAvailable", "ResourcesNotAvailable")
	return ctrl.Result{}, e.hub.Status().Update(ctx, work)
}

func (e *echo) answer(work *workv1.ManifestWork, ordinal int) (status workv1.ManifestCondition, err error) {
	obj := &unstructured.Unstructured{}
	if err := obj.UnmarshalJSON(work.Spec.Workload.Manifests[ordinal].Raw); err != nil {
		return status, err
	}
	obj.SetGeneration(work.Generation)
	if err := e.act(obj); err != nil {
		return status, err
	}
	gvk := obj.GroupVersionKind()
	status.ResourceMeta = workv1.ManifestResourceMeta{
		Ordinal: int32(ordinal), Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind,
		Resource: strings.ToLower(gvk.Kind) + "s", Namespace: obj.GetNamespace(), Name: obj.GetName(),
	}
	setApplied(&status, work.Generation, nil)
	for _, c := range []metav1.Condition{
		{Type: workv1.ManifestAvailable, Reason: "ResourceAvailable"},
		{Type: "StatusFeedbackSynced", Reason: "StatusFeedbackSynced"},
	} {
		c.Status = metav1.ConditionTrue
		meta.SetStatusCondition(&status.Conditions, c)
	}
	status.StatusFeedbacks.Values, err = feedback(obj, optionsFor(work, identify(status.ResourceMeta)).FeedbackRules)
	return status, err
}
