package argocd_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func testAdditionalInstance(t *testing.T, c cluster) {
	const (
		image  = "example.com/team/argocd"
		item   = "objects: {items: [{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, metadata: {name: argo, namespace: shop}, spec: {image: " + image + ", version: v1, applicationSet: {}}}]}"
		listed = "additionalArgoCDs: [{name: argo, namespace: shop, nodePlacement: {nodeSelector: {zone: shop}, " + tolerations + "}, applicationSet: {policy: create-only}}]"
	)
	env := func() string {
		return c.Run("get", "deployment", "-n", "shop", "argo-applicationset-controller", "-o", "jsonpath={.spec.template.spec.containers[0].env[*].value}")
	}
	mainPods := c.nodesOfPods(gitops)

	t.Log("An item is watched without being listed.")
	c.Run("create", "namespace", "shop")
	c.Kubelet.Break(image + ":v1")
	c.enforce(item)
	assert.Nil(t, c.AwaitReason(health, v1alpha1.ReasonWorkloadsNotReady, "ArgoCD shop/argo", "cannot pull").HealthySince)
	c.Kubelet.Fix(image + ":v1")
	c.settleOn("shop", "worker")

	t.Log("A listed instance is placed and given its policy, in a window.")
	c.addNodes(reserved(zoned("shop-1", "shop")))
	c.enforce("%s, %s", listed, closedWindow())
	c.AwaitReason(placement, v1alpha1.ReasonWaitingForWindow, "namespace shop")
	c.AwaitReason(appSet, v1alpha1.ReasonWaitingForWindow, "ArgoCD shop/argo")
	c.enforce(listed)
	c.settleOn("shop", "shop-1")
	c.AwaitReason(health, v1alpha1.ReasonWorkloadsReady, "ArgoCD shop/argo", "ArgoCD "+gitops)
	assert.Contains(t, env(), "create-only")

	t.Log("Both are undone when it leaves the list.")
	c.enforce("")
	c.settleOn("shop", "worker")
	assert.NotContains(t, env(), "create-only")
	assert.Empty(t, c.annotations("shop"))
	assert.Equal(t, mainPods, c.nodesOfPods(gitops))

	c.Run("delete", "argocd", "-n", "shop", "argo", "--cascade=foreground", "--timeout=1m")
	require.NoError(t, c.Kubelet.RemoveNodes(c.Ctx, "shop-1"))
	c.settleOn(gitops, "worker")
}
