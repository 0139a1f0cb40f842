package rollout_test

import (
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

func TestABrokenReleaseStopsAtTheCanaryAndItsFixReachesProd(t *testing.T) {
	s := start(t, values, fleet.NextCatalog(),
		fleet.ClusterSpec{Name: "canary", Set: "dev", Labels: map[string]string{"canary": "true"}},
		fleet.ClusterSpec{Name: "dev", Set: "dev"},
		fleet.ClusterSpec{Name: "prod", Set: "prod"})
	ctx := t.Context()
	setDeadline := func(deadline string) { s.patch(dev, `{"rollout":{"progressDeadline":"`+deadline+`"}}`) }

	t.Log("prod is Pending until dev has soaked")
	s.policy(prod, fleet.PromotionIs(v1alpha1.ReasonSoaking))
	s.target("prod", fleet.Is(v1alpha1.Pending), fleet.Installed(""))
	s.target("prod", compliant, fleet.Installed(fleet.NextLatestVersion))
	s.policy(prod, fleet.RolloutIs(v1alpha1.RolloutComplete))
	s.policy(dev, fleet.RolloutIs(v1alpha1.RolloutComplete))
	before := map[string]string{"dev": s.target("dev").Spec.Install.Revision, "prod": s.target("prod").Spec.Install.Revision}

	t.Log("the broken release stops at the canary, although the manager is killed on the way")
	require.NoError(t, s.PublishBroken(ctx))
	s.target("canary", fleet.Installed(fleet.BrokenVersion))
	manager, err := s.Hub.Kubelet.AwaitProgram(ctx, "manager")
	require.NoError(t, err)
	manager.Kill()
	// The canary's first report on the new version is about OLM. The failure has to name the later cause.
	_, err = fleet.Await(ctx, s.Cluster("canary").Client, client.ObjectKey{Name: v1alpha1.InstallName}, func(install *v1alpha1.GitOpsInstall) error {
		return fleet.Expect("the reason", meta.FindStatusCondition(install.Status.Conditions, v1alpha1.ConditionReady).Reason, v1alpha1.ReasonWorkloadsNotReady)
	})
	require.NoError(t, err)
	setDeadline("20s")
	halted := s.policy(dev, fleet.RolloutIs(v1alpha1.RolloutHalted)).Status.Rollout
	require.Len(t, halted.Failures, 1)
	assert.Equal(t, "canary", halted.Failures[0].Name)
	assert.Contains(t, halted.Failures[0].Message, v1alpha1.ReasonWorkloadsNotReady)
	s.policy(prod, fleet.PromotionIs(v1alpha1.ReasonSourceNotHealthy))
	for cluster, revision := range before {
		assert.Equal(t, revision, s.target(cluster, fleet.Installed(fleet.NextLatestVersion), fleet.Offered(fleet.BrokenVersion)).Spec.Install.Revision)
	}

	t.Log("the fix reaches prod after the soak")
	setDeadline("30m")
	require.NoError(t, s.PublishFixed(ctx))
	soaking := s.target("dev", compliant, fleet.Installed(fleet.FixedVersion)).Status.HealthySince
	admitted := s.target("prod", compliant, fleet.Installed(fleet.FixedVersion)).Spec.Admission.Since
	assert.GreaterOrEqual(t, admitted.Sub(soaking.Time), soakTime)
	s.policy(dev, fleet.RolloutIs(v1alpha1.RolloutComplete))
	s.policy(prod, fleet.RolloutIs(v1alpha1.RolloutComplete), fleet.PromotionIs(v1alpha1.ReasonPromoted))
	assert.Contains(t, s.approved("canary"), fleet.BrokenVersion)
	assert.NotContains(t, s.approved("dev")+s.approved("prod"), fleet.BrokenVersion)

	t.Log("an agent image that the canary cannot pull stops there")
	const newImage = "registry.example.com/addon:next"
	given := s.target("dev").Spec
	s.Cluster("canary").Kubelet.Break(newImage)
	require.NoError(t, s.InstallChart(ctx, "--values", s.valuesFile, "--set=image.repository=registry.example.com/addon", "--set=image.tag=next"))
	s.target("canary", func(target *v1alpha1.GitOpsTarget) error {
		return fleet.Expect("the image given", target.Spec.AgentImage, newImage)
	})
	setDeadline("5s")
	halted = s.policy(dev, fleet.RolloutIs(v1alpha1.RolloutHalted)).Status.Rollout
	require.Len(t, halted.Failures, 1)
	assert.Contains(t, halted.Failures[0].Message, "(Agent")
	assert.EqualValues(t, 1, halted.Waiting)
	assert.Equal(t, given, s.target("dev", compliant).Spec)

	t.Log("once it runs on the canary, it reaches the others")
	setDeadline("30m")
	s.Cluster("canary").Kubelet.Fix(newImage)
	for _, cluster := range []string{"canary", "dev", "prod"} {
		s.target(cluster, compliant, func(target *v1alpha1.GitOpsTarget) error {
			return fleet.Expect("the image that runs", target.Status.Agent.Image, newImage)
		})
	}
	assert.Equal(t, newImage, s.policy(dev, fleet.RolloutIs(v1alpha1.RolloutComplete)).Status.Rollout.Completed.AgentImage)
	s.policy(prod, fleet.RolloutIs(v1alpha1.RolloutComplete))
	assert.Equal(t, given.Install, s.target("dev").Spec.Install, "a new agent comes with no permit")
	require.NoError(t, s.Hub.AwaitQuiet(ctx, 5*time.Second, fleet.Timeout))
}
