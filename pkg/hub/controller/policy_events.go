package controller

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
)

const (
	// changeDelay gathers a burst of events into one pass.
	changeDelay = 100 * time.Millisecond
	// reportDelay does the same for the clusters' answers, which come in longer bursts.
	reportDelay = 250 * time.Millisecond
)

// policyChanges is what has happened since the last pass over a policy.
type policyChanges struct {
	// clusters have a changed add-on, ManagedCluster or target.
	clusters, configMaps sets.Set[string]
	// scope means that a cluster set or a binding has changed.
	scope bool
	// writes are the policy's own that have ended.
	writes []writeResult
}

// changeLog passes changes from the event handlers to the passes. It is safe for concurrent use.
type changeLog struct {
	// wake queues a pass over a policy. It is set before the first pass.
	wake func(ref v1alpha1.PolicyReference, delay time.Duration)

	mu       sync.Mutex
	byPolicy map[v1alpha1.PolicyReference]*policyChanges
}

func newChangeLog() *changeLog {
	return &changeLog{byPolicy: map[v1alpha1.PolicyReference]*policyChanges{}}
}

// note records a change for some policies, and returns them.
func (l *changeLog) note(change func(*policyChanges), refs ...v1alpha1.PolicyReference) []v1alpha1.PolicyReference {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, ref := range refs {
		if l.byPolicy[ref] == nil {
			l.byPolicy[ref] = &policyChanges{clusters: sets.New[string](), configMaps: sets.New[string]()}
		}
		change(l.byPolicy[ref])
	}
	return refs
}

func (l *changeLog) noteCluster(cluster string, refs ...v1alpha1.PolicyReference) []v1alpha1.PolicyReference {
	return l.note(func(c *policyChanges) { c.clusters.Insert(cluster) }, refs...)
}

func (l *changeLog) noteConfigMap(ref v1alpha1.PolicyReference, name string) {
	l.note(func(c *policyChanges) { c.configMaps.Insert(name) }, ref)
	l.wake(ref, changeDelay)
}

func (l *changeLog) noteWrite(ref v1alpha1.PolicyReference, result writeResult) {
	l.note(func(c *policyChanges) { c.writes = append(c.writes, result) }, ref)
	l.wake(ref, 0)
}

func (l *changeLog) take(ref v1alpha1.PolicyReference) policyChanges {
	l.mu.Lock()
	defer l.mu.Unlock()
	changes := l.byPolicy[ref]
	if changes == nil {
		return policyChanges{}
	}
	delete(l.byPolicy, ref)
	return *changes
}

func (r *policyReconciler) sources(s *store.Store) []source.TypedSource[v1alpha1.PolicyReference] {
	return []source.TypedSource[v1alpha1.PolicyReference]{
		source.TypedFunc[v1alpha1.PolicyReference](func(ctx context.Context, q workqueue.TypedRateLimitingInterface[v1alpha1.PolicyReference]) error {
			r.changes.wake = q.AddAfter
			s.ConfigMaps.Start(ctx, r.changes.noteConfigMap)
			return nil
		}),
		watch(s.Policies, changeDelay, always, r.onPolicy),
		watch(s.Approvals, changeDelay, always, besidePolicy),
		watch(s.Rollouts, reportDelay, specChanged, besidePolicy),
		watch(s.AddOns, changeDelay, attachmentChanged, r.onAddOn),
		watch(s.Clusters, changeDelay, r.clusterChanged, r.onCluster),
		watch(s.Targets, reportDelay, func(_, _ *v1alpha1.GitOpsTarget) bool { return true }, r.onTarget),
		watch(s.ClusterSets, changeDelay, specChanged, r.onScope),
		watch(s.Bindings, changeDelay, specChanged, r.onScope),
	}
}

// Each of the following handlers notes a change, and returns the policies that need a pass.

func (r *policyReconciler) onPolicy(policy client.Object) []v1alpha1.PolicyReference {
	return r.withPromoters(v1alpha1.PolicyReference{Namespace: policy.GetNamespace(), Name: policy.GetName()})
}

func besidePolicy(object client.Object) []v1alpha1.PolicyReference {
	return []v1alpha1.PolicyReference{store.PolicyOf(object)}
}

func (r *policyReconciler) onAddOn(addOn *addonv1beta1.ManagedClusterAddOn) []v1alpha1.PolicyReference {
	return r.changes.noteCluster(addOn.Namespace, resolve.PolicyOf(addOn))
}

func (r *policyReconciler) onCluster(cluster *clusterv1.ManagedCluster) []v1alpha1.PolicyReference {
	refs := r.followedBy(cluster.Name)
	// A cluster that has just left a policy still counts in its rollout.
	if target := r.hub.store.Target(cluster.Name); target != nil {
		refs = append(refs, target.Spec.Policy)
	}
	return r.changes.noteCluster(cluster.Name, refs...)
}

func (r *policyReconciler) onTarget(target *v1alpha1.GitOpsTarget) []v1alpha1.PolicyReference {
	return r.changes.noteCluster(target.Namespace, append(r.withPromoters(target.Spec.Policy), r.followedBy(target.Namespace)...)...)
}

// onScope handles a ManagedClusterSet, or a binding, which matters only in its own namespace.
func (r *policyReconciler) onScope(object client.Object) []v1alpha1.PolicyReference {
	refs := slices.DeleteFunc(r.hub.store.FollowedPolicies(), func(ref v1alpha1.PolicyReference) bool {
		return object.GetNamespace() != "" && object.GetNamespace() != ref.Namespace
	})
	return r.changes.note(func(c *policyChanges) { c.scope = true }, refs...)
}

// withPromoters returns a policy and those that promote from it.
func (r *policyReconciler) withPromoters(ref v1alpha1.PolicyReference) []v1alpha1.PolicyReference {
	return append(r.hub.store.Promoters(ref), ref)
}

func (r *policyReconciler) followedBy(cluster string) []v1alpha1.PolicyReference {
	if addOn := r.hub.store.AddOn(cluster); addOn != nil {
		return []v1alpha1.PolicyReference{resolve.PolicyOf(addOn)}
	}
	return nil
}

// clusterChanged leaves out a heartbeat, unless the policy's templates may look up any part of the cluster.
func (r *policyReconciler) clusterChanged(before, after *clusterv1.ManagedCluster) bool {
	return identityChanged(before, after) || slices.ContainsFunc(r.followedBy(after.Name), r.configMaps.Acquired)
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
		!slices.Equal(before.Status.ClusterClaims, after.Status.ClusterClaims) ||
		!equality.Semantic.DeepEqual(before.Spec.ManagedClusterClientConfigs, after.Spec.ManagedClusterClientConfigs)
}
