package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli"
)

func TestImportNeedsNoHubAndReplacesNoFile(t *testing.T) {
	const folder = "importer/testdata/environments"
	dir := t.TempDir()
	kubeconfig, values := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "values.yaml")
	require.NoError(t, os.WriteFile(kubeconfig, nil, 0o600))
	run := func(want int, args ...string) (stdout, stderr string) {
		t.Helper()
		streams, in, out, errOut := genericiooptions.NewTestIOStreams()
		in.WriteString("{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, spec: {name: argocd-operator}}")
		code := cli.Run(t.Context(), append([]string{"kubectl-gitops", "import", "--kubeconfig", kubeconfig}, args...), streams)
		require.Equal(t, want, code, errOut.String())
		return out.String(), errOut.String()
	}

	stdout, _ := run(cli.ExitOK, "-f", "-", "-n", "mine", "-o", "json")
	assert.Contains(t, stdout, `"namespace": "mine"`)
	run(cli.ExitUsage)
	run(cli.ExitFailed, "-f", filepath.Join(dir, "missing"))
	_, stderr := run(cli.ExitBadAnswer, "-f", folder, "--strict", "--values-file", values)
	assert.Contains(t, stderr, "Not converted:\n")
	run(cli.ExitOK, "-f", folder, "--values-file", values)

	require.NoError(t, os.WriteFile(values, []byte("mine"), 0o600))
	stdout, stderr = run(cli.ExitFailed, "-f", folder, "--values-file", values)
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, "exists and has other content")
}
