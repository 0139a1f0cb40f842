package argocd_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/openshift"
)

func TestHealth(t *testing.T) {
	began := time.Now()
	c := install(t, openshift.Released)
	c.scenario("RepeatsTheOperatorsError", testRepeatsTheOperatorsError)
	c.scenario("NamesAContainerThatKeepsRestarting", testNamesAContainerThatKeepsRestarting)
	c.scenario("RemembersSinceWhenItIsHealthy", testRemembersSinceWhenItIsHealthy)
	c.scenario("DoesNotTrustThePhase", testDoesNotTrustThePhase)
	c.scenario("FollowsAnUpgrade", testFollowsAnUpgrade)

	for _, request := range c.Requests(began) {
		needless := request.Resource == "nodes" || request.Resource == "pods" && request.Namespace != gitops && request.Namespace != v1alpha1.DefaultOperatorNamespace
		assert.False(t, needless, "with no placement, the agent has no need to %s", request)
	}
}

func testRepeatsTheOperatorsError(t *testing.T, c cluster) {
	dex := c.Run("get", "argocd", "-n", gitops, gitops, "-o", "jsonpath={.spec.sso.dex}")
	c.patchInstance(`{"sso":{"provider":"dex","dex":null}}`)
	status := c.AwaitReason(v1alpha1.ConditionReady, v1alpha1.ReasonReconcileFailed, "must supply valid dex configuration")
	assert.NotEqual(t, v1alpha1.Compliant, status.Compliant)
	c.patchInstance(`{"sso":{"dex":` + dex + `}}`)
	c.settleOn(gitops, "worker")
}

func testNamesAContainerThatKeepsRestarting(_ *testing.T, c cluster) {
	image := c.image("deployment/" + gitops + "-redis")
	c.Kubelet.Crash(image)
	c.AwaitReason(v1alpha1.ConditionReady, v1alpha1.ReasonWorkloadsNotReady, "keep restarting: redis of Deployment "+gitops+"-redis")
	c.Kubelet.Fix(image)
	c.settleOn(gitops, "worker")
}

func testRemembersSinceWhenItIsHealthy(t *testing.T, c cluster) {
	var revision int
	// across returns what a new agent reports once something has happened that no agent saw.
	across := func(event func()) time.Time {
		agent, err := c.Kubelet.AwaitProgram(c.Ctx, "agent")
		require.NoError(t, err)
		require.NoError(t, agent.Pause())
		event()
		c.Settle()
		revision++
		c.enforce("revision: r%d", revision)
		agent.Kill()
		status := c.AwaitStatus("the new agent's report", func(*v1alpha1.GitOpsInstallStatus) bool { return true })
		require.Equal(t, v1alpha1.Compliant, status.Compliant)
		return status.HealthySince.Time
	}
	since := c.AwaitCompliant(version).HealthySince
	require.NotNil(t, since)
	last := across(func() {})
	assert.Equal(t, since.Time, last)

	for _, namespace := range []string{gitops, v1alpha1.DefaultOperatorNamespace} {
		next := across(func() {
			c.DeleteAtOnce("pods", "-n", namespace, "--all")
			c.Eventually("the new pods to be ready", func() error {
				_, err := c.Kubectl(c.Ctx, "wait", "--for=condition=Ready", "-n", namespace, "pods", "--all", "--timeout=5s")
				return err
			})
		})
		assert.True(t, next.After(last), "the pods of %s were down", namespace)
		last = next
	}
}

func testDoesNotTrustThePhase(t *testing.T, c cluster) {
	phase := func() string { return c.Run("get", "argocd", "-n", gitops, gitops, "-o", "jsonpath={.status.phase}") }
	require.Equal(t, "Available", phase())
	resume := c.OpenShift.Suspend()
	c.Kubelet.Break("broken")
	c.Run("set", "image", "-n", gitops, "deployment/"+gitops+"-server", "*=broken")
	assert.Equal(t, v1alpha1.Pending, c.AwaitReason(v1alpha1.ConditionReady, v1alpha1.ReasonWorkloadsNotReady, "cannot pull image broken").Compliant)
	assert.Equal(t, v1alpha1.NonCompliant, c.AwaitReason(health, v1alpha1.ReasonWorkloadsNotReady, "the pull secret").Compliant)
	assert.Equal(t, "Available", phase())
	resume()
	c.settleOn(gitops, "worker")
}

func testFollowsAnUpgrade(t *testing.T, c cluster) {
	const (
		broken, fixed, pinned = "1.14.1", "1.14.2", "1.14.3"
		controller            = "statefulset/" + gitops + "-application-controller"
	)
	argoCD := func(release string) string { return strings.Replace(c.image(controller), version, release, 1) }
	brokenImage, fixedImage := argoCD(broken), argoCD(fixed)

	t.Log("A release is not healthy in the time before its operator rolls Argo CD.")
	c.Kubelet.Break(brokenImage)
	c.Publish(olm.GitOps(olm.Chain("latest", version, broken)))
	c.enforce("operator: {upgradeApproval: Automatic}")
	var waited bool
	c.AwaitStatus("the image to be named", func(s *v1alpha1.GitOpsInstallStatus) bool {
		ready := meta.FindStatusCondition(s.Conditions, health)
		if s.InstalledVersion != broken {
			return false
		}
		require.NotEqual(t, v1alpha1.Compliant, s.Compliant)
		waited = waited || strings.Contains(ready.Message, "waiting for the operator to roll")
		return s.Compliant == v1alpha1.NonCompliant && strings.Contains(ready.Message, "cannot pull image "+brokenImage+"; it has been unhealthy")
	})
	assert.True(t, waited, "the new operator had to wait for its lease")

	t.Log("The agent is quiet while the operator keeps recreating the controller.")
	var since time.Time
	uids := map[string]bool{}
	c.Eventually("the operator to recreate the controller", func() error {
		if uid := c.Run("get", "-n", gitops, controller, "--ignore-not-found", "-o", "jsonpath={.metadata.uid}"); uid != "" {
			uids[uid] = true
		}
		if len(uids) >= 3 && since.IsZero() {
			since = time.Now()
		}
		if len(uids) < 8 {
			return errors.New("it has not done so often enough")
		}
		return nil
	})
	for _, request := range c.Requests(since) {
		assert.Equal(t, "watch", request.Verb, request.String())
	}

	t.Log("The next release may be the fix, so it is not held.")
	c.Publish(olm.GitOps(olm.Chain("latest", version, broken, fixed)))
	c.AwaitCompliant(fixed)
	assert.Equal(t, fixedImage, c.image(controller))

	t.Log("An upgrade that changes no image of Argo CD has nothing to wait for.")
	c.enforce("operator: {upgradeApproval: Automatic, config: {env: [{name: ARGOCD_IMAGE, value: %q}]}}", fixedImage)
	c.AwaitCompliant(fixed)
	c.Publish(olm.GitOps(olm.Chain("latest", version, broken, fixed, pinned)))
	c.AwaitCompliant(pinned)
	assert.Equal(t, fixedImage, c.image(controller))
}

// image returns the image of a workload's first container.
func (c cluster) image(workload string) string {
	c.T.Helper()
	return c.Run("get", "-n", gitops, workload, "-o", "jsonpath={.spec.template.spec.containers[0].image}")
}
