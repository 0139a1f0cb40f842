package objects

import (
	"context"
	"errors"
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/knownkinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

// readLabelled reads the objects of every allowed kind that have [CreatedForItemLabel].
func (c *Concern) readLabelled(ctx context.Context, reader read.Reader, s *Snapshot) (failure error) {
	for _, kind := range c.Allowed {
		failure = errors.Join(failure, c.apis.errs[kind.GroupKind])
		if versions := c.apis.apis[kind.GroupKind].Versions; len(versions) > 0 {
			found, err := read.Metadata(ctx, reader, kind.WithVersion(versions[0]), read.Query{Labels: CreatedForItemLabel})
			s.Labelled, failure = append(s.Labelled, found...), errors.Join(failure, err)
		}
	}
	return failure
}

// leftoverSearch lets a policy with no items skip discovery, and the watch of every allowed kind. The agent labels
// objects only for items, so if a spec with no items finds no leftover, none can appear until the spec changes.
type leftoverSearch struct {
	uid        types.UID
	generation int64
	nothing    bool
}

// findsNothing reports whether the cluster is known to have no leftovers. It searches once for each spec.
func (s *leftoverSearch) findsNothing(ctx context.Context, live read.Reader, p *pass.State, allowed kinds.List) bool {
	if s.uid == p.Install.UID && s.generation == p.Install.Generation {
		return s.nothing
	}
	mayHaveSome := func(kind kinds.Kind) bool {
		known, ok := knownkinds.Lookup(kind.GroupKind)
		if !ok {
			return true
		}
		if known.Custom && !p.HasCRD(crdName(kind)) {
			return false
		}
		found, err := read.Metadata(ctx, live, kind.WithVersion(known.Version), read.Query{Labels: CreatedForItemLabel})
		return err != nil || len(found) > 0
	}
	*s = leftoverSearch{uid: p.Install.UID, generation: p.Install.Generation, nothing: !slices.ContainsFunc(allowed, mayHaveSome)}
	return s.nothing
}

// dependentQuery is a search of a namespace. It is skipped on a cluster that lacks its CRD.
type dependentQuery struct {
	crd  string
	kind schema.GroupVersionKind
	read.Query
}

// dependentQueries find the objects that deleting a Namespace or an ArgoCD would harm.
var dependentQueries = map[schema.GroupKind][]dependentQuery{
	NamespaceKind: {
		{kind: appsv1.SchemeGroupVersion.WithKind("Deployment"), Query: read.Query{Name: pass.AgentName}},
		{crd: foreign.SubscriptionCRD, kind: operatorsv1alpha1.SchemeGroupVersion.WithKind(operatorsv1alpha1.SubscriptionKind)},
		{crd: foreign.SubscriptionCRD, kind: operatorsv1alpha1.SchemeGroupVersion.WithKind(operatorsv1alpha1.ClusterServiceVersionKind), Query: read.Query{Labels: foreign.OriginalCSVs}},
		{crd: foreign.ArgoCDCRD, kind: argoCDVersion},
	},
	ArgoCDKind: {{crd: foreign.ApplicationCRD, kind: applicationKind.WithVersion("v1alpha1")}},
}

func readDependents(ctx context.Context, reader read.Reader, p *pass.State, s *Snapshot) (failure error) {
	s.Dependents = map[ID][]string{}
	for _, leftover := range s.Leftovers() {
		id := IDOf(leftover)
		var dependents []string
		var readErr error
		for _, q := range dependentQueries[id.Kind] {
			if q.crd != "" && !p.HasCRD(q.crd) {
				continue
			}
			if q.Namespace = id.Namespace; id.Kind == NamespaceKind {
				q.Namespace = id.Name
			}
			found, err := read.Metadata(ctx, reader, q.kind, q.Query)
			readErr = errors.Join(readErr, err)
			for _, dependent := range found {
				dependents = append(dependents, IDOf(dependent).String())
			}
		}
		if failure = errors.Join(failure, readErr); readErr == nil {
			s.Dependents[id] = dependents
		}
	}
	return failure
}
