package controller

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

const (
	// changeDelay gathers a burst of events into one pass.
	changeDelay = 100 * time.Millisecond
	// reportDelay does the same for the clusters' answers, which come in longer bursts.
	reportDelay = 500 * time.Millisecond
)

func (r *policyReconciler) sources() []source.TypedSource[v1alpha1.PolicyReference] {
	type keys = []v1alpha1.PolicyReference
	followedBy := func(cluster string) keys {
		if addOn := r.store.AddOn(cluster); addOn != nil {
			return keys{resolve.PolicyOf(addOn)}
		}
		return nil
	}
	all := func(client.Object) keys { return r.store.FollowedPolicies() }

	return []source.TypedSource[v1alpha1.PolicyReference]{
		watch(r.store.Policies, changeDelay, always, func(policy client.Object) keys {
			return r.withPromoters(v1alpha1.PolicyReference{Namespace: policy.GetNamespace(), Name: policy.GetName()})
		}),
		watch(r.store.AddOns, changeDelay, attachmentChanged, func(addOn *addonv1beta1.ManagedClusterAddOn) keys {
			return keys{resolve.PolicyOf(addOn)}
		}),
		watch(r.store.Clusters, changeDelay, identityChanged, func(cluster *clusterv1.ManagedCluster) keys {
			return followedBy(cluster.Name)
		}),
		// A template may look up any part of its cluster.
		watch(r.store.Clusters, reportDelay, always, func(cluster client.Object) keys {
			return slices.DeleteFunc(followedBy(cluster.GetName()), func(ref v1alpha1.PolicyReference) bool { return !r.store.ConfigMaps.Acquired(ref) })
		}),
		source.TypedFunc[v1alpha1.PolicyReference](func(ctx context.Context, q workqueue.TypedRateLimitingInterface[v1alpha1.PolicyReference]) error {
			r.store.ConfigMaps.Start(ctx, func(ref v1alpha1.PolicyReference) { q.AddAfter(ref, changeDelay) })
			return nil
		}),
		watch(r.store.Targets, reportDelay, func(_, _ *v1alpha1.GitOpsTarget) bool { return true }, func(target *v1alpha1.GitOpsTarget) keys {
			return append(r.withPromoters(target.Spec.Policy), followedBy(target.Namespace)...)
		}),
		watch(r.store.ClusterSets, changeDelay, specChanged, all),
		watch(r.store.Bindings, changeDelay, specChanged, all),
	}
}

// withPromoters returns a policy and those that promote from it.
func (r *policyReconciler) withPromoters(ref v1alpha1.PolicyReference) []v1alpha1.PolicyReference {
	return append(r.store.Promoters(ref), ref)
}

func always(_, _ client.Object) bool { return true }

func specChanged(before, after client.Object) bool {
	return before.GetGeneration() != after.GetGeneration() || before.GetUID() != after.GetUID()
}

// attachmentChanged leaves out the many status writes that have no bearing on package resolve.
func attachmentChanged(before, after *addonv1beta1.ManagedClusterAddOn) bool {
	configured := func(addOn *addonv1beta1.ManagedClusterAddOn) metav1.ConditionStatus {
		if condition := meta.FindStatusCondition(addOn.Status.Conditions, addonv1beta1.ManagedClusterAddOnConditionConfigured); condition != nil {
			return condition.Status
		}
		return ""
	}
	return specChanged(before, after) ||
		!maps.Equal(before.Annotations, after.Annotations) ||
		!slices.Equal(resolve.Configs(before, resolve.Policies), resolve.Configs(after, resolve.Policies)) ||
		configured(before) != configured(after)
}

func identityChanged(before, after *clusterv1.ManagedCluster) bool {
	return !maps.Equal(before.Labels, after.Labels) || resolve.Online(before) != resolve.Online(after) ||
		!equality.Semantic.DeepEqual(before.Spec.ManagedClusterClientConfigs, after.Spec.ManagedClusterClientConfigs)
}

// watch queues, after a delay, the keys of each object that is created or deleted, and the keys
// from before and after each update that matters.
func watch[T client.Object, K comparable](
	informer cache.SharedIndexInformer, delay time.Duration, matters func(before, after T) bool, keys func(T) []K,
) source.TypedSource[K] {
	type queue = workqueue.TypedRateLimitingInterface[K]
	add := func(q queue, object T) {
		for _, key := range keys(object) {
			q.AddAfter(key, delay)
		}
	}
	return &source.TypedInformer[T, K]{Informer: informer, Handler: handler.TypedFuncs[T, K]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[T], q queue) { add(q, e.Object) },
		DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[T], q queue) { add(q, e.Object) },
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[T], q queue) {
			if matters(e.ObjectOld, e.ObjectNew) {
				add(q, e.ObjectOld)
				add(q, e.ObjectNew)
			}
		},
	}}
}
