package placement

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
)

// selectClusters returns the sorted names of the clusters that a Placement picks. bound holds the cluster sets
// that are bound to its namespace, and current the clusters that it has picked so far.
func selectClusters(spec *clusterv1beta1.PlacementSpec, bound []clusterv1beta2.ManagedClusterSet,
	clusters []clusterv1.ManagedCluster, current sets.Set[string],
) ([]string, error) {
	if err := checkSupported(spec); err != nil {
		return nil, err
	}
	var members, predicates []labels.Selector
	for i := range bound {
		if len(spec.ClusterSets) > 0 && !slices.Contains(spec.ClusterSets, bound[i].Name) {
			continue
		}
		selector, err := memberSelector(&bound[i])
		if err != nil {
			return nil, fmt.Errorf("cluster set %s: %w", bound[i].Name, err)
		}
		members = append(members, selector)
	}
	for i := range spec.Predicates {
		selector, err := metav1.LabelSelectorAsSelector(&spec.Predicates[i].RequiredClusterSelector.LabelSelector)
		if err != nil {
			return nil, fmt.Errorf("predicate %d: %w", i, err)
		}
		predicates = append(predicates, selector)
	}

	var names []string
	for i := range clusters {
		cluster := &clusters[i]
		matches := func(s labels.Selector) bool { return s.Matches(labels.Set(cluster.Labels)) }
		if cluster.DeletionTimestamp == nil &&
			slices.ContainsFunc(members, matches) &&
			(len(predicates) == 0 || slices.ContainsFunc(predicates, matches)) &&
			!repelled(cluster.Spec.Taints, spec.Tolerations, current.Has(cluster.Name)) {
			names = append(names, cluster.Name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// checkSupported refuses what is not simulated, so that no test passes because a field was ignored.
func checkSupported(spec *clusterv1beta1.PlacementSpec) error {
	if spec.NumberOfClusters != nil || len(spec.DecisionStrategy.GroupStrategy.DecisionGroups) > 0 {
		return errors.New("the sandbox does not simulate numberOfClusters or decision groups")
	}
	for _, predicate := range spec.Predicates {
		selector := predicate.RequiredClusterSelector
		if len(selector.ClaimSelector.MatchExpressions) > 0 || len(selector.CelSelector.CelExpressions) > 0 {
			return errors.New("the sandbox does not simulate claim or CEL selectors")
		}
	}
	for _, toleration := range spec.Tolerations {
		if toleration.TolerationSeconds != nil {
			return errors.New("the sandbox does not simulate tolerationSeconds")
		}
	}
	return nil
}

func memberSelector(set *clusterv1beta2.ManagedClusterSet) (labels.Selector, error) {
	if set.Spec.ClusterSelector.SelectorType == clusterv1beta2.LabelSelector {
		return metav1.LabelSelectorAsSelector(set.Spec.ClusterSelector.LabelSelector)
	}
	return labels.SelectorFromSet(labels.Set{clusterv1beta2.ClusterSetLabel: set.Name}), nil
}

// repelled reports whether a taint keeps a cluster out.
func repelled(taints []clusterv1.Taint, tolerations []clusterv1beta1.Toleration, selected bool) bool {
	return slices.ContainsFunc(taints, func(taint clusterv1.Taint) bool {
		if taint.Effect == clusterv1.TaintEffectPreferNoSelect ||
			taint.Effect == clusterv1.TaintEffectNoSelectIfNew && selected {
			return false
		}
		return !slices.ContainsFunc(tolerations, func(t clusterv1beta1.Toleration) bool {
			return (t.Effect == "" || t.Effect == taint.Effect) &&
				(t.Key == "" || t.Key == taint.Key) &&
				(t.Operator == clusterv1beta1.TolerationOpExists || t.Value == taint.Value)
		})
	})
}
