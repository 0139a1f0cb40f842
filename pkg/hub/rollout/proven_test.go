package rollout_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestARelapseRestartsTheSoak(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	f.edit("b")
	for range 3 {
		f.run(2)
		f.clusters[1].unhealthy = true
		f.step()
		f.clusters[1].unhealthy = false
	}
	assert.Equal(t, "a b", f.edits())
	f.run(4)
	assert.Equal(t, "b b", f.edits())
}

// The release stays up for longer than minSuccessTime, so the canary does succeed at first.
func TestAReleaseThatGoesUpAndDownFails(t *testing.T) {
	f := settled(t, 12, 1, canaries+"maxConcurrency: 1")
	f.flapping["1.0.2"] = true
	f.publish(2)
	f.run(600)
	assert.Equal(t, v1alpha1.RolloutHalted, f.state().State)
	assert.Equal(t, v1alpha1.ReasonProgressDeadlineExceeded, f.state().Failures[0].Reason)
	assert.Equal(t, "2 1 1 1 1 1 1 1 1 1 1 2", f.versions(), "only the one that began before the first relapse has it")

	f.publish(3)
	f.finish()
	assert.Equal(t, 3, f.clusters[5].installed)
}

func TestOneRelapseOnlyDelaysARollout(t *testing.T) {
	f := settled(t, 4, 1, canaries+"maxConcurrency: 1")
	canary := f.clusters[3]
	f.publish(2)
	f.runUntil(func() bool { return f.clusters[0].installed == 2 })
	canary.unhealthy = true
	f.run(3)
	canary.unhealthy = false
	for f.state().State != v1alpha1.RolloutComplete {
		require.NotEqual(t, v1alpha1.RolloutHalted, f.state().State)
		f.step()
	}
	assert.Equal(t, "2 2 2 2", f.versions())
}

func TestAGapInReportsDoesNotRestartASoak(t *testing.T) {
	for name, tc := range map[string]struct {
		gap      func(c *cluster, on bool)
		restarts bool
	}{
		"an agent restart": {gap: func(c *cluster, on bool) { c.agentDown = on }},
		"a lost hub":       {gap: func(c *cluster, on bool) { c.cutOff = on }},
		"an outage that the hub did not see": {restarts: true, gap: func(c *cluster, on bool) {
			if c.cutOff = on; !on {
				c.report.HealthySince = nil
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			dev, prod, promotion := promoting(t)
			prod.run(40)
			tc.gap(dev.clusters[0], true)
			prod.run(5)
			tc.gap(dev.clusters[0], false)
			prod.run(30)
			assert.Equal(t, tc.restarts, promotion() == v1alpha1.ReasonSoaking, promotion())
		})
	}
}

func TestANewerCanaryPassesNoReleaseThatItNeverRan(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	other, canary := f.clusters[0], f.clusters[1]
	f.publish(3)
	other.head = 2
	f.run(60)
	assert.Equal(t, "1 3", f.versions())
	assert.Contains(t, f.state().Message, "c0000 would go to 1.0.2, which no canary has run")

	other.head = canary.head
	f.finish()
	assert.Equal(t, "3 3", f.versions())
}

func TestALaggingCatalogMayTakeAReleaseThatPassedEarlier(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	other := f.clusters[0]
	other.offline = true
	f.publish(2)
	f.finish()
	f.publish(3)
	f.finish()
	other.offline, other.head = false, 2
	f.finish()
	assert.Equal(t, "2 3", f.versions())
}

func TestAReleaseThatFailedIsNotTakenFromALaggingCatalog(t *testing.T) {
	for name, rules := range map[string]string{"with canaries": canaries, "without": ""} {
		t.Run(name, func(t *testing.T) {
			f := settled(t, 3, 1, rules+"maxConcurrency: 1")
			f.broken["1.0.2"] = true
			f.publish(2)
			f.run(30)
			f.publish(3)
			f.clusters[1].head = 2
			f.run(90)
			assert.Equal(t, "3 1 3", f.versions())
			assert.Contains(t, f.state().Message, "c0001 would go to 1.0.2, on which another cluster has failed")
		})
	}
}

func TestAFirstRolloutInstallsWhatTheCanaryInstalled(t *testing.T) {
	for _, approval := range []v1alpha1.UpgradeApproval{v1alpha1.UpgradeAutomatic, v1alpha1.UpgradeNone} {
		t.Run(string(approval), func(t *testing.T) {
			f := newFleet(t, 3, 1, fmt.Sprintf(policyWith, canaries+"maxConcurrency: 1"))
			f.policy.Spec.Operator.UpgradeApproval = approval
			f.runUntil(func() bool { return f.clusters[0].given() != nil })
			f.broken["1.0.2"] = true
			f.publish(2)
			f.run(60)
			assert.Equal(t, 1, f.clusters[0].installed)
			assert.NotEqual(t, 2, f.clusters[1].installed)
		})
	}
}

func TestUnderNoneAJoinerInstallsWhatTheFleetRuns(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	f.policy.Spec.Operator.UpgradeApproval = v1alpha1.UpgradeNone
	f.finish()
	f.publish(2)
	f.join()
	f.finish()
	assert.Equal(t, "1 1 1", f.versions())
}

func TestJoinersTakeTurns(t *testing.T) {
	for name, paused := range map[string]bool{"after a rollout": false, "during a pause": true} {
		t.Run(name, func(t *testing.T) {
			f := settled(t, 1, 0, "maxConcurrency: 2")
			f.policy.Spec.Rollout.Paused = paused
			for range 5 {
				f.join()
			}
			f.runUntil(func() bool { return f.clusters[1].installed > 0 })
			f.step()
			assert.Equal(t, "1 1 1 0 0 0", f.versions())
			f.run(30)
			assert.Equal(t, "1 1 1 1 1 1", f.versions())
		})
	}
}

func TestAJoinerDoesNotGetTheHubValueThatHaltedTheRollout(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	f.readsHub = true
	f.clusters[0].value, f.clusters[1].value, f.clusters[1].unhealthy = "bad", "bad", true
	f.run(30)
	require.Equal(t, v1alpha1.RolloutHalted, f.state().State)
	joiner := f.join()
	joiner.value = "bad"
	f.run(30)
	assert.Nil(t, joiner.given())
}

func TestAGapFromBeforeItsAdmissionTakesNoTimeFromACluster(t *testing.T) {
	f := settled(t, 1, 0, "")
	f.clusters[0].agentDown = true
	f.run(30)
	f.edit("b")
	f.run(10)
	assert.Equal(t, v1alpha1.RolloutProgressing, f.state().State)
	f.run(10)
	assert.Equal(t, v1alpha1.RolloutHalted, f.state().State)
}
