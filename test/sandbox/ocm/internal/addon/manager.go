// Package addon stands in for OCM's add-on manager. It creates and deletes ManagedClusterAddOns by Placement, and
// tells each which configs it follows. The only rollout type is All; Manager.Hold imitates the others.
package addon

import (
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// byCluster indexes PlacementDecisions by the clusters in them.
const byCluster = "status.decisions.clusterName"

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// Manager reconciles one cluster at a time, so an event about one cluster costs the same in a fleet of any size.
// Its requests are named after the cluster.
type Manager struct {
	client client.Client
	held   sync.Map // cluster name → struct{}
	wake   chan event.TypedGenericEvent[string]
}

// Setup adds the controllers to a manager of the hub.
func Setup(ctx context.Context, mgr ctrl.Manager) (*Manager, error) {
	m := &Manager{client: mgr.GetClient(), wake: make(chan event.TypedGenericEvent[string])}
	byNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []ctrl.Request {
		return []ctrl.Request{request(obj.GetNamespace())}
	})
	byName := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, cluster string) []ctrl.Request {
		return []ctrl.Request{request(cluster)}
	})
	everyCluster := handler.EnqueueRequestsFromMapFunc(m.everyCluster)
	noUpdates := predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}

	return m, errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &clusterv1beta1.PlacementDecision{}, byCluster,
			func(obj client.Object) []string { return decided(obj).UnsortedList() }),
		ctrl.NewControllerManagedBy(mgr).
			For(&addonv1beta1.ClusterManagementAddOn{}).
			Complete(&cmaReconciler{m.client}),
		ctrl.NewControllerManagedBy(mgr).
			Named("managedclusteraddon").
			Watches(&addonv1beta1.ManagedClusterAddOn{}, byNamespace).
			Watches(&workv1.ManifestWork{}, byNamespace).
			Watches(&addonv1beta1.ClusterManagementAddOn{}, everyCluster).
			Watches(&clusterv1beta1.Placement{}, everyCluster, builder.WithPredicates(noUpdates)).
			Watches(&clusterv1beta1.PlacementDecision{}, changedDecisions).
			WatchesRawSource(source.Channel(m.wake, byName)).
			WithOptions(controller.Options{MaxConcurrentReconciles: 4}).
			Complete(m),
	)
}

// Hold keeps the add-ons of a cluster at the config hashes that they have, or releases them.
func (m *Manager) Hold(ctx context.Context, cluster string, held bool) error {
	if held {
		m.held.Store(cluster, struct{}{})
	} else {
		m.held.Delete(cluster)
	}
	select {
	case m.wake <- event.TypedGenericEvent[string]{Object: cluster}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func request(cluster string) ctrl.Request {
	return ctrl.Request{NamespacedName: client.ObjectKey{Name: cluster}}
}

func decided(decision client.Object) sets.Set[string] {
	clusters := sets.New[string]()
	for _, d := range decision.(*clusterv1beta1.PlacementDecision).Status.Decisions {
		clusters.Insert(d.ClusterName)
	}
	return clusters
}

// changedDecisions enqueues the clusters that entered or left a PlacementDecision.
var changedDecisions = handler.Funcs{
	CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { enqueue(q, decided(e.Object)) },
	DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { enqueue(q, decided(e.Object)) },
	UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
		enqueue(q, decided(e.ObjectOld).SymmetricDifference(decided(e.ObjectNew)))
	},
}

func enqueue(q queue, clusters sets.Set[string]) {
	for cluster := range clusters {
		q.Add(request(cluster))
	}
}

// everyCluster names the clusters that have an add-on or might be due one.
func (m *Manager) everyCluster(ctx context.Context, _ client.Object) []ctrl.Request {
	var addOns addonv1beta1.ManagedClusterAddOnList
	var decisions clusterv1beta1.PlacementDecisionList
	if err := errors.Join(
		m.client.List(ctx, &addOns, client.UnsafeDisableDeepCopy),
		m.client.List(ctx, &decisions, client.UnsafeDisableDeepCopy),
	); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list the clusters")
	}
	var requests []ctrl.Request
	for i := range addOns.Items {
		requests = append(requests, request(addOns.Items[i].Namespace))
	}
	for i := range decisions.Items {
		for _, d := range decisions.Items[i].Status.Decisions {
			requests = append(requests, request(d.ClusterName))
		}
	}
	return requests
}
