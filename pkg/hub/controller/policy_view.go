package controller

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// hubView is the hub as the policy loop sees it: the store, with the loop's own writes laid over it.
// It implements [gather.Lookup].
type hubView struct {
	store   policyStore
	targets *targetOverlay
}

// Policy leaves out a policy that cannot be decoded. Its own pass reports that.
func (h *hubView) Policy(ref v1alpha1.PolicyReference) *v1alpha1.GitOpsPolicy {
	if policy, err := h.store.Policy(ref); err == nil && policy != nil {
		return policy.Object
	}
	return nil
}

func (h *hubView) Cluster(name string) *clusterv1.ManagedCluster { return h.store.Cluster(name) }

func (h *hubView) Rollouts(ref v1alpha1.PolicyReference) []*v1alpha1.GitOpsRollout {
	return h.store.RolloutsOf(ref)
}

func (h *hubView) Followers(ref v1alpha1.PolicyReference) []*addonv1beta1.ManagedClusterAddOn {
	// The only error is for an index that does not exist.
	addOns, _ := h.store.Followers(ref)
	return addOns
}

// TargetsOf goes by the cache alone.
func (h *hubView) TargetsOf(ref v1alpha1.PolicyReference) []*v1alpha1.GitOpsTarget {
	// The only error is for an index that does not exist.
	targets, _ := h.store.TargetsOf(ref)
	return targets
}

// targetStore is the store's access to GitOpsTargets.
type targetStore interface {
	Target(cluster string) *v1alpha1.GitOpsTarget
	TargetsVersion() string
	LiveTarget(ctx context.Context, cluster string) (*v1alpha1.GitOpsTarget, error)
	UpdateTarget(ctx context.Context, target *v1alpha1.GitOpsTarget) error
}

// targetOverlay keeps the targets that the API server has returned, until the cache shows them. A decision
// from the cache alone could admit a cluster to a slot that has been taken. It is safe for concurrent use.
type targetOverlay struct {
	store targetStore

	mu    sync.Mutex
	newer map[string]*v1alpha1.GitOpsTarget
}

func newTargetOverlay(s targetStore) *targetOverlay {
	return &targetOverlay{store: s, newer: map[string]*v1alpha1.GitOpsTarget{}}
}

func (o *targetOverlay) put(target *v1alpha1.GitOpsTarget) {
	target.ManagedFields = nil
	o.mu.Lock()
	defer o.mu.Unlock()
	if known := o.newer[target.Namespace]; known == nil || reached(target.ResourceVersion, known.ResourceVersion) {
		o.newer[target.Namespace] = target
	}
}

// get returns a cluster's latest known target, or nil, and whether the cache has yet to show it.
func (o *targetOverlay) get(cluster string) (target *v1alpha1.GitOpsTarget, uncached bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// The version is read first, so that the cached target is at least as recent.
	version, cached := o.store.TargetsVersion(), o.store.Target(cluster)
	if cached != nil {
		version = cached.ResourceVersion
	}
	if newer := o.newer[cluster]; newer != nil && !reached(version, newer.ResourceVersion) {
		return newer, true
	}
	delete(o.newer, cluster)
	return cached, false
}

// reached reports whether a resourceVersion of a GitOpsTarget is the same as another, or later.
func reached(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order >= 0
}
