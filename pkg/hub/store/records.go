package store

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/history"
)

// PolicyOf returns the policy that a GitOpsApproval or a GitOpsRollout is about.
func PolicyOf(object any) v1alpha1.PolicyReference {
	switch object := object.(type) {
	case *v1alpha1.GitOpsApproval:
		return v1alpha1.PolicyReference{Namespace: object.Namespace, Name: object.Spec.Policy}
	case *v1alpha1.GitOpsRollout:
		return v1alpha1.PolicyReference{Namespace: object.Namespace, Name: object.Spec.Policy}
	}
	panic(fmt.Sprintf("a %T is about no policy", object))
}

// besidePolicyInformer watches one of those two kinds.
func besidePolicyInformer(client rest.Interface, resource string, prototype runtime.Object) cache.SharedIndexInformer {
	source := cache.NewFilteredListWatchFromClient(client, resource, metav1.NamespaceAll, listFresh)
	return cache.NewSharedIndexInformer(source, prototype, noResync, cache.Indexers{byPolicy: func(object any) ([]string, error) {
		return []string{PolicyOf(object).String()}, nil
	}})
}

// Approval returns a GitOpsApproval, or nil.
func (s *Store) Approval(namespace, name string) *v1alpha1.GitOpsApproval {
	return get[v1alpha1.GitOpsApproval](s.Approvals, namespace, name)
}

// ApprovalsOf returns all the GitOpsApprovals that name a policy.
func (s *Store) ApprovalsOf(policy v1alpha1.PolicyReference) []*v1alpha1.GitOpsApproval {
	// The only error is for an index that does not exist.
	approvals, _ := list[*v1alpha1.GitOpsApproval](s.Approvals, byPolicy, policy.String())
	return approvals
}

// RolloutsOf returns a policy's GitOpsRollouts, oldest first.
func (s *Store) RolloutsOf(policy v1alpha1.PolicyReference) []*v1alpha1.GitOpsRollout {
	// The only error is for an index that does not exist.
	records, _ := list[*v1alpha1.GitOpsRollout](s.Rollouts, byPolicy, policy.String())
	history.Sort(records)
	return records
}
