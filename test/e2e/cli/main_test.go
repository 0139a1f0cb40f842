// Package cli_test runs the real plugin against one fleet, which all of its tests share.
//
// The chart is installed with Placements and its default environments. A test calls begin, does not
// run in parallel, and undoes what it changes: see restorePolicy, apply and uninstallFromProd.
package cli_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
)

const (
	// devCluster follows devPolicy, which enforces. It is Compliant at fleet.LatestVersion.
	devCluster = "dev-1"
	// prodCluster follows prodPolicy, which informs. It has no operator, and so is NonCompliant.
	prodCluster = "prod-1"

	startTimeout = 15 * time.Minute
	runTimeout   = 2 * fleet.Timeout
)

var (
	devPolicy  = client.ObjectKey{Namespace: "dev-apps", Name: "dev"}
	prodPolicy = client.ObjectKey{Namespace: "prod-apps", Name: "prod"}

	shared *fleet.Fleet
	// plugin is the path of the program.
	plugin string
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	dir, err := os.MkdirTemp("", "cli-")
	if err != nil {
		return err
	}
	plugin = filepath.Join(dir, "kubectl-gitops")
	if out, err := exec.CommandContext(ctx, "go", "-C", "../../..", "build", "-o", plugin, "./cmd/kubectl-gitops").CombinedOutput(); err != nil {
		return errors.Join(fmt.Errorf("building the plugin: %w\n%s", err, out), os.RemoveAll(dir))
	}
	shared, err = fleet.Start(ctx, fleet.Options{Dir: filepath.Join(dir, "fleet"), Audit: true, Clusters: []fleet.ClusterSpec{
		{Name: devCluster, Set: "dev"},
		{Name: prodCluster, Set: "prod"},
	}})
	if err == nil {
		if err = shared.InstallChart(ctx, "--set", "installStrategy=Placements"); err == nil && m.Run() != 0 {
			err = errors.New("a test failed")
		}
		shared.Stop()
	}
	if err != nil {
		return fmt.Errorf("%w; the logs are in %s", err, dir)
	}
	return os.RemoveAll(dir)
}

// begin returns the fleet once it is as the constants describe it.
func begin(t *testing.T) *fleet.Fleet {
	t.Helper()
	awaitTarget(t, devCluster, fleet.Follows(devPolicy), fleet.Is(v1alpha1.Compliant), fleet.Installed(fleet.LatestVersion))
	awaitTarget(t, prodCluster, fleet.Follows(prodPolicy), fleet.Is(v1alpha1.NonCompliant), fleet.Installed(""))
	for key, want := range map[client.ObjectKey]v1alpha1.Compliance{devPolicy: v1alpha1.Compliant, prodPolicy: v1alpha1.NonCompliant} {
		awaitPolicy(t, key, func(p *v1alpha1.GitOpsPolicy) error { return fleet.Expect("compliant", p.Status.Compliant, want) })
	}
	return shared
}

// result is how a run of the plugin ended.
type result struct {
	stdout, stderr string
	code           int
}

func (r result) String() string {
	return fmt.Sprintf("exit code %d\nstdout:\n%s\nstderr:\n%s", r.code, r.stdout, r.stderr)
}

// exits ends the test unless the run had this exit code.
func (r result) exits(t *testing.T, code int) result {
	t.Helper()
	require.Equal(t, code, r.code, r.String())
	return r
}

// run runs the plugin as the hub's administrator.
func run(t *testing.T, args ...string) result {
	t.Helper()
	return runWithInput(t, "", args...)
}

// runWithInput is like run, with text on standard input.
func runWithInput(t *testing.T, input string, args ...string) result {
	t.Helper()
	cmd := command(t, plugin, args...)
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(t, err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// command returns a program that sees the hub, the plugin and none of the user's settings.
func command(t *testing.T, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), runTimeout)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"PATH=" + filepath.Dir(plugin), "HOME=" + t.TempDir(), "KUBECONFIG=" + shared.Hub.Kubeconfig}
	return cmd
}

// testContext also works during clean-up, when the test's own context has ended.
func testContext(t *testing.T) context.Context { return context.WithoutCancel(t.Context()) }

func awaitTarget(t *testing.T, cluster string, checks ...fleet.Check[v1alpha1.GitOpsTarget]) *v1alpha1.GitOpsTarget {
	t.Helper()
	target, err := shared.AwaitTarget(testContext(t), cluster, checks...)
	require.NoError(t, err)
	return target
}

func awaitPolicy(t *testing.T, key client.ObjectKey, checks ...fleet.Check[v1alpha1.GitOpsPolicy]) *v1alpha1.GitOpsPolicy {
	t.Helper()
	policy, err := shared.AwaitPolicy(testContext(t), key, checks...)
	require.NoError(t, err)
	return policy
}

// patchPolicy merges JSON into a policy's spec.
func patchPolicy(t *testing.T, key client.ObjectKey, spec string) {
	t.Helper()
	policy := &v1alpha1.GitOpsPolicy{}
	policy.Namespace, policy.Name = key.Namespace, key.Name
	require.NoError(t, shared.Hub.Client.Patch(testContext(t), policy, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`))))
}

// restorePolicy puts a policy's present spec back when the test ends.
func restorePolicy(t *testing.T, key client.ObjectKey) {
	t.Helper()
	spec := awaitPolicy(t, key).Spec
	t.Cleanup(func() {
		require.NoError(t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			policy := awaitPolicy(t, key)
			policy.Spec = spec
			return shared.Hub.Client.Update(testContext(t), policy)
		}))
		awaitPolicy(t, key)
	})
}

// uninstallFromProd lets a test install the operator on prodCluster. When the test ends, the
// operator is removed and prodPolicy is restored.
func uninstallFromProd(t *testing.T) {
	t.Helper()
	restorePolicy(t, prodPolicy)
	t.Cleanup(func() {
		patchPolicy(t, prodPolicy, `{"remediationAction":"enforce","rollout":null,
			"operator":{"complianceType":"mustnothave","removalBehavior":{"argoCDInstances":"Delete"}}}`)
		awaitTarget(t, prodCluster, fleet.Is(v1alpha1.Compliant), fleet.Installed(""))
	})
}

// apply creates new objects on the hub, and deletes them when the test ends.
func apply(t *testing.T, manifests string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "manifests.yaml")
	require.NoError(t, os.WriteFile(file, []byte(manifests), 0o600))
	_, err := shared.Hub.Kubectl(t.Context(), "create", "-f", file)
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := shared.Hub.Kubectl(testContext(t), "delete", "--ignore-not-found", "-f", file)
		require.NoError(t, err)
	})
}
