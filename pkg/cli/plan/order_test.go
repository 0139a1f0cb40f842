package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/plan"
)

// oneByOne returns a function that plans an edit for a fleet that takes it one cluster at a time.
func oneByOne(t testing.TB, size int) func() {
	const staged = "remediationAction: enforce, rollout: {maxConcurrency: 1}, "
	names := make([]string, size)
	for i := range names {
		names[i] = fmt.Sprintf("c%05d", i)
	}
	hub := newHubOf(t, policy(staged), names)
	proposal, err := propose(policy(staged + "severity: low"))
	require.NoError(t, err)
	return func() {
		report, err := plan.Make(hub, proposal)
		require.NoError(t, err)
		require.Len(t, report.Policies[0].Order, size)
	}
}

// Allocations stand for the work, since they do not depend on the machine's load.
func TestTheOrderCostsTheSameForEachCluster(t *testing.T) {
	small, large := testing.AllocsPerRun(1, oneByOne(t, 100)), testing.AllocsPerRun(1, oneByOne(t, 800))
	assert.Less(t, large/800, 1.5*small/100)
}

func BenchmarkOrderOf3500Clusters(b *testing.B) {
	run := oneByOne(b, 3500)
	for b.Loop() {
		run()
	}
}

func TestANewAgentChangesNeitherThePolicyNorTheOrder(t *testing.T) {
	const staged = "remediationAction: enforce, rollout: {canaries: {matchLabels: {canary: 'true'}}, maxConcurrency: 2}, "
	for _, image := range []string{"", "agent:1", "agent:2"} {
		hub := newHub(t, policy(staged))
		hub.Manager.AgentImage = image
		for _, target := range hub.Targets {
			target.Spec.AgentImage, target.Status.Agent.Image = "agent:1", "agent:1"
		}
		assert.Equal(t, []string{"Unchanged"}, summary(planOf(t, hub, staged)), image)
		assert.Equal(t, []string{"Update", `abcd: spec.severity >"low"`, "a: Canaries", "bc: Batch", "d: Batch"},
			summary(planOf(t, hub, staged+"severity: low")), image)
	}
}

func TestTheOrderFollowsStagesAndFreezes(t *testing.T) {
	const staged = "remediationAction: enforce, rollout: {canaries: {matchLabels: {canary: 'true'}}, stages: [" +
		"{name: early, clusters: {matchLabels: {ring: early}}, soakTime: 24h}, {name: rest, maxConcurrency: 1, approval: Manual}]}, "
	order := func(more string) []string {
		hub := newHub(t, policy(staged))
		hub.Clusters["d"].Labels = map[string]string{"ring": "early"}
		return summary(planOf(t, hub, staged+"severity: low"+more))[2:]
	}
	assert.Equal(t, []string{"a: Canaries", "d: Batch", ": SignOff", "b: Batch", "c: Batch"}, order(""))
	assert.Equal(t, []string{"a: Canaries", ": SignOff", "b: Batch", "c: Batch", "d: Held, the cluster keeps its spec during freeze audit, which ends at 2999-01-01T00"},
		order(", freezes: [{name: audit, start: '2000-01-01T00:00:00Z', end: '2999-01-01T00:00:00Z', clusters: {matchLabels: {ring: early}}}]"))
}

func TestAnApprovalIsPlannedWithItsPolicy(t *testing.T) {
	const approval = "{apiVersion: gitops.open-cluster-management.io/v1alpha1, kind: GitOpsApproval, metadata: {name: a}, spec: {policy: prod, approvedBy: git, version: %s}}"
	proposal, err := propose(fmt.Sprintf(approval, "1.21.4"))
	require.NoError(t, err)
	report, err := plan.Make(newHub(t, policy("remediationAction: enforce")), proposal)
	require.NoError(t, err)
	require.Len(t, report.Policies, 1)
	assert.Contains(t, summary(&report.Policies[0]), `abcd: spec.approvedVersions >["1.21.4"]`)

	_, err = propose(fmt.Sprintf(approval, "'1.21'"))
	assert.ErrorContains(t, err, "a full version")
}
