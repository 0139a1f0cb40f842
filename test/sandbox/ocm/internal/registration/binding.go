package registration

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// bindingReconciler says on each ManagedClusterSetBinding whether its set exists.
type bindingReconciler struct{ client.Client }

func setupBindings(mgr ctrl.Manager) error {
	r := &bindingReconciler{mgr.GetClient()}
	return ctrl.NewControllerManagedBy(mgr).
		For(&clusterv1beta2.ManagedClusterSetBinding{}).
		Watches(&clusterv1beta2.ManagedClusterSet{}, handler.EnqueueRequestsFromMapFunc(r.bindingsOf)).
		Complete(r)
}

func (r *bindingReconciler) bindingsOf(ctx context.Context, set client.Object) []ctrl.Request {
	var bindings clusterv1beta2.ManagedClusterSetBindingList
	if err := r.List(ctx, &bindings); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list ManagedClusterSetBindings")
	}
	var requests []ctrl.Request
	for _, binding := range bindings.Items {
		if binding.Spec.ClusterSet == set.GetName() {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&binding)})
		}
	}
	return requests
}

func (r *bindingReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	binding := &clusterv1beta2.ManagedClusterSetBinding{}
	if err := r.Get(ctx, req.NamespacedName, binding); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	bound := metav1.Condition{Type: clusterv1beta2.ClusterSetBindingBoundType, Status: metav1.ConditionTrue, Reason: "ClusterSetBound"}
	err := r.Get(ctx, client.ObjectKey{Name: binding.Spec.ClusterSet}, &clusterv1beta2.ManagedClusterSet{})
	if apierrors.IsNotFound(err) {
		bound.Status, bound.Reason = metav1.ConditionFalse, "ClusterSetNotFound"
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if !meta.SetStatusCondition(&binding.Status.Conditions, bound) {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, r.Status().Update(ctx, binding)
}
