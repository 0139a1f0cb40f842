package rollout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const withApplications = canaries + "applications: {}"

func TestAReleaseThatBreaksApplicationsHaltsTheRollout(t *testing.T) {
	f := settled(t, 2, 1, withApplications)
	f.breaksApplications = map[string]int32{version(2): 1}
	f.publish(2)
	f.runUntilHalted()
	assert.Equal(t, v1alpha1.ReasonApplicationsBroken, f.state().Failures[0].Reason)
	assert.Contains(t, f.state().Message, "team/shop")

	f.edit("b")
	f.run(30)
	f.restoreWithoutTargets()
	f.run(30)
	assert.Equal(t, "1 2", f.versions(), "neither an edit nor a restore turns them into Applications that were broken before")

	f.publish(3)
	f.finish()
	assert.Equal(t, "3 3", f.versions())
	assert.Nil(t, f.clusters[1].given().Applications, "the agent may stop watching")
}

func TestApplicationsThatDoNotFailARollout(t *testing.T) {
	for name, given := range map[string]func(*fleet){
		"broken before":    func(f *fleet) { f.clusters[1].brokenApplications, f.breaksApplications = 3, nil },
		"within maxBroken": func(f *fleet) { f.policy.Spec.Rollout.Applications.MaxBroken = 2 },
		"with no gate":     func(f *fleet) { f.policy.Spec.Rollout.Applications = nil },
		"after maxBroken is raised": func(f *fleet) {
			f.runUntilHalted()
			f.policy.Spec.Rollout.Applications.MaxBroken = 2
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := settled(t, 2, 1, withApplications)
			f.breaksApplications = map[string]int32{version(2): 2}
			f.publish(2)
			given(f)
			f.finish()
			assert.Equal(t, "2 2", f.versions())
		})
	}
}

func TestProgressingApplicationsHaveUntilTheDeadline(t *testing.T) {
	f := settled(t, 2, 1, withApplications)
	f.clusters[1].progressingApplications = 1
	f.edit("b")
	f.run(12)
	assert.Equal(t, v1alpha1.Progress{Waiting: 1, InProgress: 1}, f.state().Progress)
	f.runUntilHalted()
	assert.Contains(t, f.state().Message, "(ApplicationsBroken)")

	f.clusters[1].progressingApplications = 0
	f.finish()
	assert.Equal(t, "b b", f.edits())
}

func TestAReleaseThatBreaksApplicationsIsNotPromoted(t *testing.T) {
	dev, prod, promotion := promoting(t)
	dev.policy.Spec.Rollout.Applications, dev.clusters[0].canary = &v1alpha1.ApplicationGate{}, true
	prod.run(90)
	dev.breaksApplications = map[string]int32{version(2): 1}
	dev.publish(2)
	prod.publish(2)
	prod.run(180)
	assert.Equal(t, []string{"2 2", "1 1", v1alpha1.ReasonSourceNotHealthy}, []string{dev.versions(), prod.versions(), promotion()})
}

func TestAClusterWhoseApplicationsBrokeIsNotCompliantWithinTheBudget(t *testing.T) {
	f := settled(t, 2, 1, withApplications+", maxFailures: 1")
	f.edit("b")
	f.runUntil(func() bool { return f.clusters[0].applied == "b" })
	f.clusters[0].brokenApplications = 1
	f.run(30)
	assert.Equal(t, []any{v1alpha1.RolloutComplete, v1alpha1.NonCompliant}, []any{f.state().State, f.policy.Status.Compliant})
	f.clusters[0].brokenApplications = 0
	f.run(30)
	assert.Equal(t, v1alpha1.Compliant, f.policy.Status.Compliant)
}
