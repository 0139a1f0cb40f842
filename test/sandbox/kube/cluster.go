// Package kube runs real Kubernetes control planes as local processes.
package kube

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

// startTimeout is generous because many control planes may be starting on few cores.
const startTimeout = 3 * time.Minute

// Options describes a control plane. With only Name and Dir, it is a lone API server.
type Options struct {
	// Name must be unique among the clusters that share an etcd.
	Name string
	// Dir receives the cluster's logs, certificates and kubeconfigs.
	Dir string
	// Controllers runs the controller-manager: workloads, garbage collection, namespaces,
	// ServiceAccounts, role aggregation and certificate signing.
	Controllers bool
	// Scheduler runs the scheduler.
	Scheduler bool
	// Audit records the metadata of every request in the file that AuditLogPath names.
	Audit bool
	// CRDPaths are installed as by InstallCRDs, but before the controller-manager starts, so
	// that its garbage collector knows them at once.
	CRDPaths []string
	// AddToScheme adds to the client's scheme, which has client-go's, apiextensions' and OLM's types.
	AddToScheme []func(*runtime.Scheme) error
}

// Cluster is a running control plane.
type Cluster struct {
	// Name is the cluster's name.
	Name string
	// Dir holds the cluster's logs, certificates and kubeconfigs.
	Dir string
	// Config connects as an administrator, with no rate limit.
	Config *rest.Config
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// Client is an administrator's client. It has no cache.
	Client client.WithWatch
	// Clientset is an administrator's typed client.
	Clientset kubernetes.Interface
	// CA signs the API server's certificate, and the client certificates that it accepts.
	CA *Authority
	// APIServer is the API server's process. After killing it, call StartAPIServer.
	APIServer *process.Process

	port              int
	egress            egress
	controllerManager *process.Process
	scheduler         *process.Process
}

// Start runs a control plane on the given etcd, and returns once its API server is ready.
func Start(ctx context.Context, etcd *Etcd, opts Options) (*Cluster, error) {
	if opts.Name == "" || opts.Dir == "" {
		return nil, errors.New("a cluster needs a name and a directory")
	}
	dir, err := filepath.Abs(opts.Dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Name: opts.Name, Dir: dir}
	if err := c.start(ctx, etcd, opts); err != nil {
		c.Stop()
		return nil, fmt.Errorf("starting cluster %s: %w", opts.Name, err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, etcd *Etcd, opts Options) (err error) {
	if err := os.MkdirAll(c.path("pki"), 0o700); err != nil {
		return err
	}
	if c.port, err = process.FreePort(); err != nil {
		return err
	}
	if err := c.writePKI(); err != nil {
		return err
	}
	if err := c.connect(opts.AddToScheme); err != nil {
		return err
	}
	if err := c.startEgress(ctx); err != nil {
		return err
	}
	if err := c.launchAPIServer(ctx, etcd, opts); err != nil {
		return err
	}
	if err := c.InstallCRDs(ctx, opts.CRDPaths...); err != nil {
		return err
	}
	if opts.Scheduler {
		if err := c.launchScheduler(); err != nil {
			return err
		}
	}
	if opts.Controllers {
		return c.launchControllerManager(ctx)
	}
	return nil
}

// connect builds the administrator's clients. None of them needs the API server to be up yet.
func (c *Cluster) connect(addToScheme []func(*runtime.Scheme) error) (err error) {
	if c.Kubeconfig, err = c.UserKubeconfig("admin", "system:masters"); err != nil {
		return err
	}
	if c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig); err != nil {
		return err
	}
	c.Config.QPS = -1
	c.Config.WarningHandlerWithContext = rest.NoWarnings{}

	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme,
		operatorsv1.AddToScheme, operatorsv1alpha1.AddToScheme)
	builder.Register(addToScheme...)
	if err := builder.AddToScheme(scheme); err != nil {
		return err
	}
	if c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	c.Clientset, err = kubernetes.NewForConfig(c.Config)
	return err
}

// Stop ends the control plane's processes. Dir is left in place.
func (c *Cluster) Stop() {
	for _, p := range []*process.Process{c.scheduler, c.controllerManager, c.APIServer} {
		if p != nil {
			p.Kill()
		}
	}
	if c.egress.server != nil {
		_ = c.egress.server.Close() // Nothing depends on a clean shutdown.
	}
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }
