package agent

import (
	"context"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// concern is one part of the spec.
type concern struct {
	// condition reports a failure to gather.
	condition string
	decide    decider
}

// A decider gathers a snapshot and asks the planner.
type decider func(context.Context, watch.Reader, *pass) (action.Result, error)

// concerns are settled in this order, each seeing the writes of those before it.
func (r *reconciler) concerns() []concern {
	return []concern{
		{v1alpha1.ConditionOperatorReady, r.findOtherProvider},
		// The install may need one of the objects, such as a mirror's CatalogSource.
		{v1alpha1.ConditionObjectsReady, unlessYielding(r.decideObjects)},
		{v1alpha1.ConditionOperatorReady, r.decideOperator},
		{v1alpha1.ConditionClusterInfoReady, unlessYielding(decideClusterInfo)},
		{v1alpha1.ConditionNodePlacementReady, unlessYielding(r.decideNodePlacement)},
		{v1alpha1.ConditionApplicationSetReady, unlessYielding(r.decideApplicationSet)},
		{v1alpha1.ConditionArgoCDReady, unlessYielding(r.decideHealth)},
	}
}
