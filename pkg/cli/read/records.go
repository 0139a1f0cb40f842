package read

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/history"
)

// Approvals returns the GitOpsApprovals of a namespace, or of all if that is empty, by their policies.
func Approvals(ctx context.Context, c client.Reader, namespace string) (map[v1alpha1.PolicyReference][]*v1alpha1.GitOpsApproval, error) {
	var list v1alpha1.GitOpsApprovalList
	if err := c.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, Error("the GitOpsApprovals", err)
	}
	approvals := map[v1alpha1.PolicyReference][]*v1alpha1.GitOpsApproval{}
	for i := range list.Items {
		a := &list.Items[i]
		ref := v1alpha1.PolicyReference{Namespace: a.Namespace, Name: a.Spec.Policy}
		approvals[ref] = append(approvals[ref], a)
	}
	return approvals, nil
}

// Rollouts returns the GitOpsRollouts of a policy, which need not exist, oldest first.
func Rollouts(ctx context.Context, c client.Reader, policy client.ObjectKey) ([]*v1alpha1.GitOpsRollout, error) {
	var list v1alpha1.GitOpsRolloutList
	if err := c.List(ctx, &list, client.InNamespace(policy.Namespace)); err != nil {
		return nil, Error("the GitOpsRollouts", err)
	}
	var records []*v1alpha1.GitOpsRollout
	for i := range list.Items {
		if record := &list.Items[i]; record.Spec.Policy == policy.Name {
			records = append(records, record)
		}
	}
	history.Sort(records)
	return records, nil
}
