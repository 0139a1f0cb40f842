// Package placement stands in for OCM's placement controller: it turns Placements into PlacementDecisions.
package placement

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

const (
	// clustersPerDecision is the most clusters that OCM puts in one PlacementDecision.
	clustersPerDecision = 100
	// relabelDelay gathers changes of clusters, since each pass reads the whole fleet.
	relabelDelay = 300 * time.Millisecond
)

// Setup adds the controller to a manager of the hub.
func Setup(mgr ctrl.Manager) error {
	r := &reconciler{mgr.GetClient()}
	all := handler.EnqueueRequestsFromMapFunc(r.allPlacements)
	return ctrl.NewControllerManagedBy(mgr).
		For(&clusterv1beta1.Placement{}).
		Owns(&clusterv1beta1.PlacementDecision{}).
		Watches(&clusterv1.ManagedCluster{}, all, builder.WithPredicates(predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }})).
		Watches(&clusterv1.ManagedCluster{}, handler.Funcs{UpdateFunc: r.clusterChanged}).
		Watches(&clusterv1beta2.ManagedClusterSet{}, all).
		Watches(&clusterv1beta2.ManagedClusterSetBinding{}, all).
		Complete(r)
}

type reconciler struct{ client.Client }

func (r *reconciler) clusterChanged(ctx context.Context, e event.UpdateEvent, q workqueue.TypedRateLimitingInterface[ctrl.Request]) {
	if e.ObjectOld.GetGeneration() == e.ObjectNew.GetGeneration() && maps.Equal(e.ObjectOld.GetLabels(), e.ObjectNew.GetLabels()) {
		return
	}
	for _, request := range r.allPlacements(ctx, nil) {
		q.AddAfter(request, relabelDelay)
	}
}

func (r *reconciler) allPlacements(ctx context.Context, _ client.Object) []ctrl.Request {
	var placements clusterv1beta1.PlacementList
	if err := r.List(ctx, &placements, client.UnsafeDisableDeepCopy); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list Placements")
	}
	requests := make([]ctrl.Request, len(placements.Items))
	for i := range placements.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&placements.Items[i])
	}
	return requests
}

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	placement := &clusterv1beta1.Placement{}
	if err := r.Get(ctx, req.NamespacedName, placement); err != nil || placement.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	bound, err := r.boundSets(ctx, placement.Namespace)
	if err != nil {
		return ctrl.Result{}, err
	}
	var clusters clusterv1.ManagedClusterList
	if err := r.List(ctx, &clusters, client.UnsafeDisableDeepCopy); err != nil {
		return ctrl.Result{}, err
	}
	var decisions clusterv1beta1.PlacementDecisionList
	if err := r.List(ctx, &decisions, client.InNamespace(placement.Namespace),
		client.MatchingLabels{clusterv1beta1.PlacementLabel: placement.Name}); err != nil {
		return ctrl.Result{}, err
	}
	current := sets.New[string]()
	for _, decision := range decisions.Items {
		for _, d := range decision.Status.Decisions {
			current.Insert(d.ClusterName)
		}
	}

	names, misconfigured := selectClusters(&placement.Spec, bound, clusters.Items, current)
	if err := r.publish(ctx, placement, decisions.Items, names, len(names) > current.Len()); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.report(ctx, placement, len(names), misconfigured)
}

func (r *reconciler) boundSets(ctx context.Context, namespace string) ([]clusterv1beta2.ManagedClusterSet, error) {
	var bindings clusterv1beta2.ManagedClusterSetBindingList
	if err := r.List(ctx, &bindings, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	var bound []clusterv1beta2.ManagedClusterSet
	for _, binding := range bindings.Items {
		var set clusterv1beta2.ManagedClusterSet
		err := r.Get(ctx, client.ObjectKey{Name: binding.Name}, &set)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if err == nil {
			bound = append(bound, set)
		}
	}
	return bound, nil
}

// publish writes the names to PlacementDecisions, of which there is always at least one.
func (r *reconciler) publish(ctx context.Context, placement *clusterv1beta1.Placement,
	existing []clusterv1beta1.PlacementDecision, names []string, growing bool,
) error {
	leftover := map[string]*clusterv1beta1.PlacementDecision{}
	for i := range existing {
		leftover[existing[i].Name] = &existing[i]
	}
	pages := slices.Collect(slices.Chunk(names, clustersPerDecision))
	if len(pages) == 0 {
		pages = [][]string{nil}
	}
	// A cluster that moves to another page is written there before it leaves its old one.
	order := slices.All(pages)
	if growing {
		order = slices.Backward(pages)
	}
	for i, page := range order {
		name := fmt.Sprintf("%s-decision-%d", placement.Name, i+1)
		if err := r.writeDecision(ctx, placement, name, leftover[name], page); err != nil {
			return err
		}
		delete(leftover, name)
	}
	for _, decision := range leftover {
		if err := r.Delete(ctx, decision); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func (r *reconciler) writeDecision(ctx context.Context, placement *clusterv1beta1.Placement, name string,
	decision *clusterv1beta1.PlacementDecision, clusters []string,
) error {
	if decision == nil {
		decision = &clusterv1beta1.PlacementDecision{ObjectMeta: metav1.ObjectMeta{
			Namespace: placement.Namespace,
			Name:      name,
			Labels: map[string]string{
				clusterv1beta1.PlacementLabel:          placement.Name,
				clusterv1beta1.DecisionGroupIndexLabel: "0",
				clusterv1beta1.DecisionGroupNameLabel:  "",
			},
		}}
		if err := ctrl.SetControllerReference(placement, decision, r.Scheme()); err != nil {
			return err
		}
		if err := r.Create(ctx, decision); err != nil {
			return err
		}
	}
	want := make([]clusterv1beta1.ClusterDecision, len(clusters))
	for i, cluster := range clusters {
		want[i].ClusterName = cluster
	}
	if slices.Equal(decision.Status.Decisions, want) {
		return nil
	}
	decision.Status.Decisions = want
	return r.Status().Update(ctx, decision)
}

func (r *reconciler) report(ctx context.Context, placement *clusterv1beta1.Placement, selected int, misconfigured error) error {
	before := placement.Status.DeepCopy()
	invalid := metav1.Condition{
		Type: clusterv1beta1.PlacementConditionMisconfigured, Status: metav1.ConditionFalse, Reason: "Succeedconfigured",
	}
	if misconfigured != nil {
		invalid.Status, invalid.Reason, invalid.Message = metav1.ConditionTrue, "Misconfigured", misconfigured.Error()
	}
	satisfied := metav1.Condition{
		Type: clusterv1beta1.PlacementConditionSatisfied, Status: metav1.ConditionTrue, Reason: "AllDecisionsScheduled",
	}
	if selected == 0 {
		satisfied.Status, satisfied.Reason = metav1.ConditionFalse, "NoManagedClusterMatched"
	}
	meta.SetStatusCondition(&placement.Status.Conditions, invalid)
	meta.SetStatusCondition(&placement.Status.Conditions, satisfied)
	placement.Status.NumberOfSelectedClusters = int32(selected)
	if equality.Semantic.DeepEqual(before, &placement.Status) {
		return nil
	}
	return r.Status().Update(ctx, placement)
}
