package rollout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// losses are the ways in which a hub loses part of a rollout's state.
var losses = map[string]func(*fleet){
	"a restore without the status":  (*fleet).recreatePolicy,
	"a restore without the targets": (*fleet).restoreWithoutTargets,
	"a move from the chart to Git":  (*fleet).moveToGit,
}

func TestAHaltSurvives(t *testing.T) {
	for name, lose := range losses {
		for kind, rules := range map[string]string{"canary": canaries, "cluster": ""} {
			t.Run(name+", failed "+kind, func(t *testing.T) {
				f := settled(t, 4, 1, rules+"maxConcurrency: 1")
				f.broken["1.0.2"] = true
				f.publish(2)
				f.run(30)
				require.Equal(t, v1alpha1.RolloutHalted, f.state().State)
				before := f.versions()

				lose(f)
				f.run(120)
				assert.Equal(t, before, f.versions())
				assert.Equal(t, v1alpha1.RolloutHalted, f.state().State)

				f.publish(3)
				f.finish()
				assert.Equal(t, "3 3 3 3", f.versions())
			})
		}
	}
}

func TestAPromotionSurvives(t *testing.T) {
	for name, lose := range losses {
		t.Run(name, func(t *testing.T) {
			dev, prod, _ := promoting(t)
			prod.run(90)
			prod.policy.Spec.Rollout.Paused = true
			dev.publish(2)
			prod.publish(2)
			prod.run(90)
			require.Equal(t, []string{"1.0.2"}, prod.promoted())

			dev.clusters[0].offline = true
			lose(prod)
			prod.policy.Spec.Rollout.Paused = false
			prod.finish()
			assert.Equal(t, "2 2", prod.versions())
		})
	}
}

func TestWithNoRecordARolloutStartsAgainAtTheCanaries(t *testing.T) {
	for name, record := range map[string]string{"missing": "", "damaged": `{"policy": "apps/prod", "fail`} {
		t.Run(name, func(t *testing.T) {
			f := settled(t, 3, 1, canaries)
			f.broken["1.0.2"] = true
			f.publish(2)
			f.run(30)
			f.restoreWithoutTargets()
			f.policy.Annotations[v1alpha1.RolloutRecordAnnotation] = record
			f.run(120)
			assert.Equal(t, "1 1 2", f.versions())
			assert.Equal(t, v1alpha1.RolloutHalted, f.state().State)
		})
	}
}

func TestACopyOfAPolicyInheritsNoRecord(t *testing.T) {
	f := settled(t, 2, 0, "maxConcurrency: 1")
	f.edit("stall")
	f.run(10)
	require.Equal(t, v1alpha1.RolloutHalted, f.state().State)

	copied := newFleet(t, 2, 0, "{remediationAction: enforce, rollout: {}}")
	copied.policy.Name, copied.policy.Annotations = "copy", f.policy.Annotations
	copied.step()
	assert.Zero(t, copied.state().Failed)
	assert.Empty(t, copied.policy.Annotations[v1alpha1.RolloutRecordAnnotation])
}
