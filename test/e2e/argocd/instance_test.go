package argocd_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func testApplicationSetPolicy(t *testing.T, c cluster) {
	c.patchInstance(`{"applicationSet":{"env":[{"name":"THEIRS","value":"1"}],"extraCommandArgs":["--policy","sync"]}}`)
	c.settleOn(gitops, "worker")
	before := c.applicationSetEnv()
	require.Contains(t, before, "THEIRS=1")
	c.enforce("argoCD: {applicationSet: {policy: create-only}}")
	assert.Equal(t, v1alpha1.NonCompliant, c.AwaitReason(appSet, v1alpha1.ReasonOverriddenByFlag, "--policy sync").Compliant)
	c.patchInstance(`{"applicationSet":{"extraCommandArgs":null}}`)
	c.AwaitReason(appSet, v1alpha1.ReasonPolicyApplied)
	assert.ElementsMatch(t, append([]string{argocd.PolicyEnv + "=create-only", argocd.OverrideEnv + "=false"}, before...), c.applicationSetEnv())

	c.enforce("")
	c.settleOn(gitops, "worker")
	assert.Equal(t, before, c.applicationSetEnv())
	assert.Nil(t, meta.FindStatusCondition(c.AwaitCompliant(version).Conditions, appSet))
}

func testAbandonedApplicationSetController(t *testing.T, c cluster) {
	c.enforce("argoCD: {applicationSet: {policy: sync}}")
	c.AwaitReason(appSet, v1alpha1.ReasonPolicyApplied)
	c.settleOn(gitops, "worker")
	c.patchInstance(`{"applicationSet":null}`)
	c.AwaitReason(appSet, v1alpha1.ReasonPolicyApplied, "still runs")

	c.enforce("argoCD: {applicationSet: {policy: create-only}}")
	c.AwaitReason(appSet, v1alpha1.ReasonPolicyApplied, "create-only", "still runs")
	c.settleOn(gitops, "worker")
	assert.Subset(t, c.applicationSetEnv(), []string{"THEIRS=1", argocd.PolicyEnv + "=create-only", argocd.OverrideEnv + "=false"})
	assert.Empty(t, c.Run("get", "argocd", "-n", gitops, gitops, "-o", "jsonpath={.spec.applicationSet}"))

	t.Log("The edit that the message suggests stops it.")
	c.patchInstance(`{"applicationSet":{"enabled":false}}`)
	c.AwaitReason(appSet, v1alpha1.ReasonApplicationSetDisabled)
	assert.Empty(t, c.Run("get", "deployment", "-n", gitops, gitops+"-applicationset-controller", "--ignore-not-found"))

	c.enforce("")
	c.patchInstance(`{"applicationSet":{"enabled":null}}`)
	c.settleOn(gitops, "worker")
}

// applicationSetEnv returns the variables of the ApplicationSet controller's Deployment, as name=value.
func (c cluster) applicationSetEnv() []string {
	c.T.Helper()
	return strings.Fields(c.Run("get", "deployment", "-n", gitops, gitops+"-applicationset-controller",
		"-o", `jsonpath={range .spec.template.spec.containers[0].env[*]}{.name}={.value} {end}`))
}
