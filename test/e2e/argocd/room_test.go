package argocd_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelpers "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/e2e/agenttest"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
)

func testWaitsForRoomAndUndoesAtOnce(t *testing.T, c cluster) {
	const (
		onInfra    = "nodePlacement: {runOnInfra: true, " + tolerations + "}"
		controller = gitops + "-application-controller-0"
		// tenant is a pod of somebody else's.
		tenant = `{apiVersion: v1, kind: Pod, metadata: {name: tenant, namespace: default}, spec: {nodeName: infra-1,
  containers: [{name: main, image: tenant, resources: {requests: {memory: 1Gi}}}]}}`
	)
	node := reserved(kubelet.Infra("infra-1"))
	node.Allocatable = corev1.ResourceList{corev1.ResourceMemory: c.requestedMemory(gitops)}
	c.addNodes(node)
	c.Create(tenant)
	pods, began := c.nodesOfPods(gitops), time.Now()

	t.Log("Nothing moves to a node that has room for all the pods but the controller's.")
	c.enforce(onInfra)
	c.AwaitStatus("the lack of room to be reported", func(s *v1alpha1.GitOpsInstallStatus) bool {
		require.True(t, meta.IsStatusConditionTrue(s.Conditions, health), "%v", s.Conditions)
		return s.Compliant == v1alpha1.NonCompliant
	})
	c.AwaitReason(placement, v1alpha1.ReasonNoFittingNodes, "(infra-1) have too little room for memory")
	assert.Empty(t, c.Writes(began))
	assert.Equal(t, pods, c.nodesOfPods(gitops))

	t.Log("They move once there is just enough. The agent then stops reading other pods.")
	c.Run("delete", "pod", "-n", "default", "tenant")
	c.settleOn(gitops, "infra-1")
	began = time.Now()

	t.Log("The controller loses its room. Going back needs a permit, and no window.")
	c.Create(tenant)
	c.DeleteAtOnce("pod", "-n", gitops, controller)
	c.Eventually("the controller to be Pending", func() error {
		_, err := c.Kubectl(c.Ctx, "wait", "-n", gitops, "pod/"+controller, "--for=condition=PodScheduled=false", "--timeout=5s")
		return err
	})
	for _, request := range c.Requests(began) {
		assert.False(t, request.Resource == "pods" && request.Namespace == "", request.String())
	}
	c.enforce("%s, permit: {}", closedWindow())
	c.AwaitReason(placement, v1alpha1.ReasonWaitingForAdmission)
	assert.Empty(t, c.Writes(began))
	c.enforce("%s, permit: {until: %s}", closedWindow(), time.Now().Add(agenttest.Timeout).Format(time.RFC3339))
	c.AwaitReason(health, v1alpha1.ReasonWorkloadsReady)
	assert.NotContains(t, slices.Collect(maps.Values(c.nodesOfPods(gitops))), "")

	c.enforce("")
	c.settleOn(gitops, "worker")
	require.NoError(t, c.Kubelet.RemoveNodes(c.Ctx, "infra-1"))
}

// requestedMemory returns what the pods of a namespace request together.
func (c cluster) requestedMemory(namespace string) (total resource.Quantity) {
	c.T.Helper()
	var pods corev1.PodList
	require.NoError(c.T, c.Client.List(c.Ctx, &pods, client.InNamespace(namespace)))
	for _, pod := range pods.Items {
		total.Add(resourcehelpers.PodRequests(&pod, resourcehelpers.PodResourcesOptions{})[corev1.ResourceMemory])
	}
	return total
}
