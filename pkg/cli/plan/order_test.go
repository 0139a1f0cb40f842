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
