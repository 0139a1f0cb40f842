package store

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"open-cluster-management.io/addon-framework/pkg/index"
	"open-cluster-management.io/addon-framework/pkg/utils"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

// Target returns a cluster's GitOpsTarget, or nil.
func (s *Store) Target(cluster string) *v1alpha1.GitOpsTarget {
	return get[v1alpha1.GitOpsTarget](s.Targets, cluster, v1alpha1.TargetName)
}

// Cluster returns a ManagedCluster, or nil.
func (s *Store) Cluster(name string) *clusterv1.ManagedCluster {
	return get[clusterv1.ManagedCluster](s.Clusters, "", name)
}

// AddOn returns a cluster's add-on, or nil if it has none or it is being deleted.
func (s *Store) AddOn(cluster string) *addonv1beta1.ManagedClusterAddOn {
	addOn := get[addonv1beta1.ManagedClusterAddOn](s.AddOns, cluster, v1alpha1.AddOnName)
	if addOn == nil || addOn.DeletionTimestamp != nil {
		return nil
	}
	return addOn
}

// Followers returns the add-ons for which resolve.PolicyOf gives this policy, by cluster name,
// without those that are being deleted.
func (s *Store) Followers(policy v1alpha1.PolicyReference) ([]*addonv1beta1.ManagedClusterAddOn, error) {
	addOns, err := list[*addonv1beta1.ManagedClusterAddOn](s.AddOns, byPolicy, policy.String())
	return slices.DeleteFunc(addOns, func(a *addonv1beta1.ManagedClusterAddOn) bool { return a.DeletionTimestamp != nil }), err
}

// FollowedPolicies returns every policy that has followers, whether or not it exists.
func (s *Store) FollowedPolicies() []v1alpha1.PolicyReference {
	var policies []v1alpha1.PolicyReference
	for _, key := range s.AddOns.GetIndexer().ListIndexFuncValues(byPolicy) {
		// A key that does not split names no policy that could exist.
		if name, err := cache.ParseObjectName(key); err == nil {
			policies = append(policies, v1alpha1.PolicyReference(name))
		}
	}
	return policies
}

// KnownPolicies returns every policy that exists or has followers, in no order.
func (s *Store) KnownPolicies() []v1alpha1.PolicyReference {
	policies := sets.New(s.FollowedPolicies()...)
	for _, key := range s.Policies.GetStore().ListKeys() {
		if name, err := cache.ParseObjectName(key); err == nil {
			policies.Insert(v1alpha1.PolicyReference(name))
		}
	}
	return policies.UnsortedList()
}

// InstallWork returns the ManifestWork of a cluster's GitOpsInstall, or nil. An earlier add-on may have left it.
func (s *Store) InstallWork(cluster string) *workv1.ManifestWork {
	return get[workv1.ManifestWork](s.InstallWorks, cluster, delivery.WorkName)
}

// AgentWorksOf returns the ManifestWorks of an add-on's agent, by name, without any left by an earlier add-on.
func (s *Store) AgentWorksOf(addOn *addonv1beta1.ManagedClusterAddOn) []*workv1.ManifestWork {
	// The only error is for an index that does not exist.
	works, _ := list[*workv1.ManifestWork](s.AgentWorks, index.ManifestWorkByAddon, addOn.Namespace+"/"+addOn.Name)
	return slices.DeleteFunc(works, func(w *workv1.ManifestWork) bool { return !metav1.IsControlledBy(w, addOn) })
}

// BoundSets returns the cluster sets that are bound to a namespace.
func (s *Store) BoundSets(namespace string) ([]*clusterv1beta2.ManagedClusterSet, error) {
	bindings, err := list[*clusterv1beta2.ManagedClusterSetBinding](s.Bindings, cache.NamespaceIndex, namespace)
	var sets []*clusterv1beta2.ManagedClusterSet
	for _, binding := range bindings {
		if set := get[clusterv1beta2.ManagedClusterSet](s.ClusterSets, "", binding.Spec.ClusterSet); set != nil {
			sets = append(sets, set)
		}
	}
	return sets, err
}

// Policy returns a copy of a policy, with no scope or resolver, or nil if it is gone or being deleted.
func (s *Store) Policy(ref v1alpha1.PolicyReference) (*resolve.Policy, error) {
	object := get[unstructured.Unstructured](s.Policies, ref.Namespace, ref.Name)
	if object == nil || object.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	policy := &resolve.Policy{Object: &v1alpha1.GitOpsPolicy{}}
	if err := decode(object, policy.Object); err != nil {
		return nil, err
	}
	// With a CRD from a later release, to drop an unknown field could be to drop a safeguard.
	if spec, ok := object.Object["spec"].(map[string]any); ok {
		policy.Unreadable = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(spec, &v1alpha1.GitOpsPolicySpec{}, true)
	}
	return policy, nil
}

// DeploymentConfig returns a copy of an AddOnDeploymentConfig and OCM's hash of its spec, or nil.
func (s *Store) DeploymentConfig(ref addonv1beta1.ConfigReferent) (*addonv1beta1.AddOnDeploymentConfig, string, error) {
	object := get[unstructured.Unstructured](s.DeploymentConfigs, ref.Namespace, ref.Name)
	if object == nil {
		return nil, "", nil
	}
	config := &addonv1beta1.AddOnDeploymentConfig{}
	if err := decode(object, config); err != nil {
		return nil, "", err
	}
	hash, err := utils.GetSpecHash(object)
	if err != nil {
		return nil, "", fmt.Errorf("hashing %s %s: %w", object.GetKind(), cache.MetaObjectToName(object), err)
	}
	return config, hash, nil
}

func decode(object *unstructured.Unstructured, into any) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into); err != nil {
		return fmt.Errorf("decoding %s %s: %w", object.GetKind(), cache.MetaObjectToName(object), err)
	}
	return nil
}

func get[T any](informer cache.SharedIndexInformer, namespace, name string) *T {
	// An informer's store is a map, whose look-ups cannot fail.
	item, _, _ := informer.GetStore().GetByKey(cache.NewObjectName(namespace, name).String())
	object, _ := item.(*T)
	return object
}

func list[T metav1.Object](informer cache.SharedIndexInformer, indexName, key string) ([]T, error) {
	items, err := informer.GetIndexer().ByIndex(indexName, key)
	if err != nil {
		return nil, fmt.Errorf("reading index %s: %w", indexName, err)
	}
	objects := make([]T, 0, len(items))
	for _, item := range items {
		if object, ok := item.(T); ok {
			objects = append(objects, object)
		}
	}
	slices.SortFunc(objects, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return objects, nil
}
