package chart_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const governance = "--values=" + examples + "/governance/values.yaml"

func TestGovernance(t *testing.T) {
	assert.Empty(t, renderAny(t, placements).names("Policy"), "off by default")

	long := strings.Repeat("p", 63)
	rendered := renderAny(t, governance, "--set=defaultPolicy.severity=low", `--set-json=environments=[
		{"name":"dev","policy":{"severity":"High"}},
		{"name":"staging"},
		{"name":"prod","policy":{"severity":"low"},"governance":{"name":"mirror","severity":"critical","controls":["A","B"]}},
		{"name":"lab","governance":{"enabled":false}}]`, `--set-json=placements={
		"dev-apps/dev":{"policy":"a"},
		"team/`+long+`":{"policy":"b"},
		"team/named":{"policy":"b","governance":{"name":"ours","severity":"high"}},
		"team/off":{"policy":"b","governance":{"enabled":false}}}`)
	cut := fmt.Sprintf("team/gitops-placement-%s-%x", long[:34], sha256.Sum256([]byte("gitops-placement-"+long)))[:63]
	policies := map[string]struct{ severity, placement string }{
		"dev-apps/gitops-dev":           {"high", "gitops-policy-dev"},
		"staging-apps/gitops-staging":   {"medium", "gitops-policy-staging"},
		"prod-apps/mirror":              {"critical", "gitops-policy-prod"},
		"hub/gitops-opt-in":             {"low", "gitops-policy-opt-in"},
		"dev-apps/gitops-placement-dev": {"medium", "dev"},
		"team/ours":                     {"high", "named"},
		cut:                             {"medium", long},
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(policies)), rendered.names("Policy"))
	for name, want := range policies {
		template := func(i int, fields ...any) any {
			return rendered.at(t, "Policy/"+name, append([]any{"spec", "policy-templates", i, "objectDefinition"}, fields...)...)
		}
		assert.Equal(t, "GitOpsCompliance", template(0, "kind"))
		// The framework deletes a Policy's earlier templates by name alone, so this must be no name that a ConfigurationPolicy had.
		assert.Equal(t, strings.Replace(name, "/", ".", 1), template(0, "metadata", "name"))
		assert.Equal(t, map[string]any{"require": "Ready", "severity": want.severity}, template(0, "spec"))
		assert.Equal(t, "InformOnly", template(1, "spec", "remediationAction"))
		assert.Equal(t, "inform", rendered.at(t, "Policy/"+name, "spec", "remediationAction"))
		assert.Equal(t, path.Base(name), rendered.at(t, "PlacementBinding/"+name, "subjects", 0, "name"))
		assert.Equal(t, want.placement, rendered.at(t, "PlacementBinding/"+name, "placementRef", "name"))
	}
	assert.Subset(t, rendered.at(t, "Policy/prod-apps/mirror", "metadata", "annotations"), map[string]any{
		"policy.open-cluster-management.io/standards":  "NIST SP 800-53",
		"policy.open-cluster-management.io/categories": "CM Configuration Management",
		"policy.open-cluster-management.io/controls":   "A, B",
	})
}

func TestBadGovernance(t *testing.T) {
	withLength := func(n int) string {
		return fmt.Sprintf(`--set-json=environments=[{"name":"a","namespace":%q}]`, strings.Repeat("n", n-len("gitops-a")))
	}
	assert.Len(t, renderAny(t, governance, withLength(62)).names("Policy"), 2)
	requireRefused(t, map[string][]string{
		"62 characters together":          {governance, withLength(63)},
		"need installStrategy=Placements": {"--set=governance.enabled=true"},
		"a Policy of your own":            {"--set=governance.enabled=true", "--set-json=environments=[]"},
		"would render no Policy":          {governance, "--set=optIn.enabled=false", `--set-json=environments=[{"name":"a","governance":{"enabled":false}}]`},
		"optIn has governance.enabled":    {governance, "--set=optIn.enabled=false,optIn.governance.enabled=true"},
		"would attach nothing":            {`--set-json=placements={"a/b":{"policy":"c"}}`},
		"belongs in an entry":             {governance, "--set=governance.name=a"},
		"remediationAction":               {governance, "--set=governance.remediationAction=enforce"},
		"controls":                        {governance, `--set-json=governance.controls=["A, B"]`},
		"both have the Policy": {governance, `--set-json=environments=[
			{"name":"a","namespace":"n"},{"name":"b","namespace":"n","governance":{"name":"gitops-a"}}]`},
	})
}
