// Package argocd_test tests node placement, the ApplicationSet policy and health against the real
// agent, scheduler and workload controllers.
package argocd_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/e2e/agenttest"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/openshift"
)

const (
	version = "1.14.0"
	gitops  = v1alpha1.DefaultArgoCD

	placement = v1alpha1.ConditionNodePlacementReady
	appSet    = v1alpha1.ConditionApplicationSetReady
	health    = v1alpha1.ConditionArgoCDReady
)

var suite agenttest.Suite

func TestMain(m *testing.M) {
	os.Exit(suite.Run(m, sandbox.ClusterOptions{Name: "argocd", OLM: true, OpenShift: true}))
}

// cluster is a test's turn on the shared cluster, which begins with three workers.
type cluster struct{ *agenttest.Case }

// TestDefaultInstance runs its scenarios on one install for each behaviour of the operator. Each
// scenario begins and ends with a healthy instance.
func TestDefaultInstance(t *testing.T) {
	for _, behaviour := range []openshift.Behaviour{openshift.Released, openshift.Newest} {
		t.Run(string(behaviour), func(t *testing.T) {
			c := install(t, behaviour)
			if behaviour == openshift.Released {
				// The behaviours differ only in what they do to the namespace.
				c.scenario("ApplicationSetPolicy", testApplicationSetPolicy)
				c.scenario("AbandonedApplicationSetController", testAbandonedApplicationSetController)
				c.scenario("AdditionalInstance", testAdditionalInstance)
				c.scenario("WaitsForRoomAndUndoesAtOnce", testWaitsForRoomAndUndoesAtOnce)
			}
			c.scenario("MovesToTaintedNodesAndBack", testMovesToTaintedNodesAndBack)
			c.scenario("RollsOneAtATimeAndRecovers", testRollsOneAtATimeAndRecovers)
		})
	}
}

// scenario runs a subtest. If it fails, so that the cluster may be in any state, no other follows.
func (c cluster) scenario(name string, test func(*testing.T, cluster)) {
	passed := c.T.Run(name, func(t *testing.T) {
		turn := *c.Case
		turn.T = t
		test(t, cluster{&turn})
	})
	if !passed {
		c.T.FailNow()
	}
}

// install returns the cluster once the default instance is healthy.
func install(t *testing.T, behaviour openshift.Behaviour) cluster {
	c := cluster{suite.Begin(t)}
	c.OpenShift.SetBehaviour(behaviour)
	c.Publish(olm.GitOps(olm.Chain("latest", version)))
	c.enforce("")
	c.AwaitCompliant(version)
	return c
}

// enforce replaces the spec with these fields, and remediationAction: enforce.
func (c cluster) enforce(fields string, args ...any) {
	c.T.Helper()
	c.Set("{remediationAction: enforce, "+fields+"}", args...)
}

// patchInstance merges JSON into the spec of the default instance.
func (c cluster) patchInstance(spec string) {
	c.T.Helper()
	c.Run("patch", "argocd", "-n", gitops, gitops, "--type=merge", "-p", `{"spec":`+spec+`}`)
}

func (c cluster) addNodes(nodes ...kubelet.Node) {
	c.T.Helper()
	require.NoError(c.T, c.Kubelet.AddNodes(c.Ctx, nodes...))
}

func (c cluster) annotations(namespace string) map[string]string {
	c.T.Helper()
	var obj corev1.Namespace
	require.NoError(c.T, c.Client.Get(c.Ctx, client.ObjectKey{Name: namespace}, &obj))
	return obj.Annotations
}

// nodesOfPods returns the node of each pod of a namespace, by the pod's name and UID.
func (c cluster) nodesOfPods(namespace string) map[string]string {
	c.T.Helper()
	var pods corev1.PodList
	require.NoError(c.T, c.Client.List(c.Ctx, &pods, client.InNamespace(namespace)))
	require.NotEmpty(c.T, pods.Items)
	nodes := map[string]string{}
	for _, pod := range pods.Items {
		nodes[fmt.Sprintf("%s (%s)", pod.Name, pod.UID)] = pod.Spec.NodeName
	}
	return nodes
}

// settleOn checks that the cluster comes to rest, Compliant, with a namespace's pods on the nodes
// whose names have a prefix.
func (c cluster) settleOn(namespace, prefix string) {
	c.T.Helper()
	c.AwaitCompliant(version)
	c.Settle()
	c.AwaitCompliant(version)
	for pod, node := range c.nodesOfPods(namespace) {
		assert.True(c.T, strings.HasPrefix(node, prefix), "pod %s runs on %q, and not on %s*", pod, node, prefix)
	}
}

// restarts returns the workloads that the agent has patched since a time, in order.
func (c cluster) restarts(since time.Time) []string {
	c.T.Helper()
	var names []string
	for _, r := range c.Requests(since) {
		if r.Group == "apps" && r.IsWrite() && r.Code < 300 {
			names = append(names, r.Name)
		}
	}
	return names
}

// closedWindow returns a maintenanceWindows field whose window is half a day away.
func closedWindow() string {
	return fmt.Sprintf(`maintenanceWindows: [{schedule: "0 %d * * *", duration: 1h}]`, (time.Now().UTC().Hour()+12)%24)
}
