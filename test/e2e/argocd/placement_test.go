package argocd_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/nodeplacement"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/e2e/agenttest"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/openshift"
)

const tolerations = "tolerations: [{key: reserved, operator: Exists}]"

func reserved(node kubelet.Node) kubelet.Node { return node.WithTaint("reserved", "") }

func zoned(name, zone string) kubelet.Node { return kubelet.Node{Name: name}.WithLabel("zone", zone) }

func testMovesToTaintedNodesAndBack(t *testing.T, c cluster) {
	const onInfra = "nodePlacement: {runOnInfra: true, " + tolerations + "}"
	const notifications = gitops + "-notifications-controller"
	c.patchInstance(`{"notifications":{"enabled":true}}`)
	c.Run("wait", "--for=create", "-n", gitops, "deployment/"+notifications, "--timeout="+agenttest.Timeout.String())
	c.settleOn(gitops, "worker")
	c.Run("annotate", "namespace", gitops, openshift.NodeSelectorAnnotation+"="+kubelet.WorkerLabel+"=")
	c.addNodes(reserved(kubelet.Infra("infra-1")))
	pods, began := c.nodesOfPods(gitops), time.Now()

	t.Log("An impossible placement, inform and a closed window each change nothing.")
	c.enforce("nodePlacement: {nodeSelector: {zone: nowhere}}")
	assert.Equal(t, v1alpha1.NonCompliant, c.AwaitReason(placement, v1alpha1.ReasonNoFittingNodes, "zone=nowhere").Compliant)
	c.enforce("nodePlacement: {runOnInfra: true}")
	c.AwaitReason(placement, v1alpha1.ReasonNoFittingNodes, "infra-1 has the untolerated taint reserved")
	c.Set(onInfra)
	c.AwaitReason(placement, v1alpha1.ReasonNotEnforced, openshift.NodeSelectorAnnotation, "set runOnInfra to true")
	c.enforce("%s, %s", onInfra, closedWindow())
	assert.Equal(t, v1alpha1.Pending, c.AwaitReason(placement, v1alpha1.ReasonWaitingForWindow).Compliant)
	assert.Empty(t, c.Writes(began))
	assert.Equal(t, pods, c.nodesOfPods(gitops))

	t.Log("The pods move to the infra node.")
	c.enforce(onInfra)
	c.settleOn(gitops, "infra-1")
	assert.Equal(t, kubelet.InfraLabel+"=", c.annotations(gitops)[openshift.NodeSelectorAnnotation])
	assert.Equal(t, "true", c.Run("get", "gitopsservice", "cluster", "-o", "jsonpath={.spec.runOnInfra}"))
	assert.Equal(t, []string{notifications}, c.restarts(began), "the operator has rolled the others")

	t.Log("A preferred placement stays put, and moves once a node appears.")
	c.enforce("nodePlacement: {runOnInfra: true, nodeSelector: {zone: a}, mode: Preferred, " + tolerations + "}")
	assert.Equal(t, v1alpha1.Compliant, c.AwaitReason(placement, v1alpha1.ReasonNoFittingNodes).Compliant)
	c.addNodes(reserved(kubelet.Infra("infra-2").WithLabel("zone", "a")))
	c.AwaitReason(placement, v1alpha1.ReasonPlaced)
	c.settleOn(gitops, "infra-2")
	assert.Equal(t, kubelet.InfraLabel+"=,zone=a", c.annotations(gitops)[openshift.NodeSelectorAnnotation])
	assert.Empty(t, c.Run("get", "argocd", "-n", gitops, gitops, "-o", "jsonpath={.spec.nodePlacement.nodeSelector}"))

	t.Log("A new GitOpsInstall without a placement puts back what was there.")
	c.enforce(onInfra)
	c.AwaitCompliant(version)
	c.DeleteInstall()
	c.enforce("")
	c.settleOn(gitops, "worker")
	assert.Equal(t, map[string]string{openshift.NodeSelectorAnnotation: kubelet.WorkerLabel + "="}, c.annotations(gitops))
	assert.Empty(t, c.Run("get", "gitopsservice", "cluster", "-o", "jsonpath={.spec.*}{.metadata.annotations.*}"))
	assert.Empty(t, c.Run("get", "deployment", "-n", gitops, notifications, "-o", "jsonpath={.spec.template.spec.tolerations}"))
	require.NoError(t, c.Kubelet.RemoveNodes(c.Ctx, "infra-1", "infra-2"))
	// The operator would not look at a section with nothing but zero values, and so not delete the Deployment.
	c.patchInstance(`{"notifications":{"enabled":false,"logLevel":"info"}}`)
	c.Run("wait", "--for=delete", "-n", gitops, "deployment/"+notifications, "--timeout="+agenttest.Timeout.String())
	c.settleOn(gitops, "worker")
}

func testRollsOneAtATimeAndRecovers(t *testing.T, c cluster) {
	const backend = "gitops-backend:v" + version
	c.addNodes(zoned("a-1", "a"), zoned("b-1", "b"))
	began := time.Now()

	t.Log("The move stops at a workload that does not come back, and outlives the agent.")
	c.Kubelet.Break(backend)
	c.enforce("nodePlacement: {nodeSelector: {zone: a}}")
	c.AwaitReason(placement, v1alpha1.ReasonMoving, "waiting for Deployment cluster")
	c.KillAgent()
	c.AwaitReason(placement, v1alpha1.ReasonMoveStuck, "Deployment cluster has not come back")
	assert.Equal(t, []string{"cluster"}, c.restarts(began))
	c.Kubelet.Fix(backend)
	c.settleOn(gitops, "a-1")
	assert.Equal(t, []string{
		"cluster", "gitops-plugin", gitops + "-applicationset-controller", gitops + "-dex-server", gitops + "-redis", gitops + "-repo-server",
		gitops + "-server", gitops + "-application-controller",
	}, c.restarts(began))

	t.Log("Pods that lose their nodes are freed once the selector is fixed, whatever the window says.")
	require.NoError(t, c.Kubelet.RemoveNodes(c.Ctx, "a-1"))
	c.AwaitReason(placement, v1alpha1.ReasonNoFittingNodes, "no node has the labels zone=a")
	c.AwaitReason(health, v1alpha1.ReasonWorkloadsNotReady, "Deployment "+gitops+"-server and 1 more")
	c.Eventually("the StatefulSet's pod to be Pending", func() error {
		_, err := c.Kubectl(c.Ctx, "wait", "-n", gitops, "pod/"+gitops+"-application-controller-0", "--for=condition=PodScheduled=false", "--timeout=5s")
		return err
	})
	c.enforce("nodePlacement: {nodeSelector: {zone: b}}, %s", closedWindow())
	c.settleOn(gitops, "b-1")
}

func TestPlacesAnotherInstanceWithHARedis(t *testing.T) {
	const team = "operator: {package: argocd-operator}, argoCD: {name: main, namespace: team}"
	c := cluster{suite.Begin(t)}
	c.Publish(olm.ArgoCD(version))
	c.enforce(team)
	c.AwaitCompliant(version)
	c.AwaitReason(health, v1alpha1.ReasonNoInstanceExpected)

	c.Create(`{apiVersion: v1, kind: Namespace, metadata: {name: team, annotations: {%s: ""}}}`, openshift.AlphaNodeSelectorAnnotation)
	c.Create(`{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, metadata: {name: main, namespace: team},
  spec: {ha: {enabled: true}, nodePlacement: {nodeSelector: {zone: home}}, extraConfig: {kept: "yes"}}}`)
	for _, name := range []string{"worker-1", "worker-2", "worker-3"} {
		c.addNodes(kubelet.Worker(name).WithLabel("zone", "home"))
	}
	c.AwaitReason(health, v1alpha1.ReasonWorkloadsReady)

	c.addNodes(reserved(zoned("a-1", "a")), reserved(zoned("a-2", "a")))
	c.enforce("%s, nodePlacement: {nodeSelector: {zone: a}, %s}", team, tolerations)
	c.AwaitReason(placement, v1alpha1.ReasonSelectorConflict, "zone=home")
	c.Run("patch", "argocd", "-n", "team", "main", "--type=merge", "-p", `{"spec":{"nodePlacement":null}}`)
	c.AwaitReason(placement, v1alpha1.ReasonNoFittingNodes, "needs 3 nodes", "has 2")
	spec := func() string { return c.Run("get", "argocd", "-n", "team", "main", "-o", "jsonpath={.spec}") }
	unplaced := spec()
	require.Contains(t, unplaced, `"extraConfig":{"kept":"yes"}`)
	c.addNodes(reserved(zoned("a-3", "a")))
	c.settleOn("team", "a-")
	assert.Equal(t, "zone=a", c.annotations("team")[openshift.AlphaNodeSelectorAnnotation])
	assert.Contains(t, c.annotations("team"), nodeplacement.Record)

	t.Log("Naming another namespace releases this one.")
	c.enforce("operator: {package: argocd-operator}")
	c.settleOn("team", "worker")
	assert.Equal(t, map[string]string{openshift.AlphaNodeSelectorAnnotation: ""}, c.annotations("team"))
	assert.JSONEq(t, unplaced, spec())
}
