package olm

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/applications"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
)

// policyPageSize keeps the first list from holding the JSON of all ConfigurationPolicies in memory at once.
const policyPageSize = 50

// gatherRivals reads the objects that may claim the Subscription. The snapshot must have its ArgoCDs.
func (c *Concern) gatherRivals(ctx context.Context, cached read.Reader, p *pass.State, s *Snapshot) (err error) {
	if p.HasCRD(foreign.OperatorPolicyCRD) {
		if s.OperatorPolicies, err = read.List[foreign.OperatorPolicy](ctx, cached, read.Query{}); err != nil {
			return err
		}
	}
	if p.HasCRD(foreign.ConfigurationPolicyCRD) {
		if s.ConfigurationPolicies, err = read.List[foreign.ConfigurationPolicy](ctx, cached, read.Query{PageSize: policyPageSize}); err != nil {
			return err
		}
	}
	if len(s.addonInstances()) > 0 {
		s.AddonDeployments, err = read.Metadata(ctx, cached, appsv1.SchemeGroupVersion.WithKind("Deployment"), read.Query{Labels: foreign.GitOpsAddonSelector})
		if err != nil {
			return err
		}
	}
	return c.applications.gather(ctx, cached, p, s)
}

// applicationSearch remembers which Applications list the Subscription without being named by it, as before their
// first sync. A watch of all Applications would make the agent's memory and work grow with the cluster.
type applicationSearch struct {
	found      []types.NamespacedName
	install    types.UID
	generation int64
	expires    time.Time
}

// gather reads, each by name, the Applications that the Subscription names and those that the last search found.
func (a *applicationSearch) gather(ctx context.Context, cached read.Reader, p *pass.State, s *Snapshot) error {
	if s.Applications = nil; !p.HasCRD(foreign.ApplicationCRD) {
		return nil
	}
	d, _ := newDecider(p.Spec, s)
	if d.hasAgentMetadata() {
		*a = applicationSearch{}
	}
	for _, key := range slices.Concat(d.trackers(), a.found) {
		apps, err := read.List[foreign.Application](ctx, cached, read.Query{Namespace: key.Namespace, Name: key.Name})
		if err != nil {
			return err
		}
		for _, app := range apps {
			if !slices.Contains(names(s.Applications), name(app)) {
				s.Applications = append(s.Applications, app)
			}
		}
	}
	return nil
}

// due reports whether to search now. It is only until the agent has taken the Subscription over: once for each spec,
// and again if the agent is about to write and the last search has expired.
func (a *applicationSearch) due(p *pass.State, s *Snapshot, planned []action.Action) bool {
	if !p.HasCRD(foreign.ApplicationCRD) || p.Spec.Operator.HandedBack() {
		return false
	}
	aboutToWrite := p.Spec.Enforced() && p.HasBegun() && len(planned) > 0
	if a.install == p.Install.UID && a.generation == p.Install.Generation && (!aboutToWrite || !p.Now.After(a.expires)) {
		return false
	}
	d, _ := newDecider(p.Spec, s)
	return !d.hasAgentMetadata()
}

// search lists all Applications, and puts those that matter in the snapshot. Their informer ends with the next pass.
func (a *applicationSearch) search(ctx context.Context, cached read.Reader, p *pass.State, s *Snapshot) error {
	all, err := applications.List(ctx, cached, p)
	if err != nil {
		return err
	}
	d, _ := newDecider(p.Spec, s)
	*a = applicationSearch{install: p.Install.UID, generation: p.Install.Generation, expires: p.Now.Add(p.Patience / 10)}
	for _, app := range all {
		if d.deploysHere(app.Destination) && slices.ContainsFunc(app.Subscriptions, d.isOurs) {
			a.found = append(a.found, types.NamespacedName{Namespace: app.Namespace, Name: app.Name})
		}
	}
	return a.gather(ctx, cached, p, s)
}
