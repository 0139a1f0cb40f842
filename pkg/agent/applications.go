package agent

import (
	"context"
	"fmt"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/applications"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
)

// checkApplications answers the spec's check of Applications, if it has one. For a new check it first stores which
// Applications are healthy, so that no change begins before that is on record.
func (r *reconciler) checkApplications(ctx context.Context, p *pass.State) error {
	check := p.Spec.Applications
	if check == nil {
		return nil
	}
	apps, err := applications.List(ctx, r.watches.Cached(), p)
	if p.MayBeNewCRD(err) && p.MayRetry {
		return fmt.Errorf("%w: %w", errCRDNotServed, err)
	} else if err != nil {
		return err
	}
	if baseline := p.Install.Status.ApplicationBaseline; baseline == nil || !baseline.Since.Equal(&check.Since) {
		updated := p.Install.DeepCopy()
		updated.Status.ApplicationBaseline = applications.Baseline(check.Since, apps)
		if err := r.updateStatus(ctx, updated); err != nil {
			return err
		}
		p.Install = updated
	}
	p.Applications = applications.Compare(p.Install.Status.ApplicationBaseline, apps)
	return nil
}
