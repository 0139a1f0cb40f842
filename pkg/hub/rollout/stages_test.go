package rollout_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	ringOne = "{name: one, clusters: {matchLabels: {ring: '1'}}, soakTime: 30m}"
	manual  = "{name: rest, approval: Manual, maxConcurrency: 1}"
)

// ringed returns a settled fleet: two clusters that are left for the last stage, two in ring 1, and a canary if the rules have any.
func ringed(t *testing.T, rules string, stages ...string) *fleet {
	t.Helper()
	size, canaryCount := 4, 0
	if rules == canaries {
		size, canaryCount = 5, 1
	}
	f := settled(t, size, canaryCount, rules)
	f.clusters[2].ring, f.clusters[3].ring = "1", "1"
	list := ""
	for _, stage := range stages {
		list += stage + ", "
	}
	f.policy.Spec.Rollout = newFleet(t, 0, 0, fmt.Sprintf(policyWith, rules+"stages: ["+list+"]")).policy.Spec.Rollout
	f.finish()
	return f
}

func TestStagesGoInOrderAndSoak(t *testing.T) {
	f := ringed(t, canaries, ringOne, manual)
	f.edit("b")
	f.runUntil(func() bool { return f.stageIn(v1alpha1.StageSoaking) == "one" })
	assert.Equal(t, "a a b b b", f.edits())
	ends := f.clusters[2].target.Status.HealthySince.Add(30 * time.Minute)
	assert.Equal(t, ends, f.state().Stages[0].SoakEnds.UTC())

	f.runUntilSignOff()
	assert.Equal(t, ends, f.now)
	f.run(60)
	assert.Equal(t, "a a b b b", f.edits())
	assert.Equal(t, "stage rest waits for a sign-off of GitOpsRollout "+f.state().Run.Name, f.state().Message)

	f.signOff("rest")
	f.step()
	assert.Equal(t, "b a b b b", f.edits(), "the stage has its own concurrency")
	f.finish()
	assert.Equal(t, "b b b b b", f.edits())
	assert.Equal(t, "alex", f.clusters[0].target.Spec.Admission.SignOff.ApprovedBy)
	assert.Equal(t, []string{"RolloutStarted", "StagePassed", "WaitingForSignOff", "Approved", "RolloutCompleted"}, f.events())
	assert.Equal(t, []v1alpha1.FieldChange{{Path: "spec.clusterInfo.data.edit", From: `"a"`, To: `"b"`}}, f.lastRecord().Changes)
}

func TestASignOffIsBoundToItsRun(t *testing.T) {
	for name, change := range map[string]func(*fleet){
		"an edit":            func(f *fleet) { f.edit("c") },
		"a template's input": func(f *fleet) { f.clusters[1].value = "new" },
		"a new agent":        func(f *fleet) { f.agentImage = agent2 },
		"a release":          func(f *fleet) { f.publish(2) },
	} {
		t.Run(name, func(t *testing.T) {
			f := ringed(t, canaries, ringOne, manual)
			f.edit("b")
			f.runUntilSignOff()
			signed := f.signOff("rest").Spec.Rollout
			f.step()
			change(f)
			f.run(120)
			assert.NotEqual(t, signed, f.state().Run.Name)
			assert.Equal(t, "rest", f.stageIn(v1alpha1.StageWaitingForSignOff))
			waiting := f.clusters[1]
			assert.Equal(t, []any{"a", agent1, 1}, []any{waiting.applied, waiting.agent, waiting.installed})
			assert.Equal(t, v1alpha1.RolloutSuperseded, f.records[len(f.records)-2].Spec.Outcome)

			f.signOff("rest")
			f.finish()
			assert.Equal(t, v1alpha1.Compliant, f.policy.Status.Compliant)
		})
	}
}

func TestASignOffOutlastsAPauseARestoreAndAJoiner(t *testing.T) {
	for name, lose := range losses {
		t.Run(name, func(t *testing.T) {
			f := ringed(t, canaries, ringOne, manual)
			f.edit("b")
			f.runUntilSignOff()
			f.policy.Spec.Rollout.Paused = true
			run := f.signOff("rest").Spec.Rollout
			f.run(5)
			lose(f)
			f.join()
			f.policy.Spec.Rollout.Paused = false
			f.finish()
			assert.Equal(t, "b b b b b b", f.edits())
			assert.Equal(t, run, f.state().Run.Name)
			assert.Subset(t, f.events(), []string{"RolloutPaused", "RolloutResumed", "Approved"})
		})
	}
}

func TestDeletingASignOffStopsThoseThatHaveNotBegun(t *testing.T) {
	f := ringed(t, canaries, ringOne, manual)
	f.publish(2)
	f.runUntilSignOff()
	signOff := f.signOff("rest")
	f.clusters[0].agentDown = true
	f.step()
	require.True(t, f.clusters[0].given().Permit.ValidAt(f.now))

	f.deleteApproval(signOff)
	f.step()
	f.clusters[0].agentDown = false
	f.run(60)
	assert.Equal(t, "1 1 2 2 2", f.versions())
	assert.Equal(t, "rest", f.stageIn(v1alpha1.StageWaitingForSignOff))
	assert.Contains(t, f.events(), v1alpha1.ReasonApprovalDeleted)
}

func TestAClusterThatWasOfflineCatchesUpUnderTheSignOff(t *testing.T) {
	f := ringed(t, canaries, ringOne, manual)
	f.clusters[1].offline = true
	f.publish(2)
	f.edit("b")
	f.runUntilSignOff()
	f.signOff("rest")
	f.finish()
	runs := len(f.records)
	f.clusters[1].offline = false
	f.finish()
	assert.Equal(t, "2 2 2 2 2", f.versions())
	assert.Len(t, f.records, runs)
}

func TestEachStageHasItsOwnFailureBudget(t *testing.T) {
	f := ringed(t, canaries, "{name: one, clusters: {matchLabels: {ring: '1'}}, maxFailures: 50%}", "{name: rest, maxConcurrency: 1}")
	f.clusters[0].unhealthy, f.clusters[2].unhealthy = true, true
	f.edit("b")
	f.runUntilHalted()
	assert.Equal(t, "b a b b b", f.edits())
	assert.Contains(t, f.state().Message, "1 of the clusters of stage rest failed, and its maxFailures allows 0 (c0000)")
	assert.Equal(t, "rest", f.stageIn(v1alpha1.StageFailed))

	f.clusters[0].unhealthy = false
	f.finish()
	assert.Equal(t, "b b b b b", f.edits())
}

func TestAStageIsNotSkipped(t *testing.T) {
	for name, tt := range map[string]struct {
		happen func(f *fleet, ring []*cluster)
		want   string
	}{
		"its catalogs lag": {func(_ *fleet, ring []*cluster) { ring[0].head, ring[1].head = 1, 1 }, "of stage one to be offered 1.0.2"},
		"it is offline":    {func(_ *fleet, ring []*cluster) { ring[0].offline, ring[1].offline = true, true }, "of stage one to be Ready"},
		"it is empty":      {func(_ *fleet, ring []*cluster) { ring[0].ring, ring[1].ring = "", "" }, "none of the policy's clusters is in stage one"},
	} {
		t.Run(name, func(t *testing.T) {
			f := ringed(t, "", ringOne)
			f.publish(2)
			tt.happen(f, f.clusters[2:])
			f.run(120)
			assert.Equal(t, "1 1 1 1", f.versions())
			assert.Contains(t, f.state().Message, tt.want)
			assert.Equal(t, v1alpha1.StageWaiting, f.state().Stages[0].State, "it has tested nothing")

			for _, c := range f.clusters[2:] {
				c.head, c.offline, c.ring = 2, false, "1"
			}
			f.run(29)
			assert.Equal(t, "1 1 2 2", f.versions())
			f.finish()
			assert.Equal(t, "2 2 2 2", f.versions())
		})
	}
}

func TestAStageThatHasPassedIsNotSoakedAgainAfterAnOutage(t *testing.T) {
	f := ringed(t, canaries, ringOne, manual)
	f.edit("b")
	f.runUntilSignOff()
	f.clusters[2].unhealthy = true
	f.step()
	f.signOff("rest")
	f.run(2)
	assert.Equal(t, "a a b b b", f.edits(), "the next stage waits for a relapse")
	f.clusters[2].unhealthy = false
	f.run(20)
	assert.Equal(t, "b", editOf(f.clusters[0].given()))
}

func TestANewClusterIsInstalledWhileAStageWaitsForItsSignOff(t *testing.T) {
	f := ringed(t, canaries, ringOne, manual)
	f.edit("b")
	f.runUntilSignOff()
	joiner := f.join()
	f.run(10)
	assert.Equal(t, []any{"a", 1}, []any{joiner.applied, joiner.installed})
}

func TestAPromotionIsKeptForEachChannel(t *testing.T) {
	dev, prod := promotedTo119(t, redHat)
	for _, release := range []int{2003, 2101} {
		dev.publish(release)
		prod.publish(release)
		dev.policy.Spec.Operator.Channel = channelOf(release)
		prod.run(120)
	}
	require.Equal(t, 2101, dev.clusters[0].installed)

	prod.publish(2005)
	prod.publish(2101)
	prod.policy.Spec.Operator.Channel = channelOf(2003)
	prod.finish()
	assert.Equal(t, 2003, prod.clusters[0].installed)
}

func TestANewClusterIsInstalledWhileAStageSoaks(t *testing.T) {
	f := ringed(t, canaries, ringOne, manual)
	f.edit("b")
	f.runUntil(func() bool { return f.stageIn(v1alpha1.StageSoaking) == "one" })
	joiner := f.join()
	f.run(10)
	assert.Equal(t, []any{"a", 1}, []any{joiner.applied, joiner.installed})

	f.policy.Spec.Rollout.Paused = true
	f.step()
	assert.Equal(t, "one", f.stageIn(v1alpha1.StageSoaking), "a pause ends no soak")
}

func TestAFixForAManualStageWaitsForItsSignOff(t *testing.T) {
	f := ringed(t, canaries, manual)
	f.clusters[0].unhealthy = true
	f.edit("b")
	f.runUntilSignOff()
	f.signOff("rest")
	f.runUntilHalted()
	f.edit("c")
	f.runUntilSignOff()
	assert.Equal(t, "b a a a c", f.edits())
}

func TestAManualStageHoldsAsSoonAsAPolicyGetsItsRollout(t *testing.T) {
	f := ringed(t, canaries, manual)
	rules := f.policy.Spec.Rollout
	f.policy.Spec.Rollout = nil
	f.run(5)
	f.policy.Spec.Rollout = rules
	f.runUntilSignOff()
	f.publish(2)
	f.run(60)
	assert.Equal(t, "1 1 1 1 2", f.versions())
}
