package controller

import (
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
)

// storeHub is the store as a [gather.Hub].
type storeHub struct{ *store.Store }

// Policy leaves out a policy that cannot be decoded. Its own pass reports that.
func (h storeHub) Policy(ref v1alpha1.PolicyReference) *v1alpha1.GitOpsPolicy {
	if policy, err := h.Store.Policy(ref); err == nil && policy != nil {
		return policy.Object
	}
	return nil
}

func (h storeHub) Followers(ref v1alpha1.PolicyReference) []*addonv1beta1.ManagedClusterAddOn {
	// The only error is for an index that does not exist.
	addOns, _ := h.Store.Followers(ref)
	return addOns
}

func (h storeHub) TargetsOf(ref v1alpha1.PolicyReference) []*v1alpha1.GitOpsTarget {
	// The only error is for an index that does not exist.
	targets, _ := h.Store.TargetsOf(ref)
	return targets
}
