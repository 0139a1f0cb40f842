// Package rollout_test follows releases through a fleet, on real OLM.
package rollout_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
)

const (
	soakTime = 15 * time.Second
	values   = `
installStrategy: Placements
environments:
- name: dev
  policy:
    remediationAction: enforce
    operator: {channel: latest, upgradeApproval: Automatic}
    rollout: {canaries: {matchLabels: {canary: "true"}}, minSuccessTime: 8s}
- name: prod
  policy:
    remediationAction: enforce
    operator: {channel: latest, upgradeApproval: Automatic}
    rollout: {minSuccessTime: 1s, promoteFrom: {namespace: dev-apps, name: dev, soakTime: 15s}}
`
)

var dev, prod = client.ObjectKey{Namespace: "dev-apps", Name: "dev"}, client.ObjectKey{Namespace: "prod-apps", Name: "prod"}

func TestABrokenReleaseStopsAtTheCanaryAndItsFixReachesProd(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	f, err := fleet.Start(ctx, fleet.Options{Dir: dir, Clusters: []fleet.ClusterSpec{
		{Name: "canary", Set: "dev", Labels: map[string]string{"canary": "true"}},
		{Name: "dev", Set: "dev"},
		{Name: "prod", Set: "prod"},
	}})
	require.NoError(t, err)
	defer f.Stop()
	defer func() {
		if t.Failed() {
			t.Log(f.Hub.Dump(ctx, "gitopspolicies", "gitopstargets"))
		}
	}()
	target := func(cluster string, checks ...fleet.Check[v1alpha1.GitOpsTarget]) *v1alpha1.GitOpsTarget {
		t.Helper()
		found, err := f.AwaitTarget(ctx, cluster, checks...)
		require.NoError(t, err)
		return found
	}
	policy := func(key client.ObjectKey, checks ...fleet.Check[v1alpha1.GitOpsPolicy]) *v1alpha1.GitOpsPolicy {
		t.Helper()
		found, err := f.AwaitPolicy(ctx, key, checks...)
		require.NoError(t, err)
		return found
	}
	setDeadline := func(deadline string) {
		_, err := f.Hub.Kubectl(ctx, "patch", "gitopspolicy", dev.Name, "-n", dev.Namespace, "--type=merge", "-p", `{"spec":{"rollout":{"progressDeadline":"`+deadline+`"}}}`)
		require.NoError(t, err)
	}
	approved := func(cluster string) string {
		out, err := f.Cluster(cluster).Kubectl(ctx, "get", "installplans", "-A", "-o=jsonpath={.items[?(@.spec.approved==true)].spec.clusterServiceVersionNames}")
		require.NoError(t, err)
		return out
	}
	compliant := fleet.Is(v1alpha1.Compliant)

	t.Log("prod is Pending until dev has soaked")
	require.NoError(t, f.Publish(ctx, fleet.NextCatalog()))
	file := filepath.Join(dir, "values.yaml")
	require.NoError(t, os.WriteFile(file, []byte(values), 0o600))
	require.NoError(t, f.InstallChart(ctx, "--values", file))
	policy(prod, fleet.PromotionIs(v1alpha1.ReasonSoaking))
	target("prod", fleet.Is(v1alpha1.Pending), fleet.Installed(""))
	target("prod", compliant, fleet.Installed(fleet.NextLatestVersion))
	policy(prod, fleet.RolloutIs(v1alpha1.RolloutComplete))
	policy(dev, fleet.RolloutIs(v1alpha1.RolloutComplete))
	before := map[string]string{"dev": target("dev").Spec.Install.Revision, "prod": target("prod").Spec.Install.Revision}

	t.Log("the broken release stops at the canary, although the manager is killed on the way")
	require.NoError(t, f.PublishBroken(ctx))
	target("canary", fleet.Installed(fleet.BrokenVersion))
	manager, err := f.Hub.Kubelet.AwaitProgram(ctx, "manager")
	require.NoError(t, err)
	manager.Kill()
	// The canary's first word on the new version is about OLM. The next leader must not go by that.
	_, err = fleet.Await(ctx, f.Cluster("canary").Client, client.ObjectKey{Name: v1alpha1.InstallName}, func(install *v1alpha1.GitOpsInstall) error {
		return fleet.Expect("the reason", meta.FindStatusCondition(install.Status.Conditions, v1alpha1.ConditionReady).Reason, v1alpha1.ReasonWorkloadsNotReady)
	})
	require.NoError(t, err)
	setDeadline("20s")
	halted := policy(dev, fleet.RolloutIs(v1alpha1.RolloutHalted)).Status.Rollout
	require.Len(t, halted.Failures, 1)
	assert.Equal(t, "canary", halted.Failures[0].Name)
	assert.Contains(t, halted.Failures[0].Message, v1alpha1.ReasonWorkloadsNotReady)
	policy(prod, fleet.PromotionIs(v1alpha1.ReasonSourceNotHealthy))
	for cluster, revision := range before {
		assert.Equal(t, revision, target(cluster, fleet.Installed(fleet.NextLatestVersion), fleet.Offered(fleet.BrokenVersion)).Spec.Install.Revision)
	}

	t.Log("the fix reaches prod after the soak")
	setDeadline("30m")
	require.NoError(t, f.PublishFixed(ctx))
	soaking := target("dev", compliant, fleet.Installed(fleet.FixedVersion)).Status.HealthySince
	admitted := target("prod", compliant, fleet.Installed(fleet.FixedVersion)).Spec.Admission.Since
	assert.GreaterOrEqual(t, admitted.Sub(soaking.Time), soakTime)
	policy(dev, fleet.RolloutIs(v1alpha1.RolloutComplete))
	policy(prod, fleet.RolloutIs(v1alpha1.RolloutComplete), fleet.PromotionIs(v1alpha1.ReasonPromoted))
	assert.Contains(t, approved("canary"), fleet.BrokenVersion)
	assert.NotContains(t, approved("dev")+approved("prod"), fleet.BrokenVersion)
	require.NoError(t, f.Hub.AwaitQuiet(ctx, 5*time.Second, fleet.Timeout))
}
