package faults_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

// guard detects what must never happen on a cluster. It watches InstallPlans and CSVs for the whole run.
type guard struct {
	cluster *fleet.Cluster
	// argoCD has the UIDs of Argo CD and its workloads, from when they were first seen.
	argoCD map[string]types.UID

	mu sync.Mutex
	// allowed are the CSVs that the cluster may have, and seen those that it has had or approved.
	allowed, seen sets.Set[string]
	breaches      map[string]error
}

func csvName(release int) string { return olm.CSVName(olm.GitOpsPackage, version(release)) }

func startGuard(t *testing.T, c *fleet.Cluster) *guard {
	g := &guard{cluster: c, argoCD: map[string]types.UID{}, allowed: sets.New[string](), seen: sets.New[string](), breaches: map[string]error{}}
	informers, err := cache.New(c.Config, cache.Options{
		Scheme: c.Client.Scheme(), Mapper: c.Client.RESTMapper(), DefaultNamespaces: map[string]cache.Config{v1alpha1.DefaultOperatorNamespace: {}},
	})
	require.NoError(t, err)
	for _, kind := range []client.Object{&operatorsv1alpha1.InstallPlan{}, &operatorsv1alpha1.ClusterServiceVersion{}} {
		informer, err := informers.GetInformer(t.Context(), kind)
		require.NoError(t, err)
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: g.see, UpdateFunc: func(_, obj any) { g.see(obj) }})
		require.NoError(t, err)
	}
	stopped := make(chan error)
	go func() { stopped <- informers.Start(t.Context()) }()
	t.Cleanup(func() { require.NoError(t, <-stopped) })
	return g
}

// allow must be called before the policy lets the cluster take a release.
func (g *guard) allow(release int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.allowed.Insert(csvName(release))
}

func (g *guard) see(obj any) {
	var names []string
	switch o := obj.(type) {
	case *operatorsv1alpha1.InstallPlan:
		if o.Spec.Approved {
			names = o.Spec.ClusterServiceVersionNames
		}
	case *operatorsv1alpha1.ClusterServiceVersion:
		names = []string{o.Name}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range names {
		if g.seen.Insert(name); !g.allowed.Has(name) {
			g.breaches[name] = fmt.Errorf("%s was approved on cluster %s while the policy did not allow it", name, g.cluster.Name)
		}
	}
}

// breach returns what has been approved that should not have been.
func (g *guard) breach() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return errors.Join(slices.Collect(maps.Values(g.breaches))...)
}

// saw fails until the watches have shown a release, which proves that they work.
func (g *guard) saw(release int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return fleet.Expect("whether the guard has seen "+csvName(release), g.seen.Has(csvName(release)), true)
}

// requireSameArgoCD fails if Argo CD or a workload of it has been removed, even if it was put back.
func (g *guard) requireSameArgoCD(t *testing.T) {
	t.Helper()
	now := map[string]types.UID{}
	for _, kind := range []schema.GroupVersionKind{
		{Group: "argoproj.io", Version: "v1beta1", Kind: "ArgoCD"},
		appsv1.SchemeGroupVersion.WithKind("Deployment"),
		appsv1.SchemeGroupVersion.WithKind("StatefulSet"),
	} {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind)
		require.NoError(t, g.cluster.Client.List(t.Context(), &list, client.InNamespace(v1alpha1.DefaultArgoCD)))
		require.NotEmpty(t, list.Items, "cluster %s has no %s", g.cluster.Name, kind.Kind)
		for _, item := range list.Items {
			if item.DeletionTimestamp == nil {
				now[kind.Kind+" "+item.Name] = item.UID
			}
		}
	}
	for name, uid := range g.argoCD {
		require.Equal(t, uid, now[name], "%s was removed from cluster %s", name, g.cluster.Name)
	}
	g.argoCD = now
}
