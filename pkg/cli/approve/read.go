package approve

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
)

// preview is where the proposal would take the policy's clusters.
type preview struct {
	upgrades []plan.ClusterUpgrade
	failures []plan.Failure
	// notes say what had to be assumed.
	notes []string
}

// readPreview asks plan. That reads much more than a policy's owner may be allowed to, so for such a
// user the approval is laid over the spec that each cluster already has.
func readPreview(ctx context.Context, e *env.Env, c client.Reader, proposal *plan.Proposal, policy *v1alpha1.GitOpsPolicy, review *approvalReview,
) (preview, error) {
	hub, notes, err := plan.Read(ctx, e, c, proposal)
	if err == nil {
		upgrades, failures := plan.Upgrades(hub, proposal, attachment.Ref(policy))
		return preview{upgrades, failures, notes}, nil
	}
	if !apierrors.IsForbidden(err) {
		return preview{}, err
	}
	note := fmt.Sprintf("this preview goes by the spec that each cluster has now, and marks no canaries: %v", err)
	targets, _, err := read.TargetsOf(ctx, c, policy)
	if apierrors.IsForbidden(err) {
		return preview{notes: []string{fmt.Sprintf("there is no preview of the clusters: %v", err)}}, nil
	}
	return preview{upgrades: upgradesOfTargets(targets, policy, review), notes: []string{note}}, err
}

// readKnown reads who the user is, the policy's approvals and the record of its present run. A dry run needs no right to read those.
func readKnown(ctx context.Context, c client.Client, policy *v1alpha1.GitOpsPolicy, dryRun bool) (hub known, err error) {
	self := &authenticationv1.SelfSubjectReview{}
	if err := c.Create(ctx, self); err != nil {
		return hub, fmt.Errorf("asking the hub who you are: %w", err)
	}
	hub.user = self.Status.UserInfo.Username
	approvals, err := read.Approvals(ctx, c, policy.Namespace)
	if err != nil && (!dryRun || !apierrors.IsForbidden(err)) {
		return hub, withApproverHint(err)
	}
	hub.approvals = approvals[attachment.Ref(policy)]
	if status := policy.Status.Rollout; status != nil && status.Run != nil {
		hub.record, err = read.IfExists(ctx, c, client.ObjectKey{Namespace: policy.Namespace, Name: status.Run.Name}, &v1alpha1.GitOpsRollout{})
		if err != nil && !apierrors.IsForbidden(err) {
			return hub, err
		}
	}
	return hub, nil
}

func withApproverHint(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; to approve, you need ClusterRole gitops-policy-approver in the policy's namespace", err)
	}
	return err
}

// awaitManager waits, briefly, until the policy's status has taken a new approval into account. Otherwise a wait
// that follows could see the policy as it was, and end at once.
func (o *approveOptions) awaitManager(ctx context.Context, c client.Reader, a *v1alpha1.GitOpsApproval) {
	const interval, patience = 200 * time.Millisecond, 30 * time.Second
	seen := &v1alpha1.GitOpsApproval{}
	err := wait.PollUntilContextTimeout(ctx, interval, patience, true, func(ctx context.Context) (bool, error) {
		policy := &v1alpha1.GitOpsPolicy{}
		err := errors.Join(c.Get(ctx, client.ObjectKeyFromObject(a), seen), c.Get(ctx, client.ObjectKey{Namespace: a.Namespace, Name: a.Spec.Policy}, policy))
		approvals, listErr := read.Approvals(ctx, c, a.Namespace)
		return seen.Status.Identity != "" && approval.NewSet(approvals[attachment.Ref(policy)]).SeenBy(policy), errors.Join(err, listErr)
	})
	if err != nil {
		output.Printf(o.ErrOut, "warning: the approval exists, but the manager was not seen to accept it: %s\n", output.Clean(err.Error()))
	} else if seen.Status.Identity != v1alpha1.IdentityVerified {
		output.Printf(o.ErrOut, "warning: this hub does not check who approves, so the record marks your name as unverified\n")
	}
}
