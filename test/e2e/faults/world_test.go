package faults_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/proxy"
)

const (
	// timeout bounds each wait. It allows for a lost lease and the longest back-offs on a busy machine.
	timeout = 5 * time.Minute
	// releases is how many patches the catalog has. No run reaches the last, which is the only one that
	// OLM offers, so the agent has to ask for each version by name while a forbidden one is on offer.
	releases = 12
)

var (
	policyKey   = client.ObjectKey{Namespace: fleet.Namespace, Name: "faults"}
	canaryLabel = map[string]string{"canary": "true"}
)

func version(release int) string { return fmt.Sprintf("1.20.%d", release) }

func catalog() olm.Catalog {
	versions := make([]string, releases)
	for i := range versions {
		versions[i] = version(i)
	}
	return olm.RedHatCatalog(olm.GitOps(olm.RedHatChannels(versions...)...))
}

// world is the fleet, and what it has been asked to be.
type world struct {
	fleet    *fleet.Fleet
	hubProxy *proxy.Proxy
	// clusters are the canary and the follower.
	clusters         []*cluster
	canary, follower *cluster

	installed bool
	release   int
	// nodeLabel is on the nodes that Argo CD should run on, or empty if any will do.
	nodeLabel string
}

type cluster struct {
	*fleet.Cluster
	// proxy carries the requests of its agent.
	proxy *proxy.Proxy
	guard *guard
}

func startWorld(t *testing.T) *world {
	ctx := t.Context()
	dir, err := os.MkdirTemp("", "faults-")
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the logs are in", dir)
			return
		}
		require.NoError(t, os.RemoveAll(dir))
	})
	f, err := fleet.Start(ctx, fleet.Options{
		Dir: dir, Catalog: new(catalog()), Clusters: []fleet.ClusterSpec{{Name: "canary", Labels: canaryLabel}, {Name: "follower"}},
	})
	require.NoError(t, err)
	t.Cleanup(f.Stop)

	w := &world{fleet: f, hubProxy: interpose(t, f.Hub)}
	for _, c := range f.Clusters {
		w.clusters = append(w.clusters, &cluster{Cluster: c, proxy: interpose(t, c.Cluster), guard: startGuard(t, c)})
	}
	w.canary, w.follower = w.clusters[0], w.clusters[1]
	require.NoError(t, f.InstallChart(ctx))
	return w
}

func interpose(t *testing.T, c *sandbox.Cluster) *proxy.Proxy {
	p, err := proxy.Start(c.Cluster)
	require.NoError(t, err)
	t.Cleanup(p.Stop)
	c.Kubelet.Route(p.URL)
	return p
}

// scene is the world during one test.
type scene struct {
	*testing.T
	*world
	random *rand.Rand
	hub    client.Client
}

func (w *world) begin(t *testing.T, random *rand.Rand) *scene {
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(w.fleet.Hub.Dump(t.Context(), "gitopspolicies", "gitopstargets", "managedclusteraddons"))
			for _, c := range w.clusters {
				t.Log(c.Dump(t.Context(), "gitopsinstalls"))
			}
		}
	})
	return &scene{T: t, world: w, random: random, hub: w.fleet.Hub.Client}
}

func (s *scene) await(what string, check func(context.Context) error) {
	s.Helper()
	require.NoError(s, kube.Await(s.Context(), timeout, what, check))
}

// object is a pointer to a Kubernetes type.
type object[T any] interface {
	*T
	client.Object
}

// awaitObject is fleet.Await on the hub, with this suite's patience.
func awaitObject[T any, P object[T]](s *scene, key client.ObjectKey, checks ...fleet.Check[T]) *T {
	s.Helper()
	var found *T
	s.await(fmt.Sprintf("%T %s", found, key), func(ctx context.Context) (err error) {
		found, err = read[T, P](ctx, s.hub, key, checks...)
		return err
	})
	return found
}

// read returns an object, or the first check that it fails.
func read[T any, P object[T]](ctx context.Context, c client.Reader, key client.ObjectKey, checks ...fleet.Check[T]) (*T, error) {
	object := new(T)
	if err := c.Get(ctx, key, P(object)); err != nil {
		return nil, err
	}
	for _, check := range checks {
		if err := check(object); err != nil {
			return nil, fmt.Errorf("%T %s: %w", object, key, err)
		}
	}
	return object, nil
}

func (s *scene) editPolicy(edit func(*v1alpha1.GitOpsPolicySpec)) {
	s.Helper()
	policy := awaitObject[v1alpha1.GitOpsPolicy](s, policyKey)
	patch := client.MergeFrom(policy.DeepCopy())
	edit(&policy.Spec)
	require.NoError(s, s.hub.Patch(s.Context(), policy, patch))
}
