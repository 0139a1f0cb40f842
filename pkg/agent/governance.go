package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/compliance"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// stopTimeout is the time for the last writes of an agent that is shutting down.
const stopTimeout = 5 * time.Second

// reportCompliance writes the status of each GitOpsCompliance from the result of a pass, to which it may add a recheck.
func (r *reconciler) reportCompliance(ctx context.Context, p *pass.State, total *action.Result) error {
	if !p.HasCRD(compliance.CRD) {
		return nil
	}
	offerErr := r.offerTemplate(ctx, p, total)
	s, err := compliance.Gather(ctx, r.watches.Cached(), p)
	if err != nil || len(s.Templates) == 0 {
		return errors.Join(offerErr, err)
	}
	s.Now, s.Pass = time.Now(), *total
	if s.Pass.Actions, err = r.withKinds(total.Actions); err != nil {
		return err
	}
	changes, recheck := compliance.Decide(s)
	total.Recheck(recheck)
	errs := []error{offerErr}
	for _, change := range changes {
		switch err := r.writeCompliance(ctx, change); {
		case err == nil:
			r.watches.AwaitWrite(ctx, change.Template, false)
		case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
			// The change that caused this starts another pass.
		default:
			errs = append(errs, fmt.Errorf("reporting on GitOpsCompliance %s: %w", client.ObjectKeyFromObject(change.Template), err))
		}
	}
	return errors.Join(errs...)
}

func (r *reconciler) writeCompliance(ctx context.Context, change compliance.Change) error {
	if change.Event != nil {
		if err := client.IgnoreAlreadyExists(r.client.Create(ctx, change.Event)); err != nil {
			return err
		}
	}
	return r.client.Status().Update(ctx, change.Template)
}

// withKinds returns copies of actions whose objects know their kinds, which typed objects do not.
func (r *reconciler) withKinds(actions []action.Action) ([]action.Action, error) {
	var copies []action.Action
	for _, act := range actions {
		kind, err := r.client.GroupVersionKindFor(act.Object)
		if err != nil {
			return nil, err
		}
		act.Object = act.Object.DeepCopyObject().(action.Object)
		act.Object.GetObjectKind().SetGroupVersionKind(kind)
		copies = append(copies, act)
	}
	return copies, nil
}

// reportStop waits until the agent shuts down, and then takes back each Compliant that needs a running agent. The
// manager holds the leader's Lease until it returns.
func (r *reconciler) reportStop(ctx context.Context) error {
	<-ctx.Done()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	var templates v1alpha1.GitOpsComplianceList
	err := client.IgnoreNotFound(r.client.List(ctx, &templates))
	for i := range templates.Items {
		if change := compliance.Stopping(&templates.Items[i], time.Now()); change != nil {
			err = errors.Join(err, r.writeCompliance(ctx, *change))
		}
	}
	if err != nil {
		log.FromContext(ctx).Info("Could not report the stop to the Policy framework", "cause", err.Error())
	}
	return nil
}
