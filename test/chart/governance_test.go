package chart_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const governance = "--values=" + examples + "/governance/values.yaml"

func TestGovernance(t *testing.T) {
	assert.Empty(t, renderAny(t, placements).names("Policy"), "off by default")

	rendered := renderAny(t, governance, `--set-json=environments=[
		{"name":"dev","policy":{"severity":"High"}},
		{"name":"staging"},
		{"name":"prod","policy":{"severity":"low"},"governance":{"name":"mirror","severity":"critical","controls":["A","B"]}},
		{"name":"lab","governance":{"enabled":false}}]`)
	severities := map[string]string{"dev-apps/gitops-dev": "high", "staging-apps/gitops-staging": "medium", "prod-apps/mirror": "critical"}
	assert.Len(t, rendered.names("Policy"), len(severities))
	for name, severity := range severities {
		namespace, policy, _ := strings.Cut(name, "/")
		template := func(field string) any {
			return rendered.at(t, "Policy/"+name, "spec", "policy-templates", 0, "objectDefinition", "spec", field)
		}
		assert.Equal(t, severity, template("severity"))
		assert.Equal(t, "InformOnly", template("remediationAction"))
		assert.Equal(t, "inform", rendered.at(t, "Policy/"+name, "spec", "remediationAction"))
		assert.Equal(t, policy, rendered.at(t, "PlacementBinding/"+name, "subjects", 0, "name"))
		assert.Contains(t, rendered.names("Placement"), fmt.Sprint(namespace, "/", rendered.at(t, "PlacementBinding/"+name, "placementRef", "name")))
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
	assert.Len(t, renderAny(t, governance, withLength(62)).names("Policy"), 1)
	requireRefused(t, map[string][]string{
		"62 characters together":          {governance, withLength(63)},
		"need installStrategy=Placements": {"--set=governance.enabled=true"},
		"belongs in an entry":             {governance, "--set=governance.name=a"},
		"remediationAction":               {governance, "--set=governance.remediationAction=enforce"},
		"controls":                        {governance, `--set-json=governance.controls=["A, B"]`},
		"two environments have the Policy": {governance, `--set-json=environments=[
			{"name":"a","namespace":"n"},{"name":"b","namespace":"n","governance":{"name":"gitops-a"}}]`},
	})
}
