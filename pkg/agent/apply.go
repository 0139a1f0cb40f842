package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
)

// apply makes a result's writes in order, and reports whether it reached the end. If not, it adds the cause to the
// result. If an independent write fails, apply goes on, and the next decision reports the failure.
func (r *reconciler) apply(ctx context.Context, p *pass.State, result *action.Result) (bool, error) {
	for _, act := range result.Actions {
		if fight := r.fights.backingOff(act, p.Now); fight != nil {
			result.Report(act.Condition, r.rivalFinding(ctx, fight, act))
			result.Recheck(fight.resume())
			return false, nil
		}
		switch err := r.write(ctx, act); {
		case err != nil && act.Independent:
			log.FromContext(ctx).Info("Going on after a failed write", "what", act.What, "cause", err.Error())
			r.fights.failed.add(act, err, time.Now())
			continue
		case isConflict(act, err) && p.MayRetry:
			return false, fmt.Errorf("%w: %w", pass.ErrStale, err)
		case err != nil:
			result.Report(act.Condition, applyFailed(act, err))
			return false, fmt.Errorf("could not %s: %w", act.What, err)
		}
		r.fights.recordWrite(act, p.Now)
		log.FromContext(ctx).Info("Done", "what", act.What, "object", client.ObjectKeyFromObject(act.Object))
		if !act.Bookkeeping {
			r.addToEvent(p, act)
		}
	}
	return true, nil
}

// cleanUp makes only the Cleanup actions, which are allowed even when the spec is not enforced.
func (r *reconciler) cleanUp(ctx context.Context, p *pass.State, actions []action.Action) error {
	result := action.Result{Actions: slices.DeleteFunc(slices.Clone(actions), func(a action.Action) bool { return !a.Cleanup })}
	_, err := r.apply(ctx, p, &result)
	return err
}
