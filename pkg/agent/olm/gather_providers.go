package olm

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
)

// gatherProviders reads the objects that show an operator without a Subscription or a CSV.
func (c *Concern) gatherProviders(ctx context.Context, reader read.Reader, p *pass.State, s *Snapshot) (err error) {
	if p.HasCRD(foreign.ClusterExtensionCRD) {
		s.Extensions, err = read.List[foreign.ClusterExtension](ctx, reader, read.Query{})
		// A preview of OLM v1 has the CRD but serves only an alpha version. An operator that it installed is found by
		// its Deployment.
		if err != nil && (!apierrors.IsNotFound(err) || p.MayBeNewCRD(err)) {
			return err
		}
	}
	// Without the ArgoCD CRD no operator can be running, so there is nothing to search for.
	if !p.HasCRD(foreign.ArgoCDCRD) || !NeedsDeployments(p.Spec, s) {
		return nil
	}
	s.Deployments, err = c.deployments.find(ctx, reader, p, p.Patience/10)
	return err
}

// deploymentSearch caches the result of listing every Deployment to find an operator. A watch of them all would make
// the agent's memory and work grow with the cluster.
type deploymentSearch struct {
	found      []*metav1.PartialObjectMetadata
	generation int64
	expires    time.Time
}

// find returns the Deployments that run the operator. It lists them again for a live reader, after an edit of the
// spec, and after maxAge.
func (s *deploymentSearch) find(ctx context.Context, reader read.Reader, p *pass.State, maxAge time.Duration) ([]*metav1.PartialObjectMetadata, error) {
	if !reader.IsLive() && s.generation == p.Install.Generation && p.Now.Before(s.expires) {
		return s.found, nil
	}
	all, err := read.Metadata(ctx, reader.Live(), appsv1.SchemeGroupVersion.WithKind("Deployment"), read.Query{})
	if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(all, func(d *metav1.PartialObjectMetadata) bool { return !RunsOperator(d) })
	*s = deploymentSearch{found: slices.Clone(found), generation: p.Install.Generation, expires: p.Now.Add(maxAge)}
	return s.found, nil
}
