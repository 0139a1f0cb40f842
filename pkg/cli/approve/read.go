package approve

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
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
func readPreview(ctx context.Context, e *env.Env, c client.Reader, proposal *plan.Proposal, policy *v1alpha1.GitOpsPolicy, version operatorversion.Version,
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
	return preview{upgrades: upgradesOfTargets(targets, version), notes: []string{note}}, err
}
