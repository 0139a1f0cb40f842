// Package ocm runs Open Cluster Management on sandbox clusters.
//
// By default its controllers are small stand-ins inside this process. With OCM_BIN_DIR set to a
// folder that holds OCM's registration, placement, addon and work programs, they are the real ones.
// Neither mode runs OCM's admission or conversion webhooks.
package ocm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

const (
	// LocalCluster is the name under which a hub manages itself.
	LocalCluster = "local-cluster"
	// AgentNamespace is the klusterlet's namespace on every joined cluster.
	AgentNamespace = "open-cluster-management-agent"
	// AddOnNamespace is where add-on agents run by default. Every joined cluster has it.
	AddOnNamespace = "open-cluster-management-agent-addon"

	hubNamespace = "open-cluster-management-hub"

	// timeout is generous because many programs may be starting on few cores.
	timeout = 2 * time.Minute
)

// AddToScheme registers OCM's kinds. Every cluster given to this package needs it in its client's scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(addonv1alpha1.Install(scheme), addonv1beta1.Install(scheme), clusterv1.Install(scheme), clusterv1beta1.Install(scheme),
		clusterv1beta2.Install(scheme), workv1.Install(scheme))
}

// backend is what differs between the stand-in and the real controllers.
type backend interface {
	// register starts to report on a cluster whose ManagedCluster exists. It returns the cluster's
	// registration agent, running, and its work agent, not yet started.
	register(ctx context.Context, c *Cluster, workKubeconfig string) (registration, work agent, err error)
	// noticeSilence makes the hub mark a cluster as offline at once, instead of after minutes.
	noticeSilence(ctx context.Context, cluster string) error
	hold(ctx context.Context, cluster string) error
	release(ctx context.Context, cluster string) error
	stop()
}

// agent is one half of a klusterlet. Starting a running agent does nothing, nor does stopping a stopped one.
type agent interface {
	start(ctx context.Context) error
	stop()
}

// Hub is a cluster on which OCM's hub controllers run.
type Hub struct {
	kube    *kube.Cluster
	backend backend
	// webhook is nil until UpgradeAPIs.
	webhook *httptest.Server

	mu       sync.Mutex
	clusters map[string]*Cluster
}

// Start runs the hub controllers on a cluster that has the hub's [CRDs] and a controller-manager.
// They run until Stop; ctx bounds only their start.
func Start(ctx context.Context, cluster *kube.Cluster) (*Hub, error) {
	binDir, err := BinDir()
	if err != nil {
		return nil, err
	}
	h := &Hub{kube: cluster, clusters: map[string]*Cluster{}}
	if binDir == "" {
		h.backend, err = startStandIn(ctx, cluster)
	} else {
		h.backend, err = startPrograms(ctx, cluster, binDir)
	}
	if err != nil {
		return nil, fmt.Errorf("starting OCM on %s: %w", cluster.Name, err)
	}
	err = kube.Await(ctx, timeout, "OCM's global cluster set", func(ctx context.Context) error {
		return cluster.Client.Get(ctx, client.ObjectKey{Name: "global"}, &clusterv1beta2.ManagedClusterSet{})
	})
	if err != nil {
		h.Stop()
		return nil, err
	}
	return h, nil
}

// Real reports whether the controllers are OCM's own.
func (h *Hub) Real() bool {
	_, ok := h.backend.(*programs)
	return ok
}

// Stop ends the hub's controllers and the agents of every joined cluster.
func (h *Hub) Stop() {
	h.mu.Lock()
	clusters := slices.Collect(maps.Values(h.clusters))
	h.mu.Unlock()
	for _, c := range clusters {
		c.stopAgents()
	}
	h.backend.stop()
	if h.webhook != nil {
		h.webhook.Close()
	}
}
