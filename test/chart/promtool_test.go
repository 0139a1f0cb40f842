//go:build promtool

// These tests need promtool, which conda-forge lacks. Run them with `make test-alerts`.

package chart_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

func promtool(t *testing.T, files map[string]any, args ...string) {
	path, err := tools.Find("promtool")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = t.TempDir()
	for name, content := range files {
		encoded, err := yaml.Marshal(content)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(cmd.Dir, name), encoded, 0o600))
	}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// The parser that checkQueries uses accepts more than PromQL, so Prometheus's own has the last word.
func TestPromtoolParsesEveryQuery(t *testing.T) {
	var rules []map[string]string
	for i, q := range queries(t, renderAny(t, monitoring)) {
		rules = append(rules, map[string]string{"record": fmt.Sprint("query", i), "expr": q.expr})
	}
	groups := map[string]any{"groups": []any{map[string]any{"name": "all", "rules": rules}}}
	promtool(t, map[string]any{"rules.yaml": groups}, "check", "rules", "rules.yaml")
}

func TestPromtoolFiresEveryAlert(t *testing.T) {
	rendered := renderAny(t, monitoring)
	content, err := os.ReadFile("testdata/alerts.yaml")
	require.NoError(t, err)
	for _, rule := range alerts(t, rendered) {
		assert.Contains(t, string(content), `alertname="`+rule.Alert+`"`, "every alert is seen to fire")
		assert.Contains(t, rule.Annotations["description"], "kubectl", "%s says where to look", rule.Alert)
	}
	var tests any
	require.NoError(t, yaml.Unmarshal(content, &tests))
	promtool(t, map[string]any{"rules.yaml": rendered.at(t, prometheusRule, "spec"), "tests.yaml": tests}, "test", "rules", "tests.yaml")
}
