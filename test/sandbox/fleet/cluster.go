package fleet

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

// ClusterSpec describes a managed cluster. Each has two workers and one infra node.
type ClusterSpec struct {
	// Name is the ManagedCluster's name. [ocm.LocalCluster] is the hub itself.
	Name string
	// Set is its ManagedClusterSet. If empty, it is "default".
	Set string
	// Labels are its other labels.
	Labels map[string]string
	// NoOLM makes it plain Kubernetes. Otherwise it is OpenShift, with OLM and the catalog.
	NoOLM bool
	// ArgoCD runs real Argo CD on it: see [sandbox.ClusterOptions].
	ArgoCD bool
	// NoAPIServerURL leaves its ManagedCluster without a client config.
	NoAPIServerURL bool
}

func (s ClusterSpec) isHub() bool { return s.Name == ocm.LocalCluster }

func (s ClusterSpec) options(crds ocm.CRDs) sandbox.ClusterOptions {
	return sandbox.ClusterOptions{
		Name:        s.Name,
		OLM:         !s.NoOLM,
		OpenShift:   !s.NoOLM,
		ArgoCD:      s.ArgoCD,
		Nodes:       []kubelet.Node{kubelet.Worker("worker-1"), kubelet.Worker("worker-2"), kubelet.Infra("infra-1")},
		CRDPaths:    []string{crds.Managed},
		AddToScheme: schemes,
	}
}

// Cluster is a managed cluster.
type Cluster struct {
	*sandbox.Cluster

	// Name is the ManagedCluster's name.
	Name string
	// Managed is its link to the hub.
	Managed *ocm.Cluster

	spec ClusterSpec
}

// APIServerURL returns the URL that its ManagedCluster was created with: that of its real API server, or none.
func (c *Cluster) APIServerURL() string {
	if c.spec.NoAPIServerURL {
		return ""
	}
	return c.Config.Host
}

func (f *Fleet) startCluster(ctx context.Context, c *Cluster, crds ocm.CRDs) (err error) {
	if c.Cluster, err = f.sandbox.StartCluster(ctx, c.spec.options(crds)); err != nil {
		return err
	}
	f.report(c.Name + " is up")
	return nil
}

func (f *Fleet) join(ctx context.Context, c *Cluster, catalog olm.Catalog) (err error) {
	if c.spec.isHub() {
		c.Cluster = f.Hub
	}
	if err := c.Publish(ctx, catalog); err != nil {
		return err
	}
	options := ocm.JoinOptions{Name: c.Name, Labels: c.spec.Labels, APIServerURL: c.APIServerURL()}
	if c.spec.Set != "" {
		options.Labels = labels.Merge(options.Labels, labels.Set{clusterv1beta2.ClusterSetLabel: c.spec.Set})
	}
	if c.Managed, err = f.OCM.Join(ctx, c.Cluster.Cluster, options); err != nil {
		return err
	}
	f.report(c.Name + " has joined the hub")
	return nil
}

// Label changes the labels of a ManagedCluster. Each change is KEY=VALUE, or KEY- to remove one.
func (f *Fleet) Label(ctx context.Context, cluster string, changes ...string) error {
	if _, err := f.Hub.Kubectl(ctx, append([]string{"label", "managedcluster", cluster, "--overwrite"}, changes...)...); err != nil {
		return fmt.Errorf("labelling %s: %w", cluster, err)
	}
	return nil
}

// MoveToSet makes a cluster a member of another ManagedClusterSet.
func (f *Fleet) MoveToSet(ctx context.Context, cluster, set string) error {
	return f.Label(ctx, cluster, clusterv1beta2.ClusterSetLabel+"="+set)
}
