package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/buildinfo"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/validation"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

const (
	installCRD = "gitopsinstalls." + v1alpha1.Group
	// maxRounds bounds the writes of one concern in one pass, so that status gets its turn.
	maxRounds = 8
	// retryStale is the wait after a pass that saw an outdated cluster. A watch usually ends it sooner.
	retryStale = time.Second
	// retryRead is the wait after a failed read that did not end the pass.
	retryRead = 10 * time.Second
	// maxStale is how many such passes in a row are taken for bad luck. After that they are reported.
	maxStale = 20
	// newCRD is how long a CRD may take to be served.
	newCRD = 30 * time.Second
)

var (
	crdKind = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}
	// errStale ends a pass, and reports nothing, because what it read is out of date.
	errStale = errors.New("the cluster changed during the pass")
	// errStarting is the errStale of a pass that read a kind before its new CRD was served.
	errStarting = fmt.Errorf("%w: a CRD is not served yet", errStale)
)

// pass is what the concerns of one reconciliation share.
type pass struct {
	install *v1alpha1.GitOpsInstall
	spec    *v1alpha1.GitOpsInstallSpec
	// now, window and crds are read again for each decision, since a pass may take a while.
	now      time.Time
	window   window.State
	schedule window.Schedule
	crds     []*metav1.PartialObjectMetadata
	// operator is what the operator concern found, for those after it.
	operator olm.Summary
	// yields means that something else provides the operator, so that no other concern applies.
	yields bool
	// begun is the last revision that the agent was permitted to begin, for the status.
	begun string
	// steadySince is the last change that the pods of the operator and of Argo CD show, for the status.
	steadySince time.Time
	// done are the writes that no Event has told of yet.
	done []action.Action
}

// refresh reads the CRDs and the clock.
func (p *pass) refresh(ctx context.Context, cached watch.Reader) (err error) {
	p.crds, err = watch.Metadata(ctx, cached, crdKind, watch.Query{})
	p.now = time.Now()
	p.window = p.schedule.At(p.now)
	if p.spec != nil {
		p.window = p.window.Under(p.spec.Permit, p.now)
		if permit := p.spec.Permit; permit != nil && !p.window.NoPermit {
			p.begun = permit.Revision
		}
	}
	return err
}

// hasBegun reports whether the agent has ever been permitted to act on its spec. One that reaches the
// cluster only after its permit has lapsed, or was withdrawn, is not begun at all.
func (p *pass) hasBegun() bool {
	permit := p.spec.Permit
	return permit == nil || permit.Revision == "" || permit.Revision == p.begun
}

// has reports whether the cluster has a CRD.
func (p *pass) has(crd string) bool {
	return slices.ContainsFunc(p.crds, func(c *metav1.PartialObjectMetadata) bool { return c.Name == crd })
}

// starting reports whether err may only mean that a CRD is too new to be served.
func (p *pass) starting(err error) bool {
	return (meta.IsNoMatchError(err) || apierrors.IsNotFound(err)) &&
		slices.ContainsFunc(p.crds, func(c *metav1.PartialObjectMetadata) bool {
			return p.now.Sub(c.CreationTimestamp.Time) < newCRD
		})
}

// Reconcile makes one pass over the GitOpsInstall.
func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	recheck, err := r.reconcile(ctx)
	stale := r.stale
	r.stale = 0
	switch {
	case errors.Is(err, errStale):
		r.stale = stale
		// A CRD needs time, however many passes the install that brought it sets off.
		if !errors.Is(err, errStarting) || time.Since(r.staleCounted) >= retryStale {
			r.stale, r.staleCounted = stale+1, time.Now()
		}
		log.FromContext(ctx).V(1).Info("Trying again", "cause", err)
		if due := r.arrivals.due; !due.IsZero() {
			return reconcile.Result{RequeueAfter: max(time.Until(due), time.Millisecond)}, nil
		}
		return reconcile.Result{RequeueAfter: retryStale}, nil
	case err != nil:
		r.stale = stale
		return reconcile.Result{}, err
	case recheck.IsZero():
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: max(time.Until(recheck), time.Millisecond)}, nil
}

func (r *reconciler) reconcile(ctx context.Context) (recheck time.Time, err error) {
	p := &pass{}
	if err := p.refresh(ctx, r.watches.Cached()); err != nil {
		return recheck, err
	}
	if p.has(installCRD) {
		if p.install, err = watch.Get[v1alpha1.GitOpsInstall](ctx, r.watches.Cached(), "", v1alpha1.InstallName); err != nil {
			return recheck, err
		}
	}
	if p.install == nil || p.install.DeletionTimestamp != nil {
		// Losing the GitOpsInstall is no request to uninstall.
		r.metrics.SetStatus(nil)
		r.watches.Sweep()
		return recheck, nil
	}
	p.spec = &p.install.Spec
	r.fights.about(p.install)

	p.begun = p.install.Status.BegunRevision
	total, failure := r.settleAll(ctx, p)
	r.announceDone(p)
	if errors.Is(failure, errStale) {
		return recheck, failure
	}
	r.watches.Sweep()
	if err := r.writeStatus(ctx, p, &total); err != nil {
		return recheck, err
	}
	return total.RecheckAt, failure
}

// settleAll goes on after a concern fails, so that the others are still kept and reported.
func (r *reconciler) settleAll(ctx context.Context, p *pass) (total action.Result, failure error) {
	p.operator.Installed, p.operator.Upgrade = p.install.Status.InstalledVersion, p.install.Status.UpgradeStatus
	if p.spec.HasDigest() && !p.spec.MatchesRevision() {
		total.Report(v1alpha1.ConditionOperatorReady, action.NewFinding(action.Blocked, v1alpha1.ReasonRevisionMismatch,
			"nothing is changed, since the spec that this agent (%s) reads is not revision %s: upgrade the agent if the spec has a newer field, or undo the edit",
			buildinfo.String(), p.spec.Revision))
		return total, r.withdrawRequests(ctx, p)
	}
	schedule, err := window.Parse(p.spec.MaintenanceWindows)
	if invalid := cmp.Or(validation.Spec(p.spec), err); invalid != nil {
		total.Report(v1alpha1.ConditionOperatorReady,
			action.NewFinding(action.Blocked, v1alpha1.ReasonInvalidSpec, "nothing is changed until the policy is fixed: %v", invalid))
		return total, r.withdrawRequests(ctx, p)
	}
	p.schedule = schedule
	for _, c := range r.concerns() {
		result, err := r.settle(ctx, p, c)
		if errors.Is(err, errStale) {
			return total, err
		}
		failure = errors.Join(failure, err)
		for condition, finding := range result.Findings {
			total.Report(condition, finding)
		}
		total.Recheck(result.RecheckAt)
	}
	if !p.hasBegun() && summary(total.Findings).Outcome == action.Met {
		// There is nothing to begin, so from now on the agent may keep the cluster as it is.
		p.begun = p.spec.Permit.Revision
		total.Recheck(p.now)
	}
	return total, failure
}

// settle decides and acts until a concern's planner asks for nothing more.
func (r *reconciler) settle(ctx context.Context, p *pass, c concern) (action.Result, error) {
	for range maxRounds {
		result, err := r.decide(ctx, p, c)
		switch {
		case errors.Is(err, errStale):
			return result, err
		case p.starting(err) && r.stale < maxStale:
			return result, fmt.Errorf("%w: %w", errStarting, err)
		case err != nil:
			result = action.Result{}
			result.Report(c.condition, action.NewFinding(action.Unknown, v1alpha1.ReasonObservationFailed, "%v", err))
			return result, err
		case !p.spec.Enforced():
			reportNotEnforced(&result)
			return result, r.cleanUp(ctx, p, result.Actions)
		case !p.hasBegun():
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
	result.Recheck(p.now.Add(retryStale))
	return result, nil
}

// decide asks a planner. An answer that cannot be undone is replaced by one from live reads.
func (r *reconciler) decide(ctx context.Context, p *pass, c concern) (action.Result, error) {
	if err := p.refresh(ctx, r.watches.Cached()); err != nil {
		return action.Result{}, err
	}
	if !r.arrivals.await(ctx, r.watches, p).IsZero() {
		return action.Result{}, errStarting
	}
	result, err := c.decide(ctx, r.watches.Cached(), p)
	if err != nil || !p.spec.Enforced() || !p.hasBegun() || r.fights.holds(result.Actions, p.now) ||
		!slices.ContainsFunc(result.Actions, func(a action.Action) bool { return a.Irreversible }) {
		return result, err
	}
	// OLM writes to a new plan several times, and each would void the live reads.
	r.watches.AwaitQuiet(ctx)
	if err := p.refresh(ctx, r.watches.Cached()); err != nil {
		return result, err
	}
	if result, err = c.decide(ctx, r.watches.Live(), p); err != nil {
		return result, err
	}
	live, err := watch.Get[v1alpha1.GitOpsInstall](ctx, r.watches.Live(), "", v1alpha1.InstallName)
	if err == nil && (live == nil || live.UID != p.install.UID || live.Generation != p.install.Generation) {
		err = errStale
	}
	return result, err
}
