package fleet_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
)

var (
	devPolicy     = client.ObjectKey{Namespace: "dev-apps", Name: "dev"}
	stagingPolicy = client.ObjectKey{Namespace: "staging-apps", Name: "staging"}
	prodPolicy    = client.ObjectKey{Namespace: "prod-apps", Name: "prod"}
)

// TestClusterSets enables the add-on through Placements. Cluster1 is in dev, and cluster2 starts in prod.
func TestClusterSets(t *testing.T) {
	tell(t,
		step{"dev installs and prod only reports", environments},
		step{"OCM deletes a hand-made add-on", handMadeAddOn},
		step{"the hub opts in and manages itself", optIn},
		step{"an edit does not wait for OCM's rollout strategy", editPastOCM},
		step{"a helm upgrade does not move a policy that was switched to enforce by hand", guardedChannel},
		step{"dev takes a new release and prod holds it", newRelease},
		step{"staging is one more list entry", staging},
		step{"a selected cluster's add-on names its own policy", ownPolicyInPlacement},
		step{"an offline cluster is Unknown", offline},
		step{"a cluster that has not applied its work is Unknown", undelivered},
		step{"a stale report is Unknown", stale},
		step{"a dead agent is Unknown", deadAgent},
		step{"everything goes quiet", quiet},
		step{"a restarted manager writes nothing", requireSilentRestart},
		step{"deleting a Placement leaves the operator running", deletedPlacement},
		step{"the chart is uninstalled and installed again on the sets that it left", existingSets},
	)
}

func environments(t *testing.T) {
	ctx := t.Context()
	require.NoError(t, f.MoveToSet(ctx, cluster1.Name, "dev"))
	require.NoError(t, f.MoveToSet(ctx, cluster2.Name, "prod"))
	require.NoError(t, f.InstallChart(ctx, "--set=installStrategy=Placements"))

	dev := awaitCompliant(t, cluster1, devPolicy, fleet.LatestVersion)
	assert.EqualValues(t, "high", dev.Spec.Install.Severity)
	awaitInfo(t, cluster1, "environment", "dev")
	namespace := &corev1.Namespace{}
	require.NoError(t, cluster1.Client.Get(ctx, client.ObjectKey{Name: v1alpha1.DefaultOperatorNamespace}, namespace))
	assert.Subset(t, namespace.Labels, map[string]string{"environment": "dev", "managed-cluster-name": "cluster1"})
	awaitPolicy(t, devPolicy, sumsUp(v1alpha1.Compliant, v1alpha1.ClusterCounts{Total: 1, Compliant: 1}))

	prod := awaitTarget(t, cluster2, fleet.Follows(prodPolicy), fleet.Is(v1alpha1.NonCompliant), fleet.Installed(""),
		targetHas(condition{kind: v1alpha1.ConditionReady, status: metav1.ConditionFalse, reason: v1alpha1.ReasonNotEnforced}))
	assert.EqualValues(t, "critical", prod.Spec.Install.Severity)
	awaitAddOn(t, cluster2,
		addOnHas(condition{kind: available, status: metav1.ConditionTrue}),
		addOnHas(condition{kind: v1alpha1.ConditionCompliant, status: metav1.ConditionFalse}))
	awaitPolicy(t, prodPolicy, sumsUp(v1alpha1.NonCompliant, v1alpha1.ClusterCounts{Total: 1, NonCompliant: 1}))
	requireNoOperator(t, cluster2)

	awaitNoAddOn(t, cluster3)
	awaitNoAddOn(t, localCluster)
}

func handMadeAddOn(t *testing.T) {
	addOn := &addonv1beta1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{Namespace: cluster3.Name, Name: v1alpha1.AddOnName}}
	require.NoError(t, f.Hub.Client.Create(t.Context(), addOn))
	awaitNoAddOn(t, cluster3)
	awaitNoAgent(t, cluster3)
}

func optIn(t *testing.T) {
	require.NoError(t, f.Label(t.Context(), cluster2.Name, optInLabel+"=true"))
	require.NoError(t, f.Label(t.Context(), localCluster.Name, optInLabel+"=true"))
	awaitCompliant(t, localCluster, defaultPolicy, fleet.LatestVersion)
	awaitInfo(t, localCluster, "clusterName", "local-cluster")
	awaitPolicy(t, defaultPolicy, sumsUp(v1alpha1.Compliant, v1alpha1.ClusterCounts{Total: 1, Compliant: 1}))

	// The label must not hand a cluster of an informing environment to the enforcing default.
	awaitTarget(t, cluster2, fleet.Follows(prodPolicy))
	requireNoOperator(t, cluster2)
	require.NoError(t, f.Label(t.Context(), cluster2.Name, optInLabel+"-"))
}

func editPastOCM(t *testing.T) {
	require.NoError(t, cluster2.Managed.Hold(t.Context()))
	patchSpec(t, "gitopspolicy", prodPolicy, `{"remediationAction":"enforce"}`)
	awaitCompliant(t, cluster2, prodPolicy, fleet.PinnedVersion)
	require.NoError(t, cluster2.Managed.Release(t.Context()))
	awaitPolicy(t, prodPolicy, sumsUp(v1alpha1.Compliant, v1alpha1.ClusterCounts{Total: 1, Compliant: 1}))
}

// guardedChannel stands for a release of the chart whose prod has a newer channel. It applies as
// Helm 3 does, which keeps the edit that the step before has made.
func guardedChannel(t *testing.T) {
	before := awaitPolicy(t, prodPolicy)
	err := f.InstallChart(t.Context(), "--server-side=false", "--set=installStrategy=Placements",
		`--set-json=environments=[{"name":"prod","policy":{"remediationAction":"inform","operator":{"channel":"latest"}}}]`)
	require.ErrorContains(t, err, `GitOpsPolicy prod-apps/prod was switched to enforce by kubectl-patch`)
	assert.Equal(t, before.Spec, awaitPolicy(t, prodPolicy).Spec)
}

func newRelease(t *testing.T) {
	require.NoError(t, cluster1.Publish(t.Context(), fleet.NextCatalog()))
	require.NoError(t, cluster2.Publish(t.Context(), fleet.NextCatalog()))
	awaitCompliant(t, cluster1, devPolicy, fleet.NextLatestVersion)
	awaitTarget(t, cluster2, fleet.Is(v1alpha1.Compliant), fleet.Installed(fleet.PinnedVersion), fleet.Offered(fleet.NextPinnedVersion),
		targetHas(condition{v1alpha1.ConditionOperatorUpToDate, metav1.ConditionFalse, v1alpha1.ReasonUpgradeHeld, fleet.NextPinnedVersion}))
}

// upgradeToThreeSets takes back the fields that earlier steps have edited by hand.
func upgradeToThreeSets(t *testing.T) {
	t.Helper()
	require.NoError(t, f.InstallChart(t.Context(), "--values", example(t, "cluster-sets/values.yaml"), "--force-conflicts"))
}

func staging(t *testing.T) {
	upgradeToThreeSets(t)
	require.NoError(t, f.MoveToSet(t.Context(), cluster2.Name, "staging"))
	awaitCompliant(t, cluster2, stagingPolicy, fleet.NextPinnedVersion)
	awaitInfo(t, cluster2, "environment", "staging")
	awaitPolicy(t, stagingPolicy, sumsUp(v1alpha1.Compliant, v1alpha1.ClusterCounts{Total: 1, Compliant: 1}))
	awaitPolicy(t, prodPolicy, sumsUp("", v1alpha1.ClusterCounts{}))
	awaitCompliant(t, cluster1, devPolicy, fleet.NextLatestVersion)
}

func ownPolicyInPlacement(t *testing.T) {
	kubectl(t, "apply", "--filename", example(t, "per-cluster/own-policy.yaml"))
	awaitCompliant(t, cluster2, pinnedPolicy, fleet.NextPinnedVersion)
	require.NoError(t, cluster2.AwaitArgoCDOn(t.Context(), v1alpha1.InfraNodeLabel))

	patchSpec(t, "managedclusteraddon", fleet.AddOnKey(cluster2.Name), `{"configs":null}`)
	awaitCompliant(t, cluster2, stagingPolicy, fleet.NextPinnedVersion)
}

func deletedPlacement(t *testing.T) {
	objects := gitOpsObjects(t, cluster1)
	kubectl(t, "delete", "placement", "gitops-policy-dev", "--namespace", devPolicy.Namespace)
	awaitNoAddOn(t, cluster1)
	awaitNoAgent(t, cluster1)
	awaitTarget(t, cluster1, fleet.Is(v1alpha1.ComplianceUnknown), targetHas(condition{kind: v1alpha1.ConditionOrphaned, status: metav1.ConditionTrue}))
	assert.Equal(t, objects, gitOpsObjects(t, cluster1))

	// While one of its Placements is missing, OCM changes no add-on. An edit of a policy does not depend on that.
	setNote(t, stagingPolicy, "without a Placement")
	awaitInfo(t, cluster2, "note", "without a Placement")
	awaitPolicy(t, stagingPolicy, sumsUp(v1alpha1.Compliant, v1alpha1.ClusterCounts{Total: 1, Compliant: 1}))

	upgradeToThreeSets(t)
	awaitAgent(t, cluster1, ocm.AddOnNamespace)
}

func existingSets(t *testing.T) {
	objects := gitOpsObjects(t, cluster1)
	requireNoForbidden(t)
	uninstall(t)
	assert.Equal(t, objects, gitOpsObjects(t, cluster1))

	// The namespaces and the sets have survived, or none of this would work.
	for _, policy := range []client.ObjectKey{devPolicy, prodPolicy} {
		require.NoError(t, f.Hub.Apply(t.Context(), fmt.Sprintf(`
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {namespace: %s, name: %[2]s}
spec: {clusterSet: %[2]s}
`, policy.Namespace, policy.Name)))
	}
	require.NoError(t, f.MoveToSet(t.Context(), cluster2.Name, "prod"))
	require.NoError(t, f.InstallChart(t.Context(), "--values", example(t, "cluster-sets/existing-sets-values.yaml"),
		"--set=agent.deploymentConfig.agentInstallNamespace=fleet-agents"))
	awaitAgent(t, cluster1, "fleet-agents")
	awaitAgent(t, cluster2, "fleet-agents")
	awaitCompliant(t, cluster1, devPolicy, fleet.NextLatestVersion)
	awaitTarget(t, cluster2, fleet.Follows(prodPolicy), fleet.Installed(fleet.NextPinnedVersion))
	assert.Equal(t, objects, gitOpsObjects(t, cluster1))
}
