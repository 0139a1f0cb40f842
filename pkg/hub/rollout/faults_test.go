package rollout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

// A restore, or an add-on that is created again, leaves a cluster with no policy for a while.
func TestAHaltOutlastsATimeWithNoPolicy(t *testing.T) {
	for reason, named := range map[string]bool{
		v1alpha1.ReasonWaitingForOCM: false, v1alpha1.ReasonNoPolicy: false, v1alpha1.ReasonPolicyNotFound: true,
	} {
		t.Run(reason, func(t *testing.T) {
			f := settled(t, 3, 0, "maxConcurrency: 1")
			f.broken["1.0.2"] = true
			f.publish(2)
			f.run(30)
			require.Equal(t, v1alpha1.RolloutHalted, f.state().State)

			for _, c := range f.clusters {
				c.addOn++
			}
			in := &rollout.Input{Members: f.input().Members, Now: f.now}
			if named {
				in.Ref = f.ref()
			}
			for i := range in.Members {
				in.Members[i].Wanted = resolve.Result{Hold: &v1alpha1.Hold{Reason: reason}}
			}
			for i, d := range rollout.Decide(in).Decisions {
				if d.Write {
					f.clusters[i].target.Spec = d.Spec
				}
			}
			f.policy.Status = v1alpha1.GitOpsPolicyStatus{}

			f.run(30)
			assert.Equal(t, "2 1 1", f.versions())
			assert.Equal(t, v1alpha1.RolloutHalted, f.state().State)
		})
	}
}

func TestTheOnlyClusterOnlineSetsNoCeilingForAJoiner(t *testing.T) {
	f := settled(t, 2, 0, "")
	f.clusters[0].offline, f.clusters[1].installed = true, 99
	f.finish()
	joined := f.join()
	f.finish()
	assert.Equal(t, "1.0.1", joined.given().Operator.MaxVersion)
}

// A cluster that cannot reach its catalog is Compliant.
func TestACanaryThatLosesItsCatalogProvesNoRelease(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	canary := f.clusters[1]
	f.publish(2)
	f.step()
	require.Equal(t, "1.0.2", canary.given().Operator.MaxVersion)
	canary.head = 1
	f.run(30)
	assert.Equal(t, "1 1", f.versions())
	assert.Equal(t, v1alpha1.RolloutHalted, f.state().State)
	assert.Contains(t, f.state().Message, "(ShortOfDestination): it runs 1.0.1, and has yet to reach 1.0.2")

	canary.head = 2
	f.finish()
	assert.Equal(t, "2 2", f.versions())
}
