package sandbox_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
)

func (c cluster) testNodes(t *testing.T) {
	ctx := t.Context()
	const (
		namespace = "kube-public"
		state     = `{.items[*].spec.nodeName} {.items[*].status.conditions[?(@.type=="Ready")].status}`
	)
	require.NoError(t, c.Kubelet.SetNodes(ctx, kubelet.Infra("tainted").WithTaint("reserved", ""), kubelet.Worker("only")))
	c.kubectl(t, "run", "-n", namespace, "pod", "--image=image")
	c.expect(t, pods, namespace, state, "only True")

	c.Kubelet.Break("image")
	c.expect(t, pods, namespace, state, "only False")
	c.Kubelet.Fix("image")
	c.expect(t, pods, namespace, state, "only True")

	require.NoError(t, c.Kubelet.SetNodeReady(ctx, "only", false))
	c.expect(t, pods, namespace, state, "only False")
	require.NoError(t, c.Kubelet.SetNodeReady(ctx, "only", true))
	c.expect(t, pods, namespace, state, "only True")

	require.NoError(t, c.Kubelet.RemoveNodes(ctx, "only"))
	c.expect(t, pods, namespace, "{.items[*].metadata.name}", "")
}
