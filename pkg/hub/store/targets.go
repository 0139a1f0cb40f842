package store

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const bySource = "bySource"

func targetClient(config *rest.Config, scheme *runtime.Scheme) (rest.Interface, error) {
	config = rest.CopyConfig(config)
	config.APIPath = "/apis"
	config.GroupVersion = &v1alpha1.GroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientFor(config)
}

// listFresh refuses an API server's stale cache, which may lack the last leader's admissions, or still have a deleted approval.
func listFresh(o *metav1.ListOptions) {
	if o.ResourceVersion == "0" {
		o.ResourceVersion = ""
	}
}

func targetInformer(client rest.Interface) cache.SharedIndexInformer {
	source := cache.NewFilteredListWatchFromClient(client, manifests.Targets, metav1.NamespaceAll, func(o *metav1.ListOptions) {
		o.FieldSelector = nameIs(v1alpha1.TargetName).String()
		listFresh(o)
	})
	return cache.NewSharedIndexInformer(source, &v1alpha1.GitOpsTarget{}, noResync, cache.Indexers{byPolicy: func(obj any) ([]string, error) {
		target, ok := obj.(*v1alpha1.GitOpsTarget)
		if !ok {
			return nil, fmt.Errorf("cannot index a %T by policy", obj)
		}
		return []string{target.Spec.Policy.String()}, nil
	}})
}

// TargetsOf returns the targets that name a policy, by cluster, whether or not they have an add-on.
func (s *Store) TargetsOf(policy v1alpha1.PolicyReference) ([]*v1alpha1.GitOpsTarget, error) {
	return list[*v1alpha1.GitOpsTarget](s.Targets, byPolicy, policy.String())
}

// LiveTarget asks the API server for a cluster's target. It returns nil if there is none.
func (s *Store) LiveTarget(ctx context.Context, cluster string) (*v1alpha1.GitOpsTarget, error) {
	targets := &v1alpha1.GitOpsTargetList{}
	err := s.targetClient.Get().Namespace(cluster).Resource(manifests.Targets).
		Param("fieldSelector", nameIs(v1alpha1.TargetName).String()).Do(ctx).Into(targets)
	if err != nil {
		return nil, fmt.Errorf("reading the GitOpsTarget of cluster %s: %w", cluster, err)
	}
	if len(targets.Items) == 0 {
		return nil, nil
	}
	return &targets.Items[0], nil
}

// UpdateTarget updates a target, and replaces it with the API server's answer. Its rate limit is apart from
// that of the manager's other writes.
func (s *Store) UpdateTarget(ctx context.Context, target *v1alpha1.GitOpsTarget) error {
	updated := &v1alpha1.GitOpsTarget{}
	if err := s.targetClient.Put().Namespace(target.Namespace).Resource(manifests.Targets).Name(target.Name).Body(target).Do(ctx).Into(updated); err != nil {
		return err
	}
	*target = *updated
	return nil
}

// TargetsVersion returns the resourceVersion up to which the cache has every change of a target.
func (s *Store) TargetsVersion() string { return s.Targets.GetStore().LastStoreSyncResourceVersion() }

// Promoters returns the policies that promote from one.
func (s *Store) Promoters(source v1alpha1.PolicyReference) []v1alpha1.PolicyReference {
	// The only error is for an index that does not exist.
	policies, _ := list[*unstructured.Unstructured](s.Policies, bySource, source.String())
	refs := make([]v1alpha1.PolicyReference, len(policies))
	for i, policy := range policies {
		refs[i] = v1alpha1.PolicyReference{Namespace: policy.GetNamespace(), Name: policy.GetName()}
	}
	return refs
}

// indexBySource leaves out a policy that cannot be decoded. Its own pass reports that.
func indexBySource(obj any) ([]string, error) {
	policy := &v1alpha1.GitOpsPolicy{}
	if object, ok := obj.(*unstructured.Unstructured); ok && runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, policy) == nil {
		if source, promotes := policy.Source(); promotes {
			return []string{source.String()}, nil
		}
	}
	return nil, nil
}
