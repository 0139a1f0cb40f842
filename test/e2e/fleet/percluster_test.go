package fleet_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
)

var teamPolicy = client.ObjectKey{Namespace: "team", Name: "team"}

// TestPerCluster enables the add-on with one ManagedClusterAddOn for each cluster.
func TestPerCluster(t *testing.T) {
	tell(t,
		step{"the chart alone changes no cluster", chartAlone},
		step{"the examples apply as they are", func(t *testing.T) { kubectl(t, "apply", "--filename", example(t, "per-cluster")) }},
		step{"a bare add-on follows the default policy and installs", bareAddOn},
		step{"an add-on names its own policy", ownPolicy},
		step{"a hand edit of a target is repaired", editedTarget},
		step{"a cluster with no OLM says so", noOLM},
		step{"the policy sums up its clusters", policySummary},
		step{"an AddOnDeploymentConfig shapes the agent", deploymentConfig},
		step{"an edited AddOnDeploymentConfig sets a proxy and resources, and moves the agent", editedDeploymentConfig},
		step{"a cluster with no API URL says so", noAPIServerURL},
		step{"a policy from an unbound namespace is held until it is bound", unboundNamespace},
		step{"deleting the policy freezes the cluster", deletedPolicy},
		step{"deleting the add-on leaves the operator running", deletedAddOn},
	)
}

func chartAlone(t *testing.T) {
	// The example of an AddOnDeploymentConfig mirrors this repository. No image is ever pulled.
	require.NoError(t, f.InstallChart(t.Context(), "--set=image.repository=registry.example.com/platform/addon", "--set=image.tag=test"))
	awaitPolicy(t, defaultPolicy, policyHas(condition{kind: v1alpha1.ConditionReady, status: metav1.ConditionTrue, reason: v1alpha1.ReasonNoClusters}))
	assert.Empty(t, kubectl(t, "get", "managedclusteraddons,gitopstargets,manifestworks", "--all-namespaces", "--output=name"))
}

func bareAddOn(t *testing.T) {
	// The operator rolls Dex once more just after the install, and the cluster is Pending meanwhile.
	awaitCompliant(t, cluster1, defaultPolicy, fleet.LatestVersion)
	require.NoError(t, cluster1.AwaitQuiet(t.Context(), 5*time.Second, fleet.Timeout))
	target := awaitCompliant(t, cluster1, defaultPolicy, fleet.LatestVersion)
	for _, kind := range []string{
		v1alpha1.ConditionReady, v1alpha1.ConditionDelivered, v1alpha1.ConditionAgentAvailable,
		v1alpha1.ConditionOperatorReady, v1alpha1.ConditionClusterInfoReady,
	} {
		assert.NoError(t, condition{kind: kind, status: metav1.ConditionTrue}.in(target.Status.Conditions))
	}
	awaitAddOn(t, cluster1,
		addOnHas(condition{kind: available, status: metav1.ConditionTrue}),
		addOnHas(condition{kind: v1alpha1.ConditionCompliant, status: metav1.ConditionTrue}),
		addOnHas(condition{kind: "Progressing", status: metav1.ConditionFalse, reason: "Completed"}))
	assert.Equal(t, *target.Spec.Install, install(t, cluster1))
	assert.Equal(t, map[string]string{"clusterName": "cluster1", "apiServerURL": cluster1.APIServerURL(), "environment": "default"},
		awaitInfo(t, cluster1, "clusterName", "cluster1"))
	assert.Equal(t, "registry.example.com/platform/addon:test", awaitAgent(t, cluster1, ocm.AddOnNamespace).Containers[0].Image)
	assert.Regexp(t, `(?m)^cluster1 +gitops-policy +default +enforce +Compliant +`+fleet.LatestVersion, kubectl(t, "get", "gitopstargets", "-A"))
}

func ownPolicy(t *testing.T) {
	awaitCompliant(t, cluster2, pinnedPolicy, fleet.PinnedVersion)
	require.NoError(t, cluster2.AwaitArgoCDOn(t.Context(), v1alpha1.InfraNodeLabel))
	awaitTarget(t, cluster2, targetHas(condition{kind: v1alpha1.ConditionNodePlacementReady, status: metav1.ConditionTrue}))
	awaitPolicy(t, pinnedPolicy, sumsUp(v1alpha1.Compliant, v1alpha1.ClusterCounts{Total: 1, Compliant: 1}))
	kubectl(t, "wait", "gitopspolicy", pinnedPolicy.Name, "--namespace", pinnedPolicy.Namespace, "--for=condition=Ready", "--timeout=1m")
}

func noOLM(t *testing.T) {
	awaitTarget(t, cluster3, fleet.Follows(defaultPolicy), fleet.Is(v1alpha1.NonCompliant),
		targetHas(condition{v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonOLMNotFound, "OLM"}))
	// The agent works, so the add-on is available.
	awaitAddOn(t, cluster3,
		addOnHas(condition{kind: available, status: metav1.ConditionTrue}),
		addOnHas(condition{v1alpha1.ConditionCompliant, metav1.ConditionFalse, v1alpha1.ReasonOLMNotFound, "OLM"}))
}

func policySummary(t *testing.T) {
	policy := awaitPolicy(t, defaultPolicy,
		sumsUp(v1alpha1.NonCompliant, v1alpha1.ClusterCounts{Total: 2, Compliant: 1, NonCompliant: 1}),
		policyHas(condition{v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonClustersNonCompliant, "cluster3"}))
	assert.Equal(t, []v1alpha1.VersionCount{{Version: fleet.LatestVersion, Clusters: 1}}, policy.Status.Versions)
	require.Len(t, policy.Status.NeedsAttention, 1)
	assert.Equal(t, "cluster3", policy.Status.NeedsAttention[0].Name)
	assert.Equal(t, v1alpha1.ReasonOLMNotFound, policy.Status.NeedsAttention[0].Reason)
}

func deploymentConfig(t *testing.T) {
	pod := awaitAgent(t, cluster3, "gitops-policy-agent")
	assert.Equal(t, map[string]string{v1alpha1.InfraNodeLabel: ""}, pod.NodeSelector)
	assert.Equal(t, []corev1.Toleration{{Key: v1alpha1.InfraNodeLabel, Operator: corev1.TolerationOpExists}}, pod.Tolerations)
	assert.Equal(t, "mirror.example.com/platform/addon:test", pod.Containers[0].Image)
}

func editedDeploymentConfig(t *testing.T) {
	const namespace = "moved-agent"
	proxy := httptest.NewServer(http.NotFoundHandler())
	defer proxy.Close()
	patchSpec(t, "addondeploymentconfig", fleet.AddOnKey(cluster3.Name), fmt.Sprintf(
		`{"agentInstallNamespace":%q,"proxyConfig":{"httpProxy":%[2]q,"httpsProxy":%[2]q,"noProxy":".internal"},
		"resourceRequirements":[{"containerID":"deployments:*:*","resources":{"requests":{"cpu":"20m","memory":"96Mi"}}}]}`, namespace, proxy.URL))

	container := awaitAgent(t, cluster3, namespace).Containers[0]
	assert.Equal(t, "20m", container.Resources.Requests.Cpu().String())
	assert.Equal(t, "96Mi", container.Resources.Requests.Memory().String())
	env := container.Env
	assert.Contains(t, env, corev1.EnvVar{Name: "HTTP_PROXY", Value: proxy.URL})
	assert.Contains(t, env, corev1.EnvVar{Name: "HTTPS_PROXY", Value: proxy.URL})
	assert.True(t, slices.ContainsFunc(env, func(v corev1.EnvVar) bool {
		return v.Name == "NO_PROXY" && strings.Contains(v.Value, ".internal")
	}), "NO_PROXY in %v", env)
	old := client.ObjectKey{Namespace: "gitops-policy-agent", Name: agentName}
	require.NoError(t, fleet.AwaitGone[appsv1.Deployment](t.Context(), cluster3.Client, old))

	// Only an agent that works in its new namespace can answer a new revision.
	setNote(t, defaultPolicy, "moved")
	awaitTarget(t, cluster3, fleet.Is(v1alpha1.NonCompliant), func(target *v1alpha1.GitOpsTarget) error {
		return fleet.Expect("the note", target.Spec.Install.ClusterInfo.Data["note"], "moved")
	})
}

func noAPIServerURL(t *testing.T) {
	setAPIServerURL(t, cluster1, "")
	// The policy is still met, so it is the message that says so.
	const words = "has no API server URL"
	awaitTarget(t, cluster1, fleet.Is(v1alpha1.Compliant),
		targetHas(condition{v1alpha1.ConditionClusterInfoReady, metav1.ConditionTrue, v1alpha1.ReasonAPIServerURLMissing, words}))
	awaitAddOn(t, cluster1, addOnHas(condition{kind: v1alpha1.ConditionCompliant, status: metav1.ConditionTrue, words: words}))
	awaitInfo(t, cluster1, "apiServerURL", "")

	setAPIServerURL(t, cluster1, cluster1.APIServerURL())
	awaitCompliant(t, cluster1, defaultPolicy, fleet.LatestVersion)
	awaitInfo(t, cluster1, "apiServerURL", cluster1.APIServerURL())
}

func unboundNamespace(t *testing.T) {
	before := install(t, cluster1)
	require.NoError(t, f.Hub.Apply(t.Context(), `
apiVersion: v1
kind: Namespace
metadata: {name: team}
---
apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata: {namespace: team, name: team}
spec:
  remediationAction: enforce
  clusterInfo: {environment: team}
`))
	patchSpec(t, "managedclusteraddon", fleet.AddOnKey(cluster1.Name),
		`{"configs":[{"group":"gitops.open-cluster-management.io","resource":"gitopspolicies","namespace":"team","name":"team"}]}`)
	awaitTarget(t, cluster1, fleet.Follows(teamPolicy), fleet.Is(v1alpha1.Pending),
		targetHas(condition{v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonClusterSetNotBound, "ManagedClusterSetBinding"}))
	awaitPolicy(t, teamPolicy, policyHas(condition{kind: v1alpha1.ConditionStalled, status: metav1.ConditionTrue, words: "cluster1"}))
	awaitQuietHub(t)
	requireOnlyStopped(t, cluster1, before)

	require.NoError(t, f.Hub.Apply(t.Context(), `
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {namespace: team, name: default}
spec: {clusterSet: default}
`))
	awaitCompliant(t, cluster1, teamPolicy, fleet.LatestVersion)
	awaitInfo(t, cluster1, "environment", "team")
}

func deletedPolicy(t *testing.T) {
	given, objects := install(t, cluster1), gitOpsObjects(t, cluster1)
	kubectl(t, "delete", "gitopspolicy", teamPolicy.Name, "--namespace", teamPolicy.Namespace)
	awaitTarget(t, cluster1, fleet.Follows(teamPolicy), fleet.Is(v1alpha1.Pending),
		targetHas(condition{v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonPolicyNotFound, "team/team"}))
	awaitAddOn(t, cluster1, addOnHas(condition{kind: v1alpha1.ConditionCompliant, status: metav1.ConditionFalse, reason: v1alpha1.ReasonPolicyNotFound}))
	assert.Equal(t, objects, gitOpsObjects(t, cluster1))
	awaitQuietHub(t)
	requireOnlyStopped(t, cluster1, given)
}

// requireOnlyStopped waits until a cluster has lost its permit, and requires that it has kept its spec.
func requireOnlyStopped(t *testing.T, c *fleet.Cluster, spec v1alpha1.GitOpsInstallSpec) {
	t.Helper()
	stopped, err := fleet.Await(t.Context(), c.Client, client.ObjectKey{Name: v1alpha1.InstallName}, func(install *v1alpha1.GitOpsInstall) error {
		return fleet.Expect("a permit", install.Spec.Permit != nil, true)
	})
	require.NoError(t, err)
	spec.Permit = &v1alpha1.Permit{}
	require.Equal(t, spec, stopped.Spec)
}

// editedTarget also shows that an item keeps its digest on its way through both API servers.
func editedTarget(t *testing.T) {
	patchSpec(t, "gitopspolicy", pinnedPolicy, `{"objects": {"items": [{"kind": "ConfigMap", "apiVersion": "v1", "binaryData": {}, "immutable": null,
		"metadata": {"namespace": "default", "name": "awkward", "creationTimestamp": null, "labels": {}}, "data": {"z": "<a> & \u2028é", "a": ""}}]}}`)
	want := awaitTarget(t, cluster2, fleet.Is(v1alpha1.Compliant), targetHas(condition{kind: v1alpha1.ConditionObjectsReady, status: metav1.ConditionTrue}))
	assert.Equal(t, "cluster-activation", want.Labels["cluster.open-cluster-management.io/backup"])
	awaitQuietHub(t)
	key := client.ObjectKey{Name: v1alpha1.InstallName}
	before, err := fleet.Await[v1alpha1.GitOpsInstall](t.Context(), cluster2.Client, key)
	require.NoError(t, err)

	kubectl(t, "patch", "gitopstarget", want.Name, "--namespace", want.Namespace, "--type=merge", `--patch={"spec":{"install":{"operator":{"channel":"latest"}}}}`)
	awaitTarget(t, cluster2, fleet.Is(v1alpha1.Compliant), func(target *v1alpha1.GitOpsTarget) error {
		return fleet.Expect("the channel", target.Spec.Install.Operator.Channel, want.Spec.Install.Operator.Channel)
	})
	awaitQuietHub(t)
	after, err := fleet.Await[v1alpha1.GitOpsInstall](t.Context(), cluster2.Client, key)
	require.NoError(t, err)
	assert.Equal(t, before.Generation, after.Generation, "the edit must not reach the cluster")
}

func deletedAddOn(t *testing.T) {
	objects := gitOpsObjects(t, cluster2)
	kubectl(t, "delete", "managedclusteraddon", v1alpha1.AddOnName, "--namespace", cluster2.Name, "--timeout=1m")
	awaitNoAgent(t, cluster2)
	awaitTarget(t, cluster2, fleet.Is(v1alpha1.ComplianceUnknown),
		targetHas(condition{kind: v1alpha1.ConditionOrphaned, status: metav1.ConditionTrue, reason: v1alpha1.ReasonAddOnRemoved}))
	awaitPolicy(t, pinnedPolicy, sumsUp("", v1alpha1.ClusterCounts{}))
	assert.Equal(t, objects, gitOpsObjects(t, cluster2))

	kubectl(t, "apply", "--filename", example(t, "per-cluster/own-policy.yaml"))
	awaitCompliant(t, cluster2, pinnedPolicy, fleet.PinnedVersion)
	assert.Equal(t, objects, gitOpsObjects(t, cluster2), "a new add-on must take the operator as it is")
}
