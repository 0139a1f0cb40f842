package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/buildinfo"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/validation"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

const (
	installCRD = "gitopsinstalls." + v1alpha1.Group
	// maxRounds limits how often one concern decides and writes in a pass, so that the status is still written.
	maxRounds = 8
	// maxStale is how many passes in a row may end in [pass.ErrStale]. After that, the cause is reported.
	maxStale = 20
)

// errCRDNotServed is the [pass.ErrStale] of a pass that read a kind before its new CRD was served.
var errCRDNotServed = fmt.Errorf("%w: a CRD is not served yet", pass.ErrStale)

// Reconcile makes one pass over the GitOpsInstall.
func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	recheck, err := r.reconcile(ctx)
	stale := r.stale
	r.stale = 0
	switch {
	case errors.Is(err, pass.ErrStale):
		r.stale = stale
		// An install triggers many passes in quick succession. While a new CRD is not served, count at most one a
		// second, so that maxStale still allows it enough time.
		if !errors.Is(err, errCRDNotServed) || time.Since(r.staleCounted) >= pass.RetryStale {
			r.stale, r.staleCounted = stale+1, time.Now()
		}
		log.FromContext(ctx).V(1).Info("Trying again", "cause", err)
		if due := r.newCRDs.due; !due.IsZero() {
			return reconcile.Result{RequeueAfter: max(time.Until(due), time.Millisecond)}, nil
		}
		return reconcile.Result{RequeueAfter: pass.RetryStale}, nil
	case err != nil:
		r.stale = stale
		return reconcile.Result{}, err
	case recheck.IsZero():
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: max(time.Until(recheck), time.Millisecond)}, nil
}

func (r *reconciler) reconcile(ctx context.Context) (recheck time.Time, err error) {
	p := &pass.State{Patience: r.Patience, MayRetry: r.stale < maxStale}
	if err := p.Refresh(ctx, r.watches.Cached()); err != nil {
		return recheck, err
	}
	if p.HasCRD(installCRD) {
		if p.Install, err = read.Get[v1alpha1.GitOpsInstall](ctx, r.watches.Cached(), "", v1alpha1.InstallName); err != nil {
			return recheck, err
		}
	}
	total, failure := r.reconcileInstall(ctx, p)
	if errors.Is(failure, pass.ErrStale) {
		return recheck, failure
	}
	failure = errors.Join(failure, r.reportCompliance(ctx, p, &total))
	r.watches.Sweep()
	return total.RecheckAt, failure
}

// reconcileInstall runs the concerns and writes the status. It leaves p.Install as it is then stored, or nil.
func (r *reconciler) reconcileInstall(ctx context.Context, p *pass.State) (action.Result, error) {
	if p.Install == nil || p.Install.DeletionTimestamp != nil {
		// A missing GitOpsInstall does not mean that anything should be uninstalled.
		p.Install = nil
		r.metrics.SetStatus(nil)
		return action.Result{}, nil
	}
	p.Spec = &p.Install.Spec
	r.fights.resetOnChange(p.Install)

	p.BegunRevision = p.Install.Status.BegunRevision
	total, failure := r.runConcerns(ctx, p)
	r.flushEvent(p)
	if errors.Is(failure, pass.ErrStale) {
		return total, failure
	}
	if err := r.writeStatus(ctx, p, &total); err != nil {
		// The stored status is known to be wrong, so no GitOpsCompliance may repeat it.
		p.Install = p.Install.DeepCopy()
		p.Install.Status.ObservedGeneration = 0
		return total, err
	}
	return total, failure
}

// runConcerns runs every concern and merges their findings, and the writes that they have left undone. It goes on after one fails, so that the others are still
// enforced and reported.
func (r *reconciler) runConcerns(ctx context.Context, p *pass.State) (total action.Result, failure error) {
	p.Operator.Installed, p.Operator.Upgrade = p.Install.Status.InstalledVersion, p.Install.Status.UpgradeStatus
	if p.Spec.HasDigest() && !p.Spec.MatchesRevision() {
		total.Report(v1alpha1.ConditionOperatorReady, action.NewFinding(action.Blocked, v1alpha1.ReasonRevisionMismatch,
			"nothing is changed, since the spec that this agent (%s) reads is not revision %s: upgrade the agent if the spec has a newer field, or undo the edit",
			buildinfo.String(), p.Spec.Revision))
		return total, r.withdrawRequests(ctx, p)
	}
	schedule, err := window.Parse(p.Spec.MaintenanceWindows)
	if invalid := cmp.Or(validation.Spec(p.Spec), err); invalid != nil {
		total.Report(v1alpha1.ConditionOperatorReady,
			action.NewFinding(action.Blocked, v1alpha1.ReasonInvalidSpec, "nothing is changed until the policy is fixed: %v", invalid))
		return total, r.withdrawRequests(ctx, p)
	}
	p.Schedule = schedule
	if err := r.noteApplications(ctx, p); err != nil {
		total.Report(v1alpha1.ConditionArgoCDReady,
			action.NewFinding(action.Unknown, v1alpha1.ReasonObservationFailed, "nothing is changed until the Applications can be read: %v", err))
		return total, err
	}
	for _, c := range r.concerns {
		result, err := r.runConcern(ctx, p, c)
		if errors.Is(err, pass.ErrStale) {
			return total, err
		}
		failure = errors.Join(failure, err)
		for condition, finding := range result.Findings {
			total.Report(condition, finding)
		}
		total.Recheck(result.RecheckAt)
		total.Actions, total.Objects = append(total.Actions, result.Actions...), append(total.Objects, result.Objects...)
	}
	if err := r.checkApplications(ctx, p, &total); err != nil {
		total.Report(v1alpha1.ConditionArgoCDReady, action.NewFinding(action.Unknown, v1alpha1.ReasonObservationFailed, "checking the Applications: %v", err))
		return total, errors.Join(failure, err)
	}
	if !p.HasBegun() && summary(total.Findings).Outcome == action.Met {
		// The cluster already matches the spec, so it needs no permit. From now on the agent may repair drift from it.
		p.BegunRevision = p.Spec.Permit.Revision
		total.Recheck(p.Now)
	}
	return total, failure
}

// runConcern decides and writes, in rounds, until the concern returns no more actions.
func (r *reconciler) runConcern(ctx context.Context, p *pass.State, c concern) (action.Result, error) {
	for range maxRounds {
		result, err := r.decide(ctx, p, c)
		switch {
		case errors.Is(err, pass.ErrStale):
			return result, err
		case p.MayBeNewCRD(err) && p.MayRetry:
			return result, fmt.Errorf("%w: %w", errCRDNotServed, err)
		case err != nil:
			result = action.Result{}
			result.Report(c.condition, action.NewFinding(action.Unknown, v1alpha1.ReasonObservationFailed, "%v", err))
			return result, err
		case !p.Spec.Enforced():
			reportNotEnforced(&result)
			return result, r.cleanUp(ctx, p, result.Actions)
		case !p.HasBegun():
			reportNotPermitted(&result)
			return result, r.cleanUp(ctx, p, result.Actions)
		case len(result.Actions) == 0:
			return result, nil
		}
		if done, err := r.apply(ctx, p, &result); !done {
			return result, err
		}
	}
	var result action.Result
	result.Report(c.condition, action.NewFinding(action.Progressing, v1alpha1.ReasonApplying, "changes are being applied"))
	result.Recheck(p.Now.Add(pass.RetryStale))
	return result, nil
}

// decide runs a concern on cached reads. If it returns an irreversible action, decide runs it again on live reads, and
// returns that result instead.
func (r *reconciler) decide(ctx context.Context, p *pass.State, c concern) (action.Result, error) {
	if err := p.Refresh(ctx, r.watches.Cached()); err != nil {
		return action.Result{}, err
	}
	if !r.newCRDs.await(ctx, r.watches, p).IsZero() {
		return action.Result{}, errCRDNotServed
	}
	result, err := c.run(ctx, r.watches.Cached(), p)
	if err != nil || !p.Spec.Enforced() || !p.HasBegun() || r.fights.blocksAll(result.Actions, p.Now) ||
		!slices.ContainsFunc(result.Actions, func(a action.Action) bool { return a.Irreversible }) {
		return result, err
	}
	// OLM writes to a new InstallPlan several times, and each write would outdate the live reads.
	r.watches.AwaitQuiet(ctx)
	if err := p.Refresh(ctx, r.watches.Cached()); err != nil {
		return result, err
	}
	if result, err = c.run(ctx, r.watches.Live(), p); err != nil {
		return result, err
	}
	live, err := read.Get[v1alpha1.GitOpsInstall](ctx, r.watches.Live(), "", v1alpha1.InstallName)
	if err == nil && (live == nil || live.UID != p.Install.UID || live.Generation != p.Install.Generation) {
		err = pass.ErrStale
	}
	return result, err
}

// withdrawRequests deletes the agent's temporary Subscriptions. It is all that is done for an invalid spec.
func (r *reconciler) withdrawRequests(ctx context.Context, p *pass.State) error {
	actions, err := olm.Cleanup(ctx, r.watches.Cached(), p)
	if err != nil {
		return err
	}
	return r.cleanUp(ctx, p, actions)
}
