package approve

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
)

// apply creates a review's approval, and makes its edit of the policy. If the edit fails, it leaves no approval behind.
func apply(ctx context.Context, c client.Client, policy *v1alpha1.GitOpsPolicy, review *approvalReview) error {
	if _, err := readUnedited(ctx, c, policy); err != nil {
		return err
	}
	created := review.Approval.DeepCopy()
	if !review.exists {
		if err := c.Create(ctx, created, client.FieldOwner("kubectl-gitops")); err != nil {
			return fmt.Errorf("creating GitOpsApproval %s: %w", created.Name, withApproverHint(err))
		}
	}
	if review.Change == nil || policy.Spec.Operator.MaxVersion == review.Version {
		return nil
	}
	err := editPolicy(ctx, c, policy, func(spec *v1alpha1.GitOpsPolicySpec) { spec.Operator.MaxVersion = review.Version })
	if err != nil && !review.exists {
		return errors.Join(err, c.Delete(context.WithoutCancel(ctx), created))
	}
	return err
}

// readUnedited reads a policy again, and fails unless its spec is still the one that was seen.
func readUnedited(ctx context.Context, c client.Reader, seen *v1alpha1.GitOpsPolicy) (*v1alpha1.GitOpsPolicy, error) {
	current, err := read.Policy(ctx, c, client.ObjectKeyFromObject(seen))
	if err == nil && (current.UID != seen.UID || current.Generation != seen.Generation) {
		return nil, errors.New("the policy has changed: someone has edited it meanwhile; run the command again")
	}
	return current, err
}

// editPolicy changes a policy, provided that its spec is still the one that was read. The manager's
// writes to the status change the resourceVersion too, so after a conflict it reads the policy and tries again.
func editPolicy(ctx context.Context, c client.Client, seen *v1alpha1.GitOpsPolicy, edit func(*v1alpha1.GitOpsPolicySpec)) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := readUnedited(ctx, c, seen)
		if err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(current.DeepCopy(), client.MergeFromWithOptimisticLock{})
		edit(&current.Spec)
		return c.Patch(ctx, current, patch, client.FieldOwner("kubectl-gitops"))
	})
	if err != nil {
		return fmt.Errorf("changing GitOpsPolicy %s: %w", attachment.Ref(seen), err)
	}
	return nil
}

// sourceWarnings names the tool that delivers a policy, and so may undo an edit on the hub.
func sourceWarnings(policy *v1alpha1.GitOpsPolicy) []string {
	var tool string
	switch {
	case policy.Annotations["argocd.argoproj.io/tracking-id"] != "":
		tool = "Argo CD"
	case policy.Labels["kustomize.toolkit.fluxcd.io/name"] != "":
		tool = "Flux"
	case policy.Annotations["meta.helm.sh/release-name"] != "":
		tool = "Helm"
	default:
		return nil
	}
	return []string{tool + " manages this policy and may undo the change: make it at the source too"}
}
