package rollout_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// daily returns a window that opens each day at an hour, in UTC.
func daily(hour string, length time.Duration) []v1alpha1.MaintenanceWindow {
	return []v1alpha1.MaintenanceWindow{{Schedule: "0 " + hour + " * * *", Duration: metav1.Duration{Duration: length}}}
}

// waitingForWindow returns a fleet whose canary has passed 1.0.2, and whose other cluster waits for 03:00.
// With byAgent, only the agent knows of the window, so the cluster already holds the new spec.
func waitingForWindow(t *testing.T, byAgent bool) (f *fleet, waiting, canary *cluster) {
	t.Helper()
	f = settled(t, 2, 1, canaries)
	waiting, canary = f.clusters[0], f.clusters[1]
	if waiting.windowShut = byAgent; !byAgent {
		waiting.windows = daily("3", time.Hour)
		f.finish()
	}
	f.publish(2)
	f.run(30)
	require.Equal(t, "1 2", f.versions())
	return f, waiting, canary
}

func TestAClusterThatHasNotBegunStops(t *testing.T) {
	for name, stop := range map[string]func(f *fleet, canary *cluster){
		"a pause":                       func(f *fleet, _ *cluster) { f.policy.Spec.Rollout.Paused = true },
		"a canary that crashes":         func(_ *fleet, canary *cluster) { canary.unhealthy = true },
		"a version that was struck out": func(f *fleet, _ *cluster) { f.policy.Spec.Operator.Versions = []string{"1.0.1"} },
		"a lower maxVersion with another channel": func(f *fleet, _ *cluster) {
			f.policy.Spec.Operator.MaxVersion, f.policy.Spec.Operator.Channel = "1.0.1", "gitops-1.0"
		},
		"upgradeApproval None": func(f *fleet, _ *cluster) { f.policy.Spec.Operator.UpgradeApproval = v1alpha1.UpgradeNone },
		"an invalid policy": func(f *fleet, _ *cluster) {
			for _, c := range f.clusters {
				c.hold = &v1alpha1.Hold{Reason: v1alpha1.ReasonInvalidSpec}
			}
		},
	} {
		for where, byAgent := range map[string]bool{"on the hub": false, "on the cluster": true} {
			t.Run(name+", waiting "+where, func(t *testing.T) {
				f, waiting, canary := waitingForWindow(t, byAgent)
				stop(f, canary)
				f.run(2)
				waiting.windowShut = false
				f.run(300)
				assert.Equal(t, "1 2", f.versions())
			})
		}
	}
}

func TestAClusterThatWaitedUpgradesInItsWindow(t *testing.T) {
	f, waiting, _ := waitingForWindow(t, false)
	assert.Contains(t, f.state().Message, "the next maintenance window opens at 2026-01-01T03:00:00Z")
	assert.Zero(t, f.state().InProgress)
	f.finish()
	assert.Equal(t, "2 2", f.versions())
	assert.Equal(t, 3, waiting.installedAt.Hour())
}

func TestAnyEditWithdrawsAPermit(t *testing.T) {
	for name, edit := range map[string]func(*v1alpha1.GitOpsPolicySpec){
		"channel":        func(s *v1alpha1.GitOpsPolicySpec) { s.Operator.Channel = "gitops-1.0" },
		"window":         func(s *v1alpha1.GitOpsPolicySpec) { s.MaintenanceWindows = daily("3", time.Hour) },
		"allowReinstall": func(s *v1alpha1.GitOpsPolicySpec) { s.Operator.AllowReinstall = false },
		"versions":       func(s *v1alpha1.GitOpsPolicySpec) { s.Operator.Versions = []string{"1.0.1"} },
	} {
		t.Run(name, func(t *testing.T) {
			f := settled(t, 2, 1, canaries)
			c := f.clusters[0]
			f.policy.Spec.Operator.AllowReinstall = true
			f.finish()
			f.publish(2)
			f.runUntil(func() bool { return c.given().Operator.MaxVersion == "1.0.2" })
			require.True(t, c.given().Permit.ValidAt(f.now))

			// The agent has not seen the permit, and a canary that is offline keeps the edit from the cluster.
			c.agentDown, f.clusters[1].offline = true, true
			edit(&f.policy.Spec)
			f.step()
			c.agentDown = false
			f.run(30)
			assert.Equal(t, "1 2", f.versions())
		})
	}
}

func TestInformWaitsForNothing(t *testing.T) {
	f := settled(t, 4, 0, "maxConcurrency: 1")
	f.clusters[1].hold = &v1alpha1.Hold{Reason: v1alpha1.ReasonTemplateFailed}
	f.clusters[2].hold = &v1alpha1.Hold{Reason: v1alpha1.ReasonWaitingForConfigMaps}
	f.clusters[3].hold = &v1alpha1.Hold{Reason: v1alpha1.ReasonInvalidSpec}
	f.policy.Spec.Rollout.Paused = true
	f.edit("b")
	f.policy.Spec.RemediationAction = v1alpha1.Inform
	f.step()
	for _, c := range f.clusters {
		assert.False(t, c.given().Enforced(), c.name)
	}
	assert.Equal(t, "a a a a", f.edits())
	assert.Equal(t, v1alpha1.RolloutPaused, f.state().State)
}

func TestAPermitLapsesWithItsWindowOnAnAgentThatHasLostTheHub(t *testing.T) {
	f := newFleet(t, 1, 0, "{remediationAction: enforce, operator: {upgradeApproval: Automatic}, rollout: {progressDeadline: 72h}}")
	c := f.clusters[0]
	c.windows = daily("3", time.Hour)
	f.finish()
	f.publish(2)
	f.runUntil(func() bool { return c.given().Operator.MaxVersion == "1.0.2" })

	// It receives the permit, and can use it only after the window has closed.
	c.catalogDown = true
	f.step()
	c.cutOff = true
	f.run(90)
	c.catalogDown = false
	f.run(2 * 24 * 60)
	assert.Equal(t, "1", f.versions())

	c.cutOff = false
	f.finish()
	assert.Equal(t, "2", f.versions())
}

func TestWaitingForAWindowTakesNoSlotAndNoTime(t *testing.T) {
	f := settled(t, 2, 0, "maxConcurrency: 1")
	f.clusters[0].windowShut = true
	f.publish(2)
	f.run(60)
	assert.Equal(t, "1 2", f.versions())
	assert.Equal(t, v1alpha1.RolloutProgressing, f.state().State)

	f.clusters[0].windowShut = false
	f.runUntil(func() bool { return f.clusters[0].installed == 2 })
	f.clusters[0].unhealthy = true
	f.run(10)
	assert.Equal(t, v1alpha1.RolloutProgressing, f.state().State)
	f.run(10)
	assert.Equal(t, v1alpha1.ReasonProgressDeadlineExceeded, f.state().Failures[0].Reason)
}

func TestSevenWeeklyWindowsTakeOneWeek(t *testing.T) {
	f := settled(t, 100, 1, canaries+"maxConcurrency: 10%")
	for i, c := range f.clusters[:99] {
		c.windows = []v1alpha1.MaintenanceWindow{{Schedule: "0 2 * * " + string(rune('0'+i%7)), Duration: metav1.Duration{Duration: time.Hour}}}
	}
	f.finish()
	f.publish(2)
	f.run(10)
	require.Equal(t, 2, f.clusters[99].installed)

	for end := f.now.Add(7 * 24 * time.Hour); f.now.Before(end); f.step() {
		require.LessOrEqual(t, f.state().InProgress, int32(10))
		if f.now.Hour() != 2 && f.state().InProgress == 0 {
			f.now = f.now.Truncate(time.Hour).Add(time.Hour - tick)
		}
	}
	assert.Equal(t, v1alpha1.RolloutComplete, f.state().State)
	for _, c := range f.clusters {
		assert.Equal(t, 2, c.installed, c.name)
	}
}

func TestARevertWaitsForNeitherAWindowNorTheCanaries(t *testing.T) {
	for name, failed := range map[string]bool{"after the cluster has failed": true, "before it has failed": false} {
		t.Run(name, func(t *testing.T) {
			f := settled(t, 2, 1, canaries)
			c, canary := f.clusters[0], f.clusters[1]
			c.windows = daily("1", 10*time.Minute)
			f.finish()
			f.policy.Spec.NodePlacement = &v1alpha1.NodePlacement{RunOnInfra: true}
			f.runUntil(func() bool { return c.given().NodePlacement != nil })
			c.unhealthy = true
			f.run(11)
			f.broken["a"] = true
			canary.target.Spec.Admission.Result = v1alpha1.AdmissionFailed
			if failed {
				f.run(10)
			}
			f.step()
			require.Equal(t, v1alpha1.RolloutHalted, f.state().State)
			require.Equal(t, failed, c.target.Spec.Admission.Result == v1alpha1.AdmissionFailed)

			f.policy.Spec.NodePlacement = nil
			f.step()
			assert.Nil(t, c.given().NodePlacement)
			assert.True(t, c.given().Permit.ValidAt(f.now))
		})
	}
}

func TestAClusterThatBreaksAfterTheRolloutGoesBackBeforeTheCanarysWindow(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	c, canary := f.clusters[0], f.clusters[1]
	f.policy.Spec.MaintenanceWindows = daily("1", 30*time.Minute)
	f.finish()
	f.policy.Spec.NodePlacement = &v1alpha1.NodePlacement{RunOnInfra: true}
	f.finish()
	c.unhealthy = true
	f.run(60)

	f.policy.Spec.NodePlacement = nil
	f.step()
	assert.Nil(t, c.given().NodePlacement)
	assert.True(t, c.given().Permit.ValidAt(f.now))
	assert.NotNil(t, canary.given().NodePlacement, "a cluster that is healthy waits for its window")
}

func TestAHandEditOfATargetIsRepaired(t *testing.T) {
	for name, changed := range map[string]bool{"at rest": false, "while an edit of the policy waits": true} {
		t.Run(name, func(t *testing.T) {
			f := settled(t, 2, 1, canaries)
			c := f.clusters[0]
			if f.policy.Spec.Rollout.Paused = true; changed {
				f.edit("b")
			}
			c.editByHand()
			f.run(30)
			assert.True(t, c.given().MatchesRevision())
			assert.Empty(t, c.spec.Operator.Channel)
			assert.Equal(t, "a", c.applied, "the repair does not bypass the pause")
			assert.Equal(t, !changed, c.target.Status.Compliant == v1alpha1.Compliant)
		})
	}
}

func TestAPauseWritesOnlyToClustersInProgress(t *testing.T) {
	for name, change := range map[string]func(*fleet){
		"an edit": func(f *fleet) { f.edit("b") }, "a release": func(f *fleet) { f.publish(2) }, "an agent": func(f *fleet) { f.agentImage = agent2 },
	} {
		t.Run(name, func(t *testing.T) {
			f := settled(t, 5, 1, canaries+"maxConcurrency: 1")
			change(f)
			f.runUntil(func() bool { return f.clusters[1].target.Spec.Admission.Running() })
			f.step()
			require.True(t, f.clusters[0].given().Permit.ValidAt(f.now) || name == "an agent", "a finished cluster still has its permit")

			f.written = func(c *cluster, _ *v1alpha1.GitOpsTargetSpec) { assert.Equal(t, "c0001", c.name) }
			f.policy.Spec.Rollout.Paused = true
			f.run(40)
			assert.False(t, f.clusters[1].given().Permit.ValidAt(f.now))
			assert.EqualValues(t, 2, f.state().Waiting)
		})
	}

	t.Run("at rest", func(t *testing.T) {
		f := settled(t, 3, 1, canaries)
		require.True(t, f.clusters[0].given().Permit.ValidAt(f.now))
		f.written = func(c *cluster, _ *v1alpha1.GitOpsTargetSpec) { assert.Fail(t, "written", c.name) }
		for _, paused := range []bool{true, false} {
			f.policy.Spec.Rollout.Paused = paused
			f.run(2)
		}
	})
}
