package agent

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/applications"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// noteApplications stores which Applications are healthy if the spec has a new check of them, so that no change begins
// before that is on record.
func (r *reconciler) noteApplications(ctx context.Context, p *pass.State) error {
	check := p.Spec.Applications
	if check == nil {
		return nil
	}
	apps, err := r.listApplications(ctx, p)
	if baseline := p.Install.Status.ApplicationBaseline; err != nil || baseline != nil && baseline.Since.Equal(&check.Since) {
		return err
	}
	return r.storeBaseline(ctx, p, applications.Baseline(check.Since, p.Install.Status.InstalledVersion, apps))
}

// checkApplications answers the spec's check of Applications, if it has one. It runs after the concerns, which tell
// whether Argo CD runs a new release.
func (r *reconciler) checkApplications(ctx context.Context, p *pass.State, total *action.Result) error {
	if p.Spec.Applications == nil {
		return nil
	}
	apps, err := r.listApplications(ctx, p)
	if err != nil {
		return err
	}
	baseline := p.Install.Status.ApplicationBaseline
	p.Applications = applications.Compare(baseline, p.Operator.Installed, apps)
	health, checked := total.Findings[v1alpha1.ConditionArgoCDReady]
	if !p.Spec.Enforced() || !p.Operator.Ready || !checked || health.Outcome > action.Warning {
		return nil
	}
	refreshes, next := applications.Refresh(baseline, p.Operator.Installed, apps)
	for _, act := range refreshes {
		if err := client.IgnoreNotFound(r.write(ctx, act)); err != nil {
			return fmt.Errorf("could not %s: %w", act.What, err)
		}
	}
	if len(refreshes) == 0 {
		return nil
	}
	return r.storeBaseline(ctx, p, next)
}

func (r *reconciler) listApplications(ctx context.Context, p *pass.State) ([]*foreign.Application, error) {
	apps, err := applications.List(ctx, r.watches.Cached(), p)
	if p.MayBeNewCRD(err) && p.MayRetry {
		return nil, fmt.Errorf("%w: %w", errCRDNotServed, err)
	}
	return apps, err
}

func (r *reconciler) storeBaseline(ctx context.Context, p *pass.State, baseline *v1alpha1.ApplicationBaseline) error {
	updated := p.Install.DeepCopy()
	updated.Status.ApplicationBaseline = baseline
	if err := r.updateStatus(ctx, updated); err != nil {
		return err
	}
	p.Install = updated
	return nil
}
