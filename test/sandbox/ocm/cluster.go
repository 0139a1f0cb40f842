package ocm

import (
	"context"
	_ "embed" // for klusterletManifests
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// workAccount is the ServiceAccount of klusterlet.yaml.
const workAccount = "work-agent"

//go:embed klusterlet.yaml
var klusterletManifests string

// JoinOptions describes a ManagedCluster.
type JoinOptions struct {
	// Name is the name of the ManagedCluster, and of its namespace on the hub.
	Name string
	// Labels are its labels. Without a cluster set's label it joins the set "default", as on a real hub.
	Labels map[string]string
	// APIServerURL is its only client config. Nothing connects to it. If empty, it has none.
	APIServerURL string
}

func (opts JoinOptions) managedCluster() *clusterv1.ManagedCluster {
	managed := &clusterv1.ManagedCluster{
		ObjectMeta: metav1.ObjectMeta{
			Name:   opts.Name,
			Labels: labels.Merge(labels.Set{clusterv1beta2.ClusterSetLabel: "default"}, opts.Labels),
		},
		Spec: clusterv1.ManagedClusterSpec{HubAcceptsClient: true},
	}
	if opts.APIServerURL != "" {
		managed.Spec.ManagedClusterClientConfigs = []clusterv1.ClientConfig{{URL: opts.APIServerURL}}
	}
	return managed
}

// Cluster is a cluster that has joined a hub.
type Cluster struct {
	// Name is the name of the ManagedCluster.
	Name string

	hub                *Hub
	kube               *kube.Cluster
	registration, work agent
}

// Join makes a cluster that has the managed side's [CRDs] a ManagedCluster, and returns once the
// hub sees it as available. It may be the hub itself. Several clusters may join at a time.
func (h *Hub) Join(ctx context.Context, cluster *kube.Cluster, opts JoinOptions) (*Cluster, error) {
	c := &Cluster{Name: opts.Name, hub: h, kube: cluster}
	if err := c.join(ctx, opts); err != nil {
		c.stopAgents()
		return nil, fmt.Errorf("joining %s: %w", opts.Name, err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clusters[c.Name] = c
	return c, nil
}

func (c *Cluster) join(ctx context.Context, opts JoinOptions) error {
	if err := c.kube.Apply(ctx, klusterletManifests); err != nil {
		return err
	}
	workKubeconfig, err := c.kube.ServiceAccountKubeconfig(ctx, AgentNamespace, workAccount)
	if err != nil {
		return err
	}
	if err := c.hub.kube.Client.Create(ctx, opts.managedCluster()); err != nil {
		return fmt.Errorf("creating the ManagedCluster: %w", err)
	}
	if err := c.awaitCondition(ctx, clusterv1.ManagedClusterConditionHubAccepted, metav1.ConditionTrue); err != nil {
		return err
	}
	if c.registration, c.work, err = c.hub.backend.register(ctx, c, workKubeconfig); err != nil {
		return err
	}
	return c.GoOnline(ctx)
}

// GoOffline cuts the cluster off from the hub, and returns once the hub has noticed. What runs on
// the cluster carries on.
func (c *Cluster) GoOffline(ctx context.Context) error {
	c.stopAgents()
	if err := c.hub.backend.noticeSilence(ctx, c.Name); err != nil {
		return fmt.Errorf("taking %s offline: %w", c.Name, err)
	}
	return c.awaitCondition(ctx, clusterv1.ManagedClusterConditionAvailable, metav1.ConditionUnknown)
}

// GoOnline undoes GoOffline and StopWorkAgent, and returns once the hub sees the cluster as available.
func (c *Cluster) GoOnline(ctx context.Context) error {
	for _, a := range []agent{c.registration, c.work} {
		if err := a.start(ctx); err != nil {
			return fmt.Errorf("bringing %s online: %w", c.Name, err)
		}
	}
	return c.awaitCondition(ctx, clusterv1.ManagedClusterConditionAvailable, metav1.ConditionTrue)
}

// StopWorkAgent leaves the cluster available, but nothing is delivered to it and its feedback goes stale.
func (c *Cluster) StopWorkAgent() { c.work.stop() }

// Hold has OCM keep the cluster's add-ons at the config hashes that they have, as while it waits
// for its turn in one of OCM's own rollouts. The add-ons must come from a Placement.
//
// The real controllers can only be made to do that by such a rollout. So there the other clusters
// of the Placement wait too, behind one more ManagedCluster that never answers.
func (c *Cluster) Hold(ctx context.Context) error { return c.hub.backend.hold(ctx, c.Name) }

// Release undoes Hold.
func (c *Cluster) Release(ctx context.Context) error { return c.hub.backend.release(ctx, c.Name) }

func (c *Cluster) stopAgents() {
	for _, a := range []agent{c.work, c.registration} {
		if a != nil {
			a.stop()
		}
	}
}

func (c *Cluster) awaitCondition(ctx context.Context, conditionType string, status metav1.ConditionStatus) error {
	what := fmt.Sprintf("ManagedCluster %s to have %s=%s", c.Name, conditionType, status)
	return kube.Await(ctx, timeout, what, func(ctx context.Context) error {
		managed := &clusterv1.ManagedCluster{}
		if err := c.hub.kube.Client.Get(ctx, client.ObjectKey{Name: c.Name}, managed); err != nil {
			return err
		}
		if !meta.IsStatusConditionPresentAndEqual(managed.Status.Conditions, conditionType, status) {
			return fmt.Errorf("its conditions are %v", managed.Status.Conditions)
		}
		return nil
	})
}
