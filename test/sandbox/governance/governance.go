// Package governance runs OCM's real Policy framework: the propagator on a hub, and the framework's add-on and
// config-policy-controller on a managed cluster, which may be the hub itself.
package governance

import (
	"context"
	_ "embed" // for frameworkManifests
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	// APIVersion is that of Policy and ConfigurationPolicy.
	APIVersion = "policy.open-cluster-management.io/v1"
	// account is the ServiceAccount of the framework's add-on, in [ocm.AddOnNamespace].
	account = "governance-policy-framework-sa"

	propagator = "governance-policy-propagator"
	addOn      = "governance-policy-framework-addon"
	controller = "config-policy-controller"

	startTimeout = 2 * time.Minute
)

//go:embed framework.yaml
var frameworkManifests string

// Framework is the running Policy framework.
type Framework struct {
	processes []*process.Process
}

// Start installs the framework's CRDs and runs its programs, for a cluster that has joined the hub under a name.
// They run until Stop; ctx bounds only their start.
func Start(ctx context.Context, hub, managed *kube.Cluster, name string) (*Framework, error) {
	f := &Framework{}
	if err := f.start(ctx, hub, managed, name); err != nil {
		f.Stop()
		return nil, fmt.Errorf("starting the Policy framework: %w", err)
	}
	return f, nil
}

func (f *Framework) start(ctx context.Context, hub, managed *kube.Cluster, name string) error {
	if err := f.keep(StartPropagator(ctx, hub, hub.Kubeconfig)); err != nil {
		return err
	}
	if managed != hub {
		if err := installCRDs(ctx, managed, propagator, "policy.open-cluster-management.io_policies.yaml"); err != nil {
			return err
		}
	}
	if err := installCRDs(ctx, managed, controller, "policy.open-cluster-management.io_configurationpolicies.yaml"); err != nil {
		return err
	}
	if err := managed.Apply(ctx, strings.ReplaceAll(frameworkManifests, "CLUSTER", name)); err != nil {
		return err
	}
	kubeconfig, err := managed.ServiceAccountKubeconfig(ctx, ocm.AddOnNamespace, account)
	if err != nil {
		return err
	}
	if err := f.keep(run(ctx, managed, addOn, nil, "--hub-cluster-configfile="+hub.Kubeconfig, "--managed-cluster-configfile="+kubeconfig,
		"--cluster-namespace="+name, "--disable-gatekeeper-sync", fmt.Sprint("--on-multicluster-hub=", managed == hub))); err != nil {
		return err
	}
	env := []string{"KUBECONFIG=" + managed.Kubeconfig, "WATCH_NAMESPACE=" + name}
	return f.keep(run(ctx, managed, controller, env, "controller", "--cluster-name="+name, "--evaluation-backoff=1"))
}

func (f *Framework) keep(p *process.Process, err error) error {
	if err == nil {
		f.processes = append(f.processes, p)
	}
	return err
}

// InstallHubCRDs installs the hub's policy CRDs, and runs nothing.
func InstallHubCRDs(ctx context.Context, hub *kube.Cluster) error {
	return installCRDs(ctx, hub, propagator, ".", "external")
}

// StartPropagator installs the hub's policy CRDs, and runs the propagator alone with its default limits.
func StartPropagator(ctx context.Context, hub *kube.Cluster, kubeconfig string) (*process.Process, error) {
	if err := InstallHubCRDs(ctx, hub); err != nil {
		return nil, err
	}
	return run(ctx, hub, propagator, []string{"KUBECONFIG=" + kubeconfig, "WATCH_NAMESPACE="}, "--enable-webhooks=false", "--disable-placementrule")
}

func installCRDs(ctx context.Context, cluster *kube.Cluster, tool string, paths ...string) error {
	module, err := tools.ToolModuleDir(ctx, "open-cluster-management.io/"+tool)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := cluster.InstallCRDs(ctx, filepath.Join(module, "deploy", "crds", path)); err != nil {
			return err
		}
	}
	return nil
}

// run returns a program that is ready.
func run(ctx context.Context, cluster *kube.Cluster, tool string, env []string, args ...string) (*process.Process, error) {
	port, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	args = append(args, "--leader-elect=false", "--metrics-bind-address=0", "--health-probe-bind-address="+process.Address(port))
	p, err := process.StartTool(tool, cluster.Dir, append(env, "OSDK_FORCE_RUN_MODE=local"), args...)
	if err != nil {
		return nil, err
	}
	if err := p.Await(ctx, startTimeout, process.Healthy(http.DefaultClient, "http://"+process.Address(port)+"/readyz")); err != nil {
		p.Kill()
		return nil, err
	}
	return p, nil
}

// Stop ends the programs.
func (f *Framework) Stop() {
	for _, p := range f.processes {
		p.Kill()
	}
}
