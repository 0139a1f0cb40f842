package sandbox_test

import (
	"context"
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

func (c cluster) testFaultyImages(t *testing.T) {
	const (
		namespace = "faulty"
		pod       = `{apiVersion: v1, kind: Pod, metadata: {namespace: faulty, name: pod},
  spec: {initContainers: [{name: init, image: first}], containers: [{name: main, image: second}]}}`
		waiting = "{.items[*].status.phase} {.items[*].status['initContainerStatuses','containerStatuses'][0].state.waiting.reason}"
		main    = "{.items[*].status.containerStatuses[0]"
	)
	c.Kubelet.Break("first")
	c.Kubelet.Break("second")
	c.kubectl(t, "create", "namespace", namespace)
	await(t, "the pod to be admitted", func(ctx context.Context) error { return c.Apply(ctx, "---\n"+pod) })
	c.expect(t, pods, namespace, waiting, "Pending ImagePullBackOff PodInitializing")
	c.Kubelet.Fix("first")
	c.expect(t, pods, namespace, main+".state.waiting.message}", `Back-off pulling image "second"`)

	c.Kubelet.Crash("second")
	c.expect(t, pods, namespace, waiting, "Running CrashLoopBackOff")
	c.expect(t, pods, namespace, main+".restartCount} "+main+".lastState.terminated.exitCode}", "3 1")
	c.Kubelet.Fix("second")
	c.expect(t, pods, namespace, main+".ready} "+main+".lastState.terminated.exitCode}", "true 1")
}
