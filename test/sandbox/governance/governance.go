// Package governance runs OCM's policy framework on a hub that manages itself.
//
// The propagator and config-policy-controller are the real programs. The framework's add-on, which
// carries policies and their status between the two, is simulated.
package governance

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	propagator = "governance-policy-propagator"
	controller = "config-policy-controller"

	startTimeout = 2 * time.Minute
)

// Framework is the running policy framework.
type Framework struct {
	hub       *kube.Cluster
	cluster   string
	processes []*process.Process
}

// Start installs the framework's CRDs and runs its programs. The hub is the ManagedCluster named cluster.
// They run until Stop; ctx bounds only their start.
func Start(ctx context.Context, hub *kube.Cluster, cluster string) (*Framework, error) {
	f := &Framework{hub: hub, cluster: cluster}
	if err := f.start(ctx); err != nil {
		f.Stop()
		return nil, fmt.Errorf("starting the policy framework: %w", err)
	}
	return f, nil
}

func (f *Framework) start(ctx context.Context) error {
	p, err := StartPropagator(ctx, f.hub, f.hub.Kubeconfig)
	if err != nil {
		return err
	}
	f.processes = append(f.processes, p)
	if err := installCRDs(ctx, f.hub, controller, "policy.open-cluster-management.io_configurationpolicies.yaml"); err != nil {
		return err
	}
	env := []string{"KUBECONFIG=" + f.hub.Kubeconfig, "WATCH_NAMESPACE=" + f.cluster}
	if p, err = run(ctx, f.hub, controller, env, "controller", "--cluster-name="+f.cluster, "--evaluation-backoff=1"); err != nil {
		return err
	}
	f.processes = append(f.processes, p)
	return nil
}

// StartPropagator installs the hub's policy CRDs, and runs the propagator alone with its default limits.
func StartPropagator(ctx context.Context, hub *kube.Cluster, kubeconfig string) (*process.Process, error) {
	if err := installCRDs(ctx, hub, propagator, ".", "external"); err != nil {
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
