package registration

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// addOnLabelPrefix starts the cluster labels that mirror the health of each add-on.
const addOnLabelPrefix = "feature.open-cluster-management.io/addon-"

type clusterReconciler struct{ client.Client }

func setupClusters(mgr ctrl.Manager) error {
	byNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Name: obj.GetNamespace()}}}
	})
	noUpdates := predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}
	return ctrl.NewControllerManagedBy(mgr).
		For(&clusterv1.ManagedCluster{}).
		Watches(&addonv1beta1.ManagedClusterAddOn{}, byNamespace).
		Watches(&workv1.ManifestWork{}, byNamespace, builder.WithPredicates(noUpdates)).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4}).
		Complete(&clusterReconciler{mgr.GetClient()})
}

func (r *clusterReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	cluster := &clusterv1.ManagedCluster{}
	if err := r.Get(ctx, req.NamespacedName, cluster); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	var addOns addonv1beta1.ManagedClusterAddOnList
	if err := r.List(ctx, &addOns, client.InNamespace(cluster.Name)); err != nil {
		return ctrl.Result{}, err
	}
	if cluster.DeletionTimestamp != nil {
		return ctrl.Result{}, r.cleanUp(ctx, cluster, addOns.Items)
	}
	if err := r.accept(ctx, cluster); err != nil {
		return ctrl.Result{}, err
	}

	available := meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable)
	before := cluster.DeepCopy()
	controllerutil.AddFinalizer(cluster, clusterv1.ManagedClusterFinalizer)
	setTaint(cluster, available)
	setAddOnLabels(cluster, addOns.Items)
	if !equality.Semantic.DeepEqual(before, cluster) {
		if err := r.Update(ctx, cluster); err != nil {
			return ctrl.Result{}, err
		}
	}
	if available != nil && available.Status == metav1.ConditionUnknown {
		return ctrl.Result{}, r.markUnknown(ctx, addOns.Items, *available)
	}
	return ctrl.Result{}, nil
}

// accept gives an admitted cluster its namespace.
func (r *clusterReconciler) accept(ctx context.Context, cluster *clusterv1.ManagedCluster) error {
	if !cluster.Spec.HubAcceptsClient || !meta.SetStatusCondition(&cluster.Status.Conditions, metav1.Condition{
		Type: clusterv1.ManagedClusterConditionHubAccepted, Status: metav1.ConditionTrue, Reason: "HubClusterAdminAccepted",
	}) {
		return nil
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: cluster.Name, Labels: map[string]string{clusterv1.ClusterNameLabelKey: cluster.Name},
	}}
	if err := r.Create(ctx, namespace); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	return r.Status().Update(ctx, cluster)
}

// markUnknown overrides what anyone else has said about the availability of the add-ons.
func (r *clusterReconciler) markUnknown(ctx context.Context, addOns []addonv1beta1.ManagedClusterAddOn, unknown metav1.Condition) error {
	unknown.Type, unknown.LastTransitionTime = addonv1beta1.ManagedClusterAddOnConditionAvailable, metav1.Time{}
	for i := range addOns {
		if meta.SetStatusCondition(&addOns[i].Status.Conditions, unknown) {
			if err := r.Status().Update(ctx, &addOns[i]); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}

// cleanUp removes a detached cluster's add-ons, then its works, and then its finalizer. The namespace stays.
func (r *clusterReconciler) cleanUp(ctx context.Context, cluster *clusterv1.ManagedCluster, addOns []addonv1beta1.ManagedClusterAddOn) error {
	inCluster := client.InNamespace(cluster.Name)
	if len(addOns) > 0 {
		return r.DeleteAllOf(ctx, &addonv1beta1.ManagedClusterAddOn{}, inCluster)
	}
	var works workv1.ManifestWorkList
	if err := r.List(ctx, &works, inCluster); err != nil {
		return err
	}
	if len(works.Items) > 0 {
		return r.DeleteAllOf(ctx, &workv1.ManifestWork{}, inCluster)
	}
	if !controllerutil.RemoveFinalizer(cluster, clusterv1.ManagedClusterFinalizer) {
		return nil
	}
	return client.IgnoreNotFound(r.Update(ctx, cluster))
}

func setTaint(cluster *clusterv1.ManagedCluster, available *metav1.Condition) {
	var want string
	switch {
	case available == nil || available.Status == metav1.ConditionUnknown:
		want = clusterv1.ManagedClusterTaintUnreachable
	case available.Status == metav1.ConditionFalse:
		want = clusterv1.ManagedClusterTaintUnavailable
	}
	taints := slices.DeleteFunc(cluster.Spec.Taints, func(t clusterv1.Taint) bool {
		return t.Key != want && (t.Key == clusterv1.ManagedClusterTaintUnreachable || t.Key == clusterv1.ManagedClusterTaintUnavailable)
	})
	if want != "" && !slices.ContainsFunc(taints, func(t clusterv1.Taint) bool { return t.Key == want }) {
		taints = append(taints, clusterv1.Taint{Key: want, Effect: clusterv1.TaintEffectNoSelect, TimeAdded: metav1.Now()})
	}
	cluster.Spec.Taints = taints
}

func setAddOnLabels(cluster *clusterv1.ManagedCluster, addOns []addonv1beta1.ManagedClusterAddOn) {
	maps.DeleteFunc(cluster.Labels, func(key, _ string) bool { return strings.HasPrefix(key, addOnLabelPrefix) })
	for _, addOn := range addOns {
		health := "unreachable"
		if meta.IsStatusConditionTrue(addOn.Status.Conditions, addonv1beta1.ManagedClusterAddOnConditionAvailable) {
			health = "available"
		} else if meta.IsStatusConditionFalse(addOn.Status.Conditions, addonv1beta1.ManagedClusterAddOnConditionAvailable) {
			health = "unhealthy"
		}
		metav1.SetMetaDataLabel(&cluster.ObjectMeta, addOnLabelPrefix+addOn.Name, health)
	}
}
