// Package registration stands in for the hub half of OCM's registration: cluster namespaces, taints, the health of
// add-ons on unreachable clusters, cluster set bindings, and the clean-up after a cluster is detached.
//
// There are no leases. Whoever joins a cluster also writes its Available condition.
package registration

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Setup adds the controllers to a manager of the hub, and creates the cluster sets that every hub has.
func Setup(ctx context.Context, mgr ctrl.Manager) error {
	return errors.Join(createBuiltInSets(ctx, mgr.GetClient()), setupClusters(mgr), setupBindings(mgr))
}

func createBuiltInSets(ctx context.Context, c client.Client) error {
	for name, selector := range map[string]clusterv1beta2.ManagedClusterSelector{
		"default": {SelectorType: clusterv1beta2.ExclusiveClusterSetLabel},
		"global":  {SelectorType: clusterv1beta2.LabelSelector, LabelSelector: &metav1.LabelSelector{}},
	} {
		set := &clusterv1beta2.ManagedClusterSet{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       clusterv1beta2.ManagedClusterSetSpec{ClusterSelector: selector},
		}
		if err := c.Create(ctx, set); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}
