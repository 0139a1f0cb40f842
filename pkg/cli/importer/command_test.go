package importer_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
)

func TestImportNeedsNoHubAndReplacesNoFile(t *testing.T) {
	const folder = "testdata/environments"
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

	stdout, _ := run(exit.OK, "-f", "-", "-n", "mine", "-o", "json")
	assert.Contains(t, stdout, `"namespace": "mine"`)
	run(exit.Usage)
	run(exit.Failed, "-f", filepath.Join(dir, "missing"))
	_, stderr := run(exit.OK, "-f", folder, "--strict", "--values-file", values)
	assert.Regexp(t, `(?s)^Changed:.*\nBefore you apply:.*\nDetails that change nothing: \d+ `, stderr)
	_, stderr = run(exit.OK, "-f", folder, "--details")
	assert.Contains(t, stderr, "Details:\n")
	for _, unfaithful := range []string{"bystanders.yaml", "list-replaced.yaml"} {
		run(exit.OK, "-f", "testdata/cases/"+unfaithful)
		run(exit.BadAnswer, "-f", "testdata/cases/"+unfaithful, "--strict")
	}
	stdout, stderr = run(exit.BadAnswer, "-f", folder, "-f", "testdata/cases/cluster-extension.yaml")
	assert.Regexp(t, "^Failed:\n.*OLM v1", stderr)
	assert.Contains(t, stdout, "gitops-prod")
	run(exit.OK, "-f", folder, "--values-file", values)

	require.NoError(t, os.WriteFile(values, []byte("mine"), 0o600))
	stdout, stderr = run(exit.Failed, "-f", folder, "--values-file", values)
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, "exists and has other content")
}
