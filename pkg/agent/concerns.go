package agent

import (
	"context"
	"slices"

	"k8s.io/client-go/discovery"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/clusterinfo"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/nodeplacement"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/objects"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// concern is one part of the spec, such as the operator or the node placement.
type concern struct {
	// condition is the condition that reports a failure to read the cluster.
	condition string
	run       runFunc
}

// A runFunc gathers a concern's snapshot and decides. It writes nothing.
type runFunc func(context.Context, read.Reader, *pass.State) (action.Result, error)

// newConcerns returns the concerns in the order in which they run. Each sees the writes of those before it.
func (r *reconciler) newConcerns(server discovery.ServerResourcesInterface) []concern {
	health, placement := &argocd.HealthCheck{}, &nodeplacement.Concern{}
	operator := &olm.Concern{ArgoCD: health}
	items := &objects.Concern{Allowed: r.ObjectKinds, Discovery: server, RunOperator: operator.Run}
	concerns := []concern{
		{v1alpha1.ConditionOperatorReady, operator.FindOtherProvider},
		// The objects come before the operator, whose install may need one, such as a mirror's CatalogSource.
		{v1alpha1.ConditionObjectsReady, unlessOtherProvider(r.runObjects(items, health))},
		{v1alpha1.ConditionOperatorReady, putBackWithoutPermit(operator.Run)},
		{v1alpha1.ConditionClusterInfoReady, unlessOtherProvider(clusterinfo.Run)},
		{v1alpha1.ConditionNodePlacementReady, unlessOtherProvider(placement.Run)},
		{v1alpha1.ConditionApplicationSetReady, unlessOtherProvider(argocd.RunApplicationSet)},
		{v1alpha1.ConditionArgoCDReady, unlessOtherProvider(health.Run)},
	}
	for i := range concerns {
		concerns[i].run = needingPermit(concerns[i].run)
	}
	return concerns
}

// needingPermit keeps a concern from inheriting the exemption of the one before it.
func needingPermit(run runFunc) runFunc {
	return func(ctx context.Context, reader read.Reader, p *pass.State) (action.Result, error) {
		p.NeedsNoPermit = false
		return run(ctx, reader, p)
	}
}

// putBackWithoutPermit lets the operator's concern put back what a move has deleted, even under a revision that was
// never permitted. A rollout that has halted gives no permit, and the cluster would have no operator until it resumed.
func putBackWithoutPermit(run runFunc) runFunc {
	return func(ctx context.Context, reader read.Reader, p *pass.State) (action.Result, error) {
		result, err := run(ctx, reader, p)
		p.NeedsNoPermit = err == nil && p.Operator.PuttingBack
		return result, err
	}
}

// unlessOtherProvider skips a concern on a cluster where something else provides the operator.
func unlessOtherProvider(run runFunc) runFunc {
	return func(ctx context.Context, reader read.Reader, p *pass.State) (action.Result, error) {
		if p.OtherProvider {
			return action.Result{}, nil
		}
		return run(ctx, reader, p)
	}
}

// runObjects runs the objects' concern. Its actions are independent, so one that the agent is backing off from does
// not stop the others. It tells the health check which items are Argo CD instances.
func (r *reconciler) runObjects(items *objects.Concern, health *argocd.HealthCheck) runFunc {
	return func(ctx context.Context, reader read.Reader, p *pass.State) (action.Result, error) {
		decision, err := items.Run(ctx, reader, p)
		if err != nil {
			return action.Result{}, err
		}
		health.Items = decision.ArgoCDs
		dropAddonObjects(ctx, reader, p, decision)
		holdInstancesDuringMove(p, decision)
		r.dropBackedOff(ctx, p, decision)
		return decision.Result(), nil
	}
}

// dropAddonObjects replaces with a finding each action on an object that ACM's gitops-addon owns.
func dropAddonObjects(ctx context.Context, reader read.Reader, p *pass.State, d *objects.Decision) {
	if len(d.Actions) == 0 {
		return
	}
	// The read fails if the operator's webhook is down, and an item may be what repairs that. ArgoCDReady reports the
	// failure.
	addon, _ := argocd.ReadAddonInstances(ctx, reader.Cached(), p)
	d.Actions = slices.DeleteFunc(d.Actions, func(act action.Action) bool {
		refusal := addon.Refuse(act)
		switch {
		case refusal == nil:
			return false
		case act.Bookkeeping:
		case act.Verb == action.VerbDelete:
			d.Drop(act, action.NewFinding(action.Warning, v1alpha1.ReasonNotPruned, "%s is not pruned, since %s uses it", objects.IDOf(act.Object), foreign.GitOpsAddon))
		default:
			d.Drop(act, *refusal)
		}
		return true
	})
}

// holdInstancesDuringMove writes no ArgoCD while the operator moves. Its conversion webhook is down or off, so an item
// of another version cannot be read, or would seem to have drifted and be stored unconverted.
func holdInstancesDuringMove(p *pass.State, d *objects.Decision) {
	if !p.Operator.Moving {
		return
	}
	for i, finding := range d.Findings {
		if finding.Reason == v1alpha1.ReasonObservationFailed {
			d.Findings[i].Outcome = action.Progressing
		}
	}
	d.Actions = slices.DeleteFunc(d.Actions, func(act action.Action) bool {
		id := objects.IDOf(act.Object)
		if id.Kind == objects.ArgoCDKind {
			d.Drop(act, action.NewFinding(action.Progressing, v1alpha1.ReasonMovingOperator, "%s is left as it is until the operator has moved", id))
		}
		return id.Kind == objects.ArgoCDKind
	})
}

// dropBackedOff replaces with a finding each action that the agent is backing off from.
func (r *reconciler) dropBackedOff(ctx context.Context, p *pass.State, d *objects.Decision) {
	d.Actions = slices.DeleteFunc(d.Actions, func(act action.Action) bool {
		if fight := r.fights.backingOff(act, p.Now); fight != nil {
			d.Drop(act, r.rivalFinding(ctx, fight, act))
			d.Recheck(fight.resume())
			return true
		}
		failure, waiting := r.fights.failed.backingOff(act, p.Now)
		if waiting {
			d.Drop(act, failure.finding)
			d.Recheck(failure.retry)
		}
		return waiting
	})
}
