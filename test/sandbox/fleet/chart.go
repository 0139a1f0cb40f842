package fleet

import (
	"context"
	"path/filepath"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	// Namespace is the release's namespace, where the manager runs.
	Namespace = "gitops-policy-addon"
	// Release is the name of the Helm release.
	Release = "gitops-policy-addon"
)

// InstallChart installs or upgrades the checkout's chart, and returns once a manager is ready.
// The arguments go to helm, and values from an earlier call are forgotten.
func (f *Fleet) InstallChart(ctx context.Context, helmArgs ...string) error {
	root, err := tools.RepoRoot()
	if err != nil {
		return err
	}
	return f.InstallChartFrom(ctx, filepath.Join(root, "charts", "gitops-policy-addon"), helmArgs...)
}

// InstallChartFrom is like InstallChart, for a chart's directory or archive.
func (f *Fleet) InstallChartFrom(ctx context.Context, chart string, helmArgs ...string) error {
	args := []string{"upgrade", "--install", Release, chart, "--namespace", Namespace, "--create-namespace", "--reset-values"}
	if _, err := f.Hub.Helm(ctx, append(args, helmArgs...)...); err != nil {
		return err
	}
	_, err := f.Hub.Kubelet.AwaitProgram(ctx, "manager")
	return err
}

// UninstallChart removes the release, if there is one.
func (f *Fleet) UninstallChart(ctx context.Context) error {
	_, err := f.Hub.Helm(ctx, "uninstall", Release, "--namespace", Namespace, "--ignore-not-found")
	return err
}
