package agent

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
)

// findOtherProvider comes before every write. The operator's concern reports what it finds.
func (r *reconciler) findOtherProvider(ctx context.Context, reader watch.Reader, p *pass) (action.Result, error) {
	if !p.has(subscriptionCRD) {
		return action.Result{}, nil
	}
	s, err := r.gatherOperator(ctx, reader, p)
	// A cluster that has never had the operator is left alone until it has been looked at.
	if p.yields = p.install.Status.InstalledVersion == ""; err == nil {
		p.yields = olm.ProvidedByAnother(p.spec, s)
	}
	return action.Result{}, err
}

// unlessYielding skips a concern on a cluster whose operator something else provides.
func unlessYielding(decide decider) decider {
	return func(ctx context.Context, reader watch.Reader, p *pass) (action.Result, error) {
		if p.yields {
			return action.Result{}, nil
		}
		return decide(ctx, reader, p)
	}
}

// gatherProviders reads the operators that have neither a Subscription nor a CSV.
func (r *reconciler) gatherProviders(ctx context.Context, reader watch.Reader, p *pass, s *olm.Snapshot) (err error) {
	if p.has(foreign.ClusterExtensionCRD) {
		s.Extensions, err = watch.List[foreign.ClusterExtension](ctx, reader, watch.Query{})
		// A preview of OLM v1 serves only an alpha version. What that installed is found by its Deployment.
		if err != nil && (!apierrors.IsNotFound(err) || p.starting(err)) {
			return err
		}
	}
	// No operator runs without its CRD.
	if !p.has(foreign.ArgoCDCRD) || !olm.NeedsDeployments(p.spec, s) {
		return nil
	}
	s.Deployments, err = r.unbundled.find(ctx, reader, p, r.Patience/10)
	return err
}

// deploymentSearch keeps the result of a look through every Deployment. A watch of them all would
// make the agent's memory and its work grow with the cluster.
type deploymentSearch struct {
	found      []*metav1.PartialObjectMetadata
	generation int64
	expires    time.Time
}

// find looks again for a live reader, after an edit of the policy, and once its answer is too old.
func (s *deploymentSearch) find(ctx context.Context, reader watch.Reader, p *pass, maxAge time.Duration) ([]*metav1.PartialObjectMetadata, error) {
	if !reader.IsLive() && s.generation == p.install.Generation && p.now.Before(s.expires) {
		return s.found, nil
	}
	all, err := watch.Metadata(ctx, reader.Live(), appsv1.SchemeGroupVersion.WithKind("Deployment"), watch.Query{})
	if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(all, func(d *metav1.PartialObjectMetadata) bool { return !olm.RunsOperator(d) })
	*s = deploymentSearch{found: slices.Clone(found), generation: p.install.Generation, expires: p.now.Add(maxAge)}
	return s.found, nil
}
