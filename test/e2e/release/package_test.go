package release_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

// runInCheckout returns all the output of a command.
func runInCheckout(t *testing.T, program string, args ...string) (string, error) {
	t.Helper()
	root, err := tools.RepoRoot()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = root
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// packageChart returns the archive that a release of that version would have.
func packageChart(t *testing.T, version string) string {
	t.Helper()
	dir := t.TempDir()
	out, err := runInCheckout(t, "make", "chart", "VERSION="+version, "DIST="+dir)
	require.NoError(t, err, out)
	return filepath.Join(dir, "gitops-policy-addon-"+version+".tgz")
}

func TestAVersionMustSuitTheChartAndTheImage(t *testing.T) {
	for _, version := range []string{"v1.2.3", "1.2", "1.2.3+build", "latest"} {
		out, err := runInCheckout(t, "make", "chart", "VERSION="+version, "DIST="+t.TempDir())
		require.Error(t, err, version)
		assert.Contains(t, out, "must look like 1.2.3")
	}
}

// `go install PROGRAM@VERSION` refuses a module that has either directive.
func TestGoModHasNoReplaceOrExclude(t *testing.T) {
	root, err := tools.RepoRoot()
	require.NoError(t, err)
	content, err := os.ReadFile(filepath.Join(root, "go.mod"))
	require.NoError(t, err)
	assert.NotRegexp(t, `(?m)^\s*(replace|exclude)\b`, string(content))
}
