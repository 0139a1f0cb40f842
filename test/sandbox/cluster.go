package sandbox

import (
	"context"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/openshift"
)

// ClusterOptions describes a cluster. Each has a controller-manager, a scheduler and a kubelet.
type ClusterOptions struct {
	// Name must be unique in the sandbox.
	Name string
	// OLM runs OLM, with no catalog until one is published.
	OLM bool
	// OpenShift adds the APIs that the GitOps operator needs and OpenShift's node-selector
	// admission, and gives OLM the namespaces that it has on OpenShift.
	OpenShift bool
	// ArgoCD runs the application controller, the ApplicationSet controller, the repo server and Redis
	// of every Argo CD instance. Otherwise their pods only get a status.
	ArgoCD bool
	// Audit records every request, for AuditEvents.
	Audit bool
	// Nodes are the cluster's nodes. The default is three workers, worker-1 to worker-3.
	Nodes []kubelet.Node
	// CRDPaths are files, or directories of *.yaml files, to install before any controller starts.
	CRDPaths []string
	// AddToScheme adds to the client's scheme, which has client-go's, apiextensions' and OLM's types.
	AddToScheme []func(*runtime.Scheme) error
}

// Cluster is a running cluster.
type Cluster struct {
	*kube.Cluster

	// Kubelet runs the cluster's nodes and pods.
	Kubelet *kubelet.Kubelet
	// OLM is nil unless ClusterOptions.OLM was set.
	OLM *olm.OLM
	// OpenShift is nil unless ClusterOptions.OpenShift was set.
	OpenShift *openshift.Simulator

	opts ClusterOptions
}

func (c *Cluster) start(ctx context.Context, s *Sandbox) (err error) {
	dir, crdPaths := filepath.Join(s.Dir, c.opts.Name), slices.Clone(c.opts.CRDPaths)
	if c.opts.OpenShift {
		paths, err := openshift.CRDPaths(ctx, dir)
		if err != nil {
			return err
		}
		crdPaths = append(paths, crdPaths...)
	}
	if c.opts.OLM {
		path, err := olm.CRDDir(ctx)
		if err != nil {
			return err
		}
		crdPaths = append(crdPaths, path)
	}
	c.Cluster, err = kube.Start(ctx, s.Etcd, kube.Options{
		Name:        c.opts.Name,
		Dir:         dir,
		Controllers: true,
		Scheduler:   true,
		Audit:       c.opts.Audit,
		CRDPaths:    crdPaths,
		AddToScheme: c.opts.AddToScheme,
	})
	if err != nil {
		return err
	}
	nodes := c.opts.Nodes
	if len(nodes) == 0 {
		nodes = []kubelet.Node{kubelet.Worker("worker-1"), kubelet.Worker("worker-2"), kubelet.Worker("worker-3")}
	}
	if c.Kubelet, err = kubelet.Start(ctx, c.Cluster, nodes...); err != nil {
		return err
	}
	if c.opts.ArgoCD {
		c.Kubelet.RunArgoCD()
	}
	if c.opts.OpenShift {
		if c.OpenShift, err = openshift.Start(ctx, c.Cluster, c.Kubelet); err != nil {
			return err
		}
	}
	if c.opts.OLM {
		c.OLM, err = olm.Start(ctx, c.Cluster, olm.Options{OpenShift: c.opts.OpenShift})
	}
	return err
}

// Stop ends the cluster's processes and simulators. It may be called more than once.
func (c *Cluster) Stop() {
	if c.OLM != nil {
		c.OLM.Stop()
	}
	if c.OpenShift != nil {
		c.OpenShift.Stop()
	}
	if c.Kubelet != nil {
		c.Kubelet.Stop()
	}
	if c.Cluster != nil {
		c.Cluster.Stop()
	}
}
