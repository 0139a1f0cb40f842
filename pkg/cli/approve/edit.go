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

// editPolicy changes a policy, provided that its spec is still the one that was read. The manager's
// writes to the status change the resourceVersion too, so after a conflict it reads the policy and tries again.
func editPolicy(ctx context.Context, c client.Client, seen *v1alpha1.GitOpsPolicy, edit func(*v1alpha1.GitOpsPolicySpec)) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := read.Policy(ctx, c, client.ObjectKeyFromObject(seen))
		if err != nil {
			return err
		}
		if current.UID != seen.UID || current.Generation != seen.Generation {
			return errors.New("someone else has edited it meanwhile; run the command again")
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
