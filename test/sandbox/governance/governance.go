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
	if err := f.installCRDs(ctx, propagator, ".", "external"); err != nil {
		return err
	}
	if err := f.installCRDs(ctx, controller, "policy.open-cluster-management.io_configurationpolicies.yaml"); err != nil {
		return err
	}
	if err := f.run(ctx, propagator, "", "--enable-webhooks=false", "--disable-placementrule"); err != nil {
		return err
	}
	return f.run(ctx, controller, f.cluster, "controller", "--cluster-name="+f.cluster, "--evaluation-backoff=1")
}

func (f *Framework) installCRDs(ctx context.Context, tool string, paths ...string) error {
	module, err := tools.ToolModuleDir(ctx, "open-cluster-management.io/"+tool)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := f.hub.InstallCRDs(ctx, filepath.Join(module, "deploy", "crds", path)); err != nil {
			return err
		}
	}
	return nil
}

func (f *Framework) run(ctx context.Context, tool, watchNamespace string, args ...string) error {
	port, err := process.FreePort()
	if err != nil {
		return err
	}
	env := []string{"KUBECONFIG=" + f.hub.Kubeconfig, "WATCH_NAMESPACE=" + watchNamespace, "OSDK_FORCE_RUN_MODE=local"}
	args = append(args, "--leader-elect=false", "--metrics-bind-address=0", "--health-probe-bind-address="+process.Address(port))
	p, err := process.StartTool(tool, f.hub.Dir, env, args...)
	if err != nil {
		return err
	}
	f.processes = append(f.processes, p)
	return p.Await(ctx, startTimeout, process.Healthy(http.DefaultClient, "http://"+process.Address(port)+"/readyz"))
}

// Stop ends the programs.
func (f *Framework) Stop() {
	for _, p := range f.processes {
		p.Kill()
	}
}
