// Package community_test tests the agent on plain Kubernetes with OLM.
package community_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/e2e/agenttest"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

var suite agenttest.Suite

func TestMain(m *testing.M) {
	os.Exit(suite.Run(m, sandbox.ClusterOptions{Name: "plain", OLM: true}))
}

func TestTheCommunityOperatorIsInstalledUpgradedAndRemoved(t *testing.T) {
	c := suite.Begin(t)
	require.NoError(t, c.OLM.Publish(c.Ctx, olm.CommunityCatalog(olm.ArgoCD("0.16.0", "0.17.0", "0.18.0"))))
	const spec = "{remediationAction: enforce, operator: {package: argocd-operator, namespace: operators, %s}}"
	c.Set(spec, "maxVersion: 0.17.0")
	c.AwaitReason(v1alpha1.ConditionOperatorUpToDate, v1alpha1.ReasonUpgradeNotAllowed, "offered 0.18.0")
	c.AwaitCompliant("0.17.0")
	assert.Equal(t, "olm/operatorhubio-catalog alpha", c.Run("get", "subscription", "argocd-operator", "-n", "operators",
		"-o=jsonpath={.spec.sourceNamespace}/{.spec.source} {.spec.channel}"))

	checkMetrics(c)

	c.Set(spec, "upgradeApproval: Automatic")
	c.AwaitCompliant("0.18.0")

	c.Set(spec, "complianceType: mustnothave")
	c.AwaitReason(v1alpha1.ConditionOperatorReady, v1alpha1.ReasonRemoved)
	c.Settle()
	assert.Equal(t, olm.GlobalOperatorGroup, c.Run("get", "subscriptions,csv,operatorgroups", "-n", "operators", "-o=jsonpath={.items[*].metadata.name}"))
}
