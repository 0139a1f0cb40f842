package resolve

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	clustersdk "open-cluster-management.io/sdk-go/pkg/apis/cluster/v1beta2"
)

// Scope is the clusters that the policies of one namespace may apply to. The zero Scope has none.
type Scope struct {
	selectors []labels.Selector
}

// NewScope returns the scope of a namespace, given the cluster sets that are bound to it. The
// manager's own namespace reaches every cluster.
func NewScope(namespace, managerNamespace string, bound []*clusterv1beta2.ManagedClusterSet) Scope {
	if namespace == managerNamespace {
		return Scope{selectors: []labels.Selector{labels.Everything()}}
	}
	var scope Scope
	for _, set := range bound {
		// A set whose selector cannot be read has no members.
		if selector, err := clustersdk.BuildClusterSelector(set); err == nil {
			scope.selectors = append(scope.selectors, selector)
		}
	}
	return scope
}

// Online reports whether a cluster, which may be nil, is Available.
func Online(cluster *clusterv1.ManagedCluster) bool {
	return cluster != nil && meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable)
}

// Has reports whether a cluster is in the scope.
func (s Scope) Has(cluster *clusterv1.ManagedCluster) bool {
	return slices.ContainsFunc(s.selectors, func(selector labels.Selector) bool {
		return selector.Matches(labels.Set(cluster.Labels))
	})
}
