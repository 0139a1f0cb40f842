package work

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A klusterlet polls this slowly too. Only feedback that asks for Watch is any faster.
const (
	pollPeriod = 10 * time.Second
	pollJitter = 0.9
)

// reporter says which of a work's objects exist, and feeds back values from them.
type reporter struct {
	hub     client.Client
	objects dynamic.Interface
	watches *watches
}

func (r *reporter) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	work := &workv1.ManifestWork{}
	if err := r.hub.Get(ctx, req.NamespacedName, work); err != nil {
		r.watches.stop(req)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied) == nil {
		return ctrl.Result{}, nil
	}

	before := work.Status.DeepCopy()
	watched := sets.New[watchedObject]()
	for i := range work.Status.ResourceStatus.Manifests {
		status := &work.Status.ResourceStatus.Manifests[i]
		id := identify(status.ResourceMeta)
		options := optionsFor(work, id)
		if r.observe(ctx, status, options.FeedbackRules) && options.FeedbackScrapeType == workv1.FeedbackWatchType {
			watched.Insert(watchedObject{id, status.ResourceMeta.Version})
		}
	}
	r.watches.add(req, watched)
	summarize(work, workv1.WorkAvailable, "ResourcesAvailable", "ResourcesNotAvailable")
	if !equality.Semantic.DeepEqual(before, &work.Status) {
		if err := r.hub.Status().Update(ctx, work); err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{RequeueAfter: wait.Jitter(pollPeriod, pollJitter)}, nil
}

// observe updates the status of one manifest, and reports whether its object could be read. If it could not, the
// values last fed back stay where they are.
func (r *reporter) observe(ctx context.Context, status *workv1.ManifestCondition, rules []workv1.FeedbackRule) bool {
	set := func(conditionType string, value metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{Type: conditionType, Status: value, Reason: reason, Message: message})
	}
	m := status.ResourceMeta
	if m.Resource == "" {
		set(workv1.ManifestAvailable, metav1.ConditionUnknown, "IncompletedResourceMeta", "The kind is not known")
		return false
	}
	obj, err := resourceClient(r.objects, identify(m), m.Version).Get(ctx, m.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		set(workv1.ManifestAvailable, metav1.ConditionFalse, "ResourceNotAvailable", "")
		return false
	case err != nil:
		set(workv1.ManifestAvailable, metav1.ConditionUnknown, "FetchingResourceFailed", err.Error())
		return false
	}
	set(workv1.ManifestAvailable, metav1.ConditionTrue, "ResourceAvailable", "")

	const synced = "StatusFeedbackSynced"
	status.StatusFeedbacks.Values, err = feedback(obj, rules)
	switch {
	case err != nil:
		set(synced, metav1.ConditionFalse, "StatusFeedbackSyncFailed", err.Error())
	case len(rules) == 0:
		set(synced, metav1.ConditionTrue, "NoStatusFeedbackSynced", "")
	default:
		set(synced, metav1.ConditionTrue, synced, "")
	}
	return true
}
