package community_test

import (
	"net/http"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/e2e/agenttest"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/scrape"
)

// checkMetrics scrapes an agent that has installed 0.17.0 and is holding 0.18.0 back.
func checkMetrics(c *agenttest.Case) {
	t, cluster := c.T, c.Cluster.Cluster
	agent, err := c.Kubelet.AwaitProgram(c.Ctx, "agent")
	require.NoError(t, err)
	address := agent.Address(8443)
	c.Run("create", "clusterrole", "metrics-reader", "--verb=get", "--non-resource-url=/metrics")
	require.NoError(t, scrape.Allow(c.Ctx, cluster, "metrics-reader", agenttest.Namespace, "prometheus"))
	reader, err := scrape.Token(c.Ctx, cluster, agenttest.Namespace, "prometheus")
	require.NoError(t, err)
	stranger, err := scrape.Token(c.Ctx, cluster, agenttest.Namespace, "stranger")
	require.NoError(t, err)

	body, err := scrape.Await(c.Ctx, address, reader,
		`gitops_policy_agent_compliance{state="Compliant"} 1`,
		`gitops_policy_agent_condition{condition="OperatorUpToDate",status="False"} 1`,
		`gitops_policy_agent_installed_version_info{version="0.17.0"} 1`,
		`gitops_policy_agent_offered_version_info{version="0.18.0"} 1`)
	require.NoError(t, err)
	assert.Regexp(t, `gitops_policy_agent_writes_total\{result="success",verb="create"\} [1-9]`, body)

	for token, want := range map[string]int{"": http.StatusUnauthorized, stranger: http.StatusForbidden} {
		status, _, err := scrape.Get(c.Ctx, address, token)
		require.NoError(t, err)
		assert.Equal(t, want, status)
	}
}
