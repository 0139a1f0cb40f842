package read

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
)

// targetPageSize is how many GitOpsTargets one request lists.
const targetPageSize = 1000

// Targets returns the targets of the clusters that follow a wanted policy, or did until they lost the add-on.
func Targets(ctx context.Context, c client.Reader, wanted func(v1alpha1.PolicyReference) bool) ([]v1alpha1.GitOpsTarget, error) {
	var targets []v1alpha1.GitOpsTarget
	for next := ""; ; {
		var page v1alpha1.GitOpsTargetList
		if err := c.List(ctx, &page, client.Limit(targetPageSize), client.Continue(next)); err != nil {
			return nil, Error("the GitOpsTargets", err)
		}
		for _, target := range page.Items {
			if wanted(attachment.FollowedPolicy(&target)) || attachment.Orphaned(&target) && wanted(target.Spec.Policy) {
				target.ManagedFields = nil
				targets = append(targets, target)
			}
		}
		if next = page.Continue; next == "" {
			return targets, nil
		}
	}
}

// TargetsOf returns the targets of a policy's clusters, and of those that have lost the add-on while they followed it.
func TargetsOf(ctx context.Context, c client.Reader, policy *v1alpha1.GitOpsPolicy) (followers, orphans []v1alpha1.GitOpsTarget, err error) {
	targets, err := Targets(ctx, c, func(ref v1alpha1.PolicyReference) bool { return ref == attachment.Ref(policy) })
	followers, orphans = SplitOrphans(targets)
	return followers, orphans, err
}

// SplitOrphans separates the targets whose cluster has the add-on from the others.
func SplitOrphans(targets []v1alpha1.GitOpsTarget) (present, orphans []v1alpha1.GitOpsTarget) {
	for i := range targets {
		if attachment.Orphaned(&targets[i]) {
			orphans = append(orphans, targets[i])
		} else {
			present = append(present, targets[i])
		}
	}
	return present, orphans
}
