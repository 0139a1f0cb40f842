package argocd_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/openshift"
)

func testApplicationSetPolicy(t *testing.T, c cluster) {
	patch := func(applicationSet string) {
		c.Run("patch", "argocd", "-n", gitops, gitops, "--type=merge", "-p", `{"spec":{"applicationSet":`+applicationSet+`}}`)
	}
	env := func() string {
		return c.Run("get", "deployment", "-n", gitops, gitops+"-applicationset-controller",
			"-o", `jsonpath={range .spec.template.spec.containers[0].env[*]}{.name}={.value} {end}`)
	}
	patch(`{"env":[{"name":"THEIRS","value":"1"}],"extraCommandArgs":["--policy","sync"]}`)
	c.enforce("argoCD: {applicationSet: {policy: create-only}}")
	assert.Equal(t, v1alpha1.NonCompliant, c.AwaitReason(appSet, v1alpha1.ReasonOverriddenByFlag, "--policy sync").Compliant)
	patch(`{"extraCommandArgs":null}`)
	c.AwaitReason(appSet, v1alpha1.ReasonPolicyApplied)
	assert.Equal(t, "THEIRS=1 "+argocd.PolicyEnv+"=create-only "+argocd.OverrideEnv+"=false", env())

	c.enforce("")
	c.settleOn(gitops, "worker")
	assert.Equal(t, "THEIRS=1", env())
	assert.Nil(t, meta.FindStatusCondition(c.AwaitCompliant(version).Conditions, appSet))
}

func TestHealthDoesNotTrustThePhase(t *testing.T) {
	began := time.Now()
	c := install(t, openshift.Released)
	c.AwaitReason(health, v1alpha1.ReasonWorkloadsReady)

	resume := c.OpenShift.Suspend()
	c.Kubelet.Break("broken")
	c.Run("set", "image", "-n", gitops, "deployment/"+gitops+"-server", "*=broken")
	assert.Equal(t, v1alpha1.Pending, c.AwaitReason(v1alpha1.ConditionReady, v1alpha1.ReasonWorkloadsNotReady, "cannot pull image broken").Compliant)
	assert.Equal(t, v1alpha1.NonCompliant, c.AwaitReason(health, v1alpha1.ReasonWorkloadsNotReady, "the pull secret").Compliant)
	assert.Equal(t, "Available", c.Run("get", "argocd", "-n", gitops, gitops, "-o", "jsonpath={.status.phase}"))

	t.Log("The next release may be the fix, so it is not held.")
	c.Publish(olm.GitOps(olm.Chain("latest", version, "1.14.1")))
	c.enforce("operator: {upgradeApproval: Automatic}")
	c.AwaitStatus("the upgrade", func(s *v1alpha1.GitOpsInstallStatus) bool { return s.InstalledVersion == "1.14.1" })
	resume()
	c.AwaitCompliant("1.14.1")
	c.Settle()

	for _, request := range c.Requests(began) {
		needless := request.Resource == "nodes" || request.Resource == "pods" && request.Namespace != gitops
		assert.False(t, needless, "with no placement, the agent has no need to %s", request)
	}
}
