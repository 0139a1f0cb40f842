package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
)

func proposedPolicy(key client.ObjectKey, spec string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: GitOpsPolicy\nmetadata: {namespace: %s, name: %s}\nspec: %s\n",
		v1alpha1.GroupVersion, key.Namespace, key.Name, spec)
}

func TestPlanShowsChangesAndWritesNothing(t *testing.T) {
	hub, start := begin(t).Hub, time.Now()
	kubeconfig, err := hub.UserKubeconfig("planner", "system:masters")
	require.NoError(t, err)
	input := proposedPolicy(devPolicy, `{remediationAction: enforce, nodePlacement: {runOnInfra: true}, rollout: {paused: true}}`) +
		proposedPolicy(prodPolicy, `{remediationAction: enforce, operator: {channel: '{{hub fromConfigMap "" "channels" .ManagedClusterName hub}}'}}`) +
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: channels, namespace: prod-apps}, data: {prod-1: latest}}\n"

	out := runWithInput(t, input, "plan", "-f", "-", "--kubeconfig", kubeconfig).exits(t, exit.OK).stdout
	t.Log(out)
	assert.Contains(t, out, "+ spec.nodePlacement.runOnInfra: true")
	assert.Contains(t, out, "held, 1 cluster: dev-1\n    the rollout is paused")
	assert.Contains(t, out, "would restart Argo CD, for nodePlacement\n    1 cluster: dev-1")
	assert.Contains(t, out, `~ spec.operator.channel: "gitops-1.21" -> "latest"`)
	assert.Contains(t, out, "at once, 1 cluster: prod-1")
	assert.Contains(t, out, "would install the operator")
	runWithInput(t, input, "plan", "-f", "-", "--kubeconfig", kubeconfig, "--fail-on-change").exits(t, exit.BadAnswer)

	events, err := hub.AuditEvents("planner", start)
	require.NoError(t, err)
	require.NotEmpty(t, events)
	for _, event := range events {
		assert.False(t, event.IsWrite(), event.String())
	}
}

func TestPlanListsWhatAnInformingAgentWouldDo(t *testing.T) {
	live := &v1alpha1.GitOpsPolicy{}
	require.NoError(t, begin(t).Hub.Client.Get(t.Context(), prodPolicy, live))
	live.Spec.RemediationAction = "enforce"
	spec, err := json.Marshal(&live.Spec)
	require.NoError(t, err)
	out := runWithInput(t, proposedPolicy(prodPolicy, string(spec)), "plan", "-f", "-").exits(t, exit.OK).stdout
	assert.Regexp(t, `Reported by the agents under inform\n(?s:.*)  would create Subscription .*\n    1 cluster: prod-1`, out)
}

func TestPlanOfTheLivePolicyIsEmpty(t *testing.T) {
	live, err := begin(t).Hub.Kubectl(t.Context(), "get", "gitopspolicies", "-A", "-o", "yaml")
	require.NoError(t, err)
	var report plan.Report
	out := runWithInput(t, live, "plan", "-f", "-", "-o", "yaml", "--fail-on-change").exits(t, exit.OK).stdout
	require.NoError(t, yaml.UnmarshalStrict([]byte(out), &report))
	assert.Contains(t, report.Policies, plan.Policy{PolicyReference: v1alpha1.PolicyReference(devPolicy), Action: plan.Unchanged, Clusters: 1})
	assert.Empty(t, report.Notes, "the manager's Deployment is found")
}

func TestPlanReportsTemplateErrors(t *testing.T) {
	begin(t)
	input := proposedPolicy(prodPolicy, `{clusterInfo: {data: {region: '{{hub index .ManagedClusterLabels "nowhere" hub}}'}}}`)
	var report plan.Report
	require.NoError(t, json.Unmarshal([]byte(runWithInput(t, input, "plan", "-f", "-", "-o", "json").exits(t, exit.BadAnswer).stdout), &report))
	require.Len(t, report.Policies, 1)
	require.Len(t, report.Policies[0].Errors, 1)
	assert.Equal(t, v1alpha1.ReasonTemplateFailed, report.Policies[0].Errors[0].Reason)
	assert.Equal(t, []string{prodCluster}, report.Policies[0].Errors[0].Clusters)
}

func TestPlanRefusesWhatTheHubRefuses(t *testing.T) {
	hub := begin(t).Hub
	for spec, cause := range map[string]string{
		`{operator: {chanel: latest}}`:              "chanel",
		`{operator: {installPlanApproval: Manual}}`: "upgradeApproval",
		`{remediationAction: enforced}`:             "remediationAction",
		`{rollout: {maxConcurrency: 0}}`:            "maxConcurrency",
		`{rollout: {promoteFrom: {name: dev}}}`:     "soakTime",
	} {
		input := proposedPolicy(client.ObjectKey{Namespace: prodPolicy.Namespace, Name: "refused"}, spec)
		assert.Contains(t, runWithInput(t, input, "plan", "-f", "-").exits(t, exit.Failed).stderr, cause)
		file := filepath.Join(t.TempDir(), "policy.yaml")
		require.NoError(t, os.WriteFile(file, []byte(input), 0o600))
		_, err := hub.Kubectl(t.Context(), "create", "--dry-run=server", "-f", file)
		assert.ErrorContains(t, err, cause)
	}
	run(t, "plan").exits(t, exit.Usage)
}

func TestPlanOfANewPolicyGetsItsPlacementsClusters(t *testing.T) {
	begin(t)
	next := client.ObjectKey{Namespace: prodPolicy.Namespace, Name: "next"}
	attachToProd(t, next.Name)
	t.Cleanup(func() {
		attachToProd(t, prodPolicy.Name)
		awaitTarget(t, prodCluster, fleet.Follows(prodPolicy), fleet.Is(v1alpha1.NonCompliant))
	})
	out := runWithInput(t, proposedPolicy(next, `{severity: low}`), "plan", "-f", "-").exits(t, exit.OK).stdout
	assert.Contains(t, out, "GitOpsPolicy prod-apps/next: create, 1 cluster")
	assert.Contains(t, out, "at once, 1 cluster: prod-1")
}

// attachToProd names a policy in the last Placement of the ClusterManagementAddOn, which is prod's.
func attachToProd(t *testing.T, policy string) {
	t.Helper()
	patchAddOn(t, fmt.Sprintf(`[{"op":"test","path":"%[1]s/namespace","value":%[2]q},{"op":"replace","path":"%[1]s/configs/0/name","value":%[3]q}]`,
		"/spec/installStrategy/placements/2", prodPolicy.Namespace, policy))
}

func patchAddOn(t *testing.T, patch string) {
	t.Helper()
	addOn := &addonv1beta1.ClusterManagementAddOn{}
	addOn.Name = v1alpha1.AddOnName
	require.NoError(t, shared.Hub.Client.Patch(testContext(t), addOn, client.RawPatch(types.JSONPatchType, []byte(patch))))
}
