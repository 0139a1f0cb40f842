package rollout_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// forbidPermitChanges fails a test if any cluster's spec or permit changes from now on.
func (f *fleet) forbidPermitChanges() {
	f.written = func(c *cluster, next *v1alpha1.GitOpsTargetSpec) { assert.Equal(f.t, c.given(), next.Install, c.name) }
}

// forbidNewPermits fails a test if any cluster is given a permit from now on.
func (f *fleet) forbidNewPermits() {
	f.written = func(c *cluster, next *v1alpha1.GitOpsTargetSpec) {
		if next.Install.Permit.ValidAt(f.now) {
			assert.Equal(f.t, c.given().Permit, next.Install.Permit, c.name)
			assert.Equal(f.t, c.given().Revision, next.Install.Revision, c.name)
		}
	}
}

func (f *fleet) runUntilHalted() {
	f.runUntil(func() bool { return f.state().State == v1alpha1.RolloutHalted })
}

func TestANewAgentTakesItsTurns(t *testing.T) {
	f := settled(t, 5, 1, canaries+"maxConcurrency: 2")
	f.policy.Spec.MaintenanceWindows = daily("3", time.Hour)
	f.finish()
	f.forbidPermitChanges()
	f.agentImage = agent2
	f.run(2)
	assert.EqualValues(t, 4, f.state().Waiting)
	assert.Equal(t, v1alpha1.RolloutProgressing, f.state().State)
	assert.Equal(t, agent1, f.state().Completed.AgentImage)
	assert.Nil(t, f.clusters[0].target.Spec.Hold)
	assert.Equal(t, v1alpha1.Compliant, f.clusters[0].target.Status.Compliant)

	var stages []string
	for range 20 {
		f.step()
		stages = append(stages, f.agents())
	}
	assert.Equal(t, []string{"1 1 1 1 2", "2 2 1 1 2", "2 2 2 2 2"}, slices.Compact(stages))
	assert.Equal(t, v1alpha1.RolloutComplete, f.state().State)
	assert.Equal(t, agent2, f.state().Completed.AgentImage)
}

func TestWithoutARolloutANewAgentGoesAtOnceUnlessThePolicyIsUnusable(t *testing.T) {
	f := newFleet(t, 4, 0, "{remediationAction: enforce}")
	f.run(3)
	f.clusters[0].hold, f.clusters[1].hold = &v1alpha1.Hold{Reason: v1alpha1.ReasonInvalidSpec}, &v1alpha1.Hold{Reason: v1alpha1.ReasonPolicyNotFound}
	f.agentImage = agent2
	f.step()
	assert.Equal(t, "1 1 2 2", f.agents())
}

func TestAPauseStopsANewAgent(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	f.policy.Spec.Rollout.Paused, f.agentImage = true, agent2
	f.run(10)
	assert.Equal(t, "1 1", f.agents())
	assert.Equal(t, v1alpha1.RolloutPaused, f.state().State)
}

func TestABrokenAgentHaltsAtTheCanary(t *testing.T) {
	for _, image := range brokenAgents {
		for way, next := range map[string]string{"a fix": agent3, "a rollback": agent1} {
			t.Run(image+", "+way, func(t *testing.T) {
				f := settled(t, 3, 1, canaries)
				f.publish(2)
				f.finish()
				f.agentImage = image
				f.run(60)
				require.Equal(t, v1alpha1.RolloutHalted, f.state().State)
				assert.Equal(t, "1 1 "+strings.TrimPrefix(image, "agent:"), f.agents())
				assert.Nil(t, f.clusters[2].target.Spec.Admission.FailedVersion, "the operator is not to blame")

				joined := f.join()
				f.run(10)
				assert.Equal(t, agent1, joined.agent)
				assert.Equal(t, 2, joined.installed)

				f.agentImage = next
				f.finish()
				for _, c := range f.clusters {
					assert.Equal(t, next, c.agent, c.name)
				}
				assert.Empty(t, f.state().FailedVersions)
			})
		}
	}
}

func TestANewAgentSoaksFromItsFirstReport(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	canary := f.clusters[1]
	f.agentImage, canary.slowPull = agent2, true
	f.run(10)
	canary.slowPull = false
	f.runUntil(func() bool { return f.agents() == "2 2" })
	assert.GreaterOrEqual(t, f.now.Sub(canary.agentStarted), minSuccess)
}

func TestAnOutageOfANewAgentThatNoPassSawRestartsItsSoak(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	canary := f.clusters[1]
	f.agentImage = agent2
	f.run(4)
	canary.agentDown = true
	f.send(canary)
	f.observe(canary)
	canary.agentDown = false
	outage := f.now
	f.runUntil(func() bool { return f.agents() == "2 2" })
	assert.GreaterOrEqual(t, f.now.Sub(outage), minSuccess)
}

func TestAnAgentThatCrashesAfterItsCanarySucceededStopsTheRollout(t *testing.T) {
	f := settled(t, 4, 1, canaries+"maxConcurrency: 1")
	f.agentImage = agent2
	f.runUntil(func() bool { return f.agents() == "2 1 1 2" })
	f.clusters[3].agentDown = true
	f.step()
	assert.True(t, f.clusters[3].target.Spec.Admission.Running())
	f.runUntilHalted()
	assert.Equal(t, "2 1 1 2", f.agents())
}

func TestARollbackOfTheAgentWaitsForNeitherTheCanariesNorASlot(t *testing.T) {
	f := settled(t, 4, 1, canaries+"maxConcurrency: 2")
	f.clusters[0].slowPull, f.clusters[1].slowPull = true, true
	f.agentImage = agent2
	f.runUntilHalted()
	require.Equal(t, "2 2 1 2", f.agents())

	f.clusters[3].offline, f.agentImage = true, agent1
	f.policy.Spec.Rollout.MaxConcurrency.IntVal = 1
	f.step()
	assert.Equal(t, "1 1 1 1", f.agents())
}

func TestARevertOfTheSpecBringsNoAgentThatTheCanariesHaveNotRun(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	f.clusters[0].value = "bad"
	f.step()
	f.clusters[0].unhealthy = true
	f.runUntilHalted()
	f.clusters[0].value, f.agentImage = "", crashing
	f.run(40)
	assert.Empty(t, f.clusters[0].given().ClusterInfo.Environment)
	assert.Equal(t, "1 crashing", f.agents())
}

func TestANewAgentLiftsNoHaltAndPermitsNothing(t *testing.T) {
	for _, image := range append([]string{agent2}, brokenAgents...) {
		t.Run(image, func(t *testing.T) {
			// One cluster has failed. Then an edit that does not concern it waits for the canary, and for the others.
			f := settled(t, 3, 1, canaries+"maxConcurrency: 1")
			f.clusters[0].value, f.clusters[0].unhealthy = "bad", true
			f.runUntilHalted()
			f.clusters[1].value, f.clusters[2].value = "new", "new"
			f.step()

			f.forbidNewPermits()
			f.agentImage = image
			for range 60 {
				f.step()
				require.Equal(t, v1alpha1.RolloutHalted, f.state().State)
			}
			assert.Equal(t, image, f.clusters[2].target.Spec.AgentImage)
			assert.Equal(t, image == agent2, f.clusters[0].target.Spec.AgentImage == image, "a cluster that has failed gets an agent that works")
			assert.Equal(t, agent1, f.clusters[1].target.Spec.AgentImage)

			f.written, f.agentImage, f.clusters[0].unhealthy = nil, agent3, false
			f.finish()
			assert.Equal(t, "3 3 3", f.agents())
		})
	}
}

func TestAHaltByAnAgentSurvives(t *testing.T) {
	for name, lose := range losses {
		for kind, rules := range map[string]string{"canary": canaries, "cluster": ""} {
			t.Run(name+", failed "+kind, func(t *testing.T) {
				f := settled(t, 3, 1, rules+"maxConcurrency: 1")
				f.agentImage = crashing
				f.runUntilHalted()

				lose(f)
				f.join()
				f.run(60)
				assert.Equal(t, v1alpha1.RolloutHalted, f.state().State)
				assert.Equal(t, 1, strings.Count(f.agents(), "crashing"), f.agents())

				f.agentImage = agent1
				f.finish()
				assert.Equal(t, "1 1 1 1", f.agents())
			})
		}
	}
}

// asReleased takes out of a fleet's state all that the release without staged agents did not write, and
// upgrades the manager. The old agents go on running, and the hub cannot read their reports.
func (f *fleet) asReleased() {
	f.policy.Annotations, f.agentImage = nil, agent2
	if state := f.state(); state != nil {
		state.PassedVersions, state.FailedVersions, state.Completed.AgentImage = nil, nil, ""
	}
	for _, c := range f.clusters {
		spec, seen, install := &c.target.Spec, &c.target.Status, *c.given()
		install.Policy, install.Permit = "", nil
		spec.Install, spec.AgentImage, spec.Promoted = &install, "", nil
		if a := spec.Admission; a != nil {
			spec.Admission = &v1alpha1.Admission{
				Rollout: a.Rollout, Since: a.Since, WaitingSince: a.WaitingSince, Retry: a.Retry, Result: a.Result, Reason: a.Reason, Message: a.Message,
			}
		}
		seen.UpgradeStatus, seen.Agent, seen.AgentHealthySince, seen.LastHealthySince = v1alpha1.UpgradeStatus{}, v1alpha1.AgentInfo{}, nil, nil
		c.slowPull, c.unreadable = true, true
	}
	f.write(f.decide(f.input()))
}

func (f *fleet) replaceReleasedAgents() {
	f.run(5)
	for _, c := range f.clusters {
		c.slowPull, c.unreadable = false, false
	}
	f.run(2)
}

func TestAnUpgradeFromTargetsWithNoImageKeepsAHalt(t *testing.T) {
	f := settled(t, 5, 1, canaries+"maxConcurrency: 2")
	f.publish(2)
	f.runUntil(func() bool { return f.clusters[4].installed == 2 })
	f.clusters[0].unhealthy, f.clusters[2].windowShut = true, true
	f.clusters[3].offline = true
	f.runUntilHalted()
	f.clusters[3].offline = false
	f.run(3)
	require.Equal(t, "2 2 1 1 2", f.versions())
	record := func(c *cluster) string {
		a := c.target.Spec.Admission
		return fmt.Sprint(a.Since, a.Result, c.target.Status.HealthySince, c.given().Revision)
	}
	before := f.each(record)

	f.policy.Spec.Rollout.Paused = true
	f.asReleased()
	assert.Equal(t, "2 2 2 2 2", f.agents(), "not even a pause keeps an agent that obeys no permit")
	f.policy.Spec.Rollout.Paused = false
	f.forbidNewPermits()
	f.replaceReleasedAgents()
	f.clusters[2].windowShut = false
	for range 40 {
		f.step()
		require.Equal(t, v1alpha1.RolloutHalted, f.state().State)
	}
	assert.Equal(t, before, f.each(record))
	assert.Equal(t, "2 2 1 1 2", f.versions())
	assert.Equal(t, agent2, f.state().Completed.AgentImage)
}

func TestAnUpgradeFromTargetsWithNoImageKeepsASoak(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	f.policy.Spec.Rollout.MinSuccessTime.Duration = time.Hour
	f.publish(2)
	f.run(30)
	healthySince := f.clusters[1].target.Status.HealthySince

	f.asReleased()
	f.replaceReleasedAgents()
	f.runUntil(func() bool { return f.clusters[0].given().Operator.MaxVersion == "1.0.2" })
	assert.Equal(t, time.Hour, f.now.Sub(healthySince.Time))
}

func TestAnUpgradeFromTargetsWithNoImageStartsNoAdmission(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	f.clusters[0].offline, f.clusters[0].value = true, "new"
	f.finish()
	before := f.clusters[1].target.Spec.Admission.Since

	f.asReleased()
	f.clusters[0].offline = false
	f.replaceReleasedAgents()
	assert.Equal(t, before, f.clusters[1].target.Spec.Admission.Since)
	assert.Equal(t, "new", f.clusters[0].given().ClusterInfo.Environment)
}
