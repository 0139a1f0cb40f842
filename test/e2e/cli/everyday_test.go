package cli_test

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

func TestStatusShowsTheWorstFirst(t *testing.T) {
	begin(t)
	assert.Regexp(t, `(?s)prod-apps/prod +inform +NonCompliant +0/1.*dev-apps/dev +enforce +Compliant +1/1 +`+fleet.LatestVersion+` \(1\).*prod-1 .*NotEnforced.*dev-1 `,
		run(t, "status").exits(t, exit.BadAnswer).stdout)
	assert.NotContains(t, run(t, "status", "-n", "dev-apps", "-o", "wide").exits(t, exit.OK).stdout, prodCluster)

	var report struct {
		Clusters []struct{ Name, InstalledVersion, AgentVersion, AgentUpdate string }
	}
	require.NoError(t, json.Unmarshal([]byte(run(t, "status", "dev", "-n", "dev-apps", "-o", "json").exits(t, exit.OK).stdout), &report))
	require.Len(t, report.Clusters, 1)
	assert.Equal(t, fleet.LatestVersion, report.Clusters[0].InstalledVersion)
	assert.NotEmpty(t, report.Clusters[0].AgentVersion)
	assert.Empty(t, report.Clusters[0].AgentUpdate)

	assert.Contains(t, run(t, "status", "dev").exits(t, exit.Failed).stderr, "did you mean dev-apps/dev?")
	kubeconfig, err := shared.Hub.UserKubeconfig("visitor")
	require.NoError(t, err)
	assert.Contains(t, run(t, "status", "--kubeconfig", kubeconfig).exits(t, exit.Failed).stderr, "forbidden")
}

func TestWatchPrintsLinesToAPipeAndBarsToATerminal(t *testing.T) {
	begin(t)
	restorePolicy(t, devPolicy)
	piped := command(t, plugin, "status", "dev-apps/dev", "--watch")
	lines, err := piped.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, piped.Start())
	drawn := command(t, plugin, "status", "dev-apps/dev", "--watch")
	screen := onTerminal(t, drawn)
	readUntil(t, lines, "dev-apps/dev: 1/1 Compliant")
	readUntil(t, screen, "####] 1/1 Compliant")

	patchPolicy(t, devPolicy, `{"rollout":{"minSuccessTime":"1s"}}`)
	assert.NotContains(t, readUntil(t, lines, "rollout Complete 1/1"), "\x1b")
	assert.Contains(t, readUntil(t, screen, "rollout Complete 1/1"), "\x1b[3A")
	for _, cmd := range []*exec.Cmd{piped, drawn} {
		require.NoError(t, cmd.Process.Signal(os.Interrupt))
		assert.NoError(t, cmd.Wait())
	}
}

func TestKubectlRunsAndCompletesThePlugin(t *testing.T) {
	begin(t)
	kubectl, err := tools.Find("kubectl")
	require.NoError(t, err)
	link := filepath.Join(filepath.Dir(plugin), "kubectl_complete-gitops")
	require.NoError(t, os.Symlink(plugin, link))
	t.Cleanup(func() { assert.NoError(t, os.Remove(link)) })
	for args, want := range map[string]string{
		"gitops wait dev-apps/dev":              "1/1 Compliant",
		"__complete gitops wait pro":            "prod-apps/prod\n",
		"__complete gitops pause -n dev-apps d": "dev\n",
		"__complete gitops why prod":            "prod-1\n",
		"__complete gitops status --output ya":  "yaml\n",
	} {
		out, err := command(t, kubectl, strings.Fields(args)...).Output()
		require.NoError(t, err, args)
		assert.Contains(t, string(out), want, args)
	}
}

func TestWhyFollowsTheChain(t *testing.T) {
	begin(t)
	assert.Contains(t, run(t, "why", devCluster).exits(t, exit.OK).stdout, "nothing blocks it")
	assert.Contains(t, run(t, "why", prodCluster).exits(t, exit.BadAnswer).stdout, "remediationAction to enforce")
	assert.Contains(t, run(t, "why", "nowhere").exits(t, exit.Failed).stderr, "not found")

	apply(t, "{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: stray}, spec: {hubAcceptsClient: false}}")
	assert.Contains(t, run(t, "why", "stray").exits(t, exit.BadAnswer).stdout, "no Placement selects the cluster")

	restorePolicy(t, devPolicy)
	patchPolicy(t, devPolicy, `{"clusterInfo":{"data":{"region":"{{hub noSuchFunction hub}}"}}}`)
	assert.Contains(t, run(t, "wait", "dev-apps/dev").exits(t, exit.BadAnswer).stderr, "noSuchFunction")
	assert.Contains(t, run(t, "why", devCluster, "-o", "yaml").exits(t, exit.BadAnswer).stdout, "stage: Template")
}

func TestAnUpgradeIsApprovedPausedResumedAndAwaited(t *testing.T) {
	begin(t)
	const prod = "prod-apps/prod"
	approve := []string{"approve", prod, "--version", fleet.PinnedVersion}
	assert.Contains(t, run(t, approve...).exits(t, exit.BadAnswer).stderr, "only informs")
	assert.Contains(t, run(t, "pause", prod).exits(t, exit.BadAnswer).stderr, "no spec.rollout")

	uninstallFromProd(t)
	patchPolicy(t, prodPolicy, `{"remediationAction":"enforce","operator":{"maxVersion":"`+fleet.PinnedFirstVersion+`"},"rollout":{"minSuccessTime":"2s"}}`)
	assert.Contains(t, run(t, "wait", prod).exits(t, exit.OK).stdout, fleet.PinnedFirstVersion+" (1)")
	awaitTarget(t, prodCluster, fleet.Is(v1alpha1.Compliant), fleet.Offered(fleet.PinnedVersion))
	assert.Contains(t, run(t, approve...).exits(t, exit.BadAnswer).stderr, "maxVersion is "+fleet.PinnedFirstVersion)
	patchPolicy(t, prodPolicy, `{"operator":{"upgradeApproval":"Automatic"}}`)
	run(t, "wait", prod).exits(t, exit.OK)
	assert.Contains(t, run(t, "why", prodCluster).exits(t, exit.OK).stdout, strings.Join(approve, " "))
	t.Cleanup(func() {
		assert.NoError(t, shared.Hub.Client.DeleteAllOf(testContext(t), &v1alpha1.GitOpsApproval{}, client.InNamespace(prodPolicy.Namespace)))
	})

	t.Log("neither a dry run nor a no writes anything")
	before := awaitPolicy(t, prodPolicy).Generation
	dry := run(t, append(approve, "--dry-run")...).exits(t, exit.OK)
	assert.Contains(t, dry.stderr, "1 of 1 clusters would move")
	patch, approval, _ := strings.Cut(dry.stdout, "---\n")
	assert.Contains(t, approval, "recordOnly: true")
	assert.YAMLEq(t, `{apiVersion: gitops.open-cluster-management.io/v1alpha1, kind: GitOpsPolicy, metadata: {name: prod, namespace: prod-apps},
		spec: {operator: {upgradeApproval: Automatic, maxVersion: `+fleet.PinnedVersion+`}}}`, patch)
	answer := func(reply string, meanwhile func()) int {
		cmd := command(t, plugin, approve...)
		terminal := onTerminal(t, cmd)
		readUntil(t, terminal, "[y/N]")
		meanwhile()
		_, err := terminal.WriteString(reply + "\n")
		require.NoError(t, err)
		_ = cmd.Wait() // The exit code tells.
		return cmd.ProcessState.ExitCode()
	}
	assert.Equal(t, exit.Failed, answer("n", func() {}))
	assert.Equal(t, before, awaitPolicy(t, prodPolicy).Generation)

	t.Log("nor does a yes to a policy that has been edited since the preview")
	assert.Equal(t, exit.Failed, answer("y", func() { run(t, "pause", prod).exits(t, exit.OK) }))
	assert.Equal(t, fleet.PinnedFirstVersion, awaitPolicy(t, prodPolicy).Spec.Operator.MaxVersion)

	t.Log("the pause stops the approved upgrade")
	assert.Equal(t, exit.OK, answer("y", func() {}))
	assert.Contains(t, run(t, approve...).exits(t, exit.OK).stdout, "already approved")
	awaitTarget(t, prodCluster, fleet.Is(v1alpha1.Pending), fleet.Because(v1alpha1.ReasonWaitingForRollout), fleet.Installed(fleet.PinnedFirstVersion))
	awaitPolicy(t, prodPolicy, fleet.RolloutIs(v1alpha1.RolloutPaused))
	assert.Contains(t, run(t, "why", prodCluster).exits(t, exit.BadAnswer).stdout, "resume "+prod)
	run(t, "wait", prod, "--timeout", "2s").exits(t, exit.Timeout)

	run(t, "resume", prod).exits(t, exit.OK)
	assert.Contains(t, run(t, "wait", prod).exits(t, exit.OK).stdout, "rollout Complete 1/1; "+fleet.PinnedVersion+" (1)")
	run(t, "wait", prod, "--version", fleet.PinnedVersion).exits(t, exit.OK)
	assert.Contains(t, run(t, "wait", prod, "--version", fleet.NextPinnedVersion, "--timeout", "3s").exits(t, exit.Timeout).stderr, "has yet to reach")
}

// onTerminal starts a command on a new terminal, and returns the user's side of that.
func onTerminal(t *testing.T, cmd *exec.Cmd) *os.File {
	t.Helper()
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 120})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, terminal.Close()) })
	return terminal
}

// readUntil reads a command's output as far as some text. The command's own time-out bounds it.
func readUntil(t *testing.T, output io.Reader, want string) string {
	t.Helper()
	var read strings.Builder
	for reader := bufio.NewReader(output); !strings.HasSuffix(read.String(), want); {
		b, err := reader.ReadByte()
		require.NoError(t, err, "waiting for %q after:\n%s", want, read.String())
		read.WriteByte(b)
	}
	return read.String()
}
