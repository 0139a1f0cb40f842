package rollout_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

// slowFeedback has its two causes, as values of the fleet's oldKlusterlets.
var slowFeedback = map[string]bool{"an old hub": false, "old klusterlets under a new hub": true}

func TestAnOldReportIsNoSuccess(t *testing.T) {
	for name, oldKlusterlets := range slowFeedback {
		t.Run(name, func(t *testing.T) {
			f := settled(t, 2, 1, canaries)
			canary := f.clusters[1]
			f.feedbackAge, f.oldKlusterlets = oldHubFeedbackAge, oldKlusterlets
			f.publish(2)
			f.runUntil(func() bool {
				return canary.installed == 2 && canary.target.Status.InstalledVersion == "1.0.2" && canary.target.Status.HealthySince != nil
			})

			// The hub hears of this only after minSuccessTime, by its own clock.
			f.run(1)
			canary.unhealthy = true
			f.runUntilHalted()
			assert.Empty(t, f.clusters[0].given().Operator.MaxVersion)
			assert.NotContains(t, fmt.Sprint(f.state().PassedVersions), "1.0.2")
		})
	}
}

func TestAPromotionSoaksForTheAgeOfTheReportsToo(t *testing.T) {
	for name, oldKlusterlets := range slowFeedback {
		t.Run(name, func(t *testing.T) {
			dev, prod, _ := promoting(t)
			dev.feedbackAge, prod.feedbackAge = oldHubFeedbackAge, oldHubFeedbackAge
			dev.oldKlusterlets, prod.oldKlusterlets = oldKlusterlets, oldKlusterlets
			prod.step()
			prod.runUntil(func() bool { return len(prod.promoted()) > 0 })
			assert.Equal(t, time.Hour+oldHubFeedbackAge, prod.now.Sub(dev.clusters[0].target.Status.HealthySince.Time))
		})
	}
}

func TestNothingIsPromotedFromAStatusThatAwaitsAnAnswer(t *testing.T) {
	dev, prod, _ := promoting(t)
	prod.run(50)
	promotes := func() bool {
		in := prod.input()
		in.Now = in.Now.Add(2 * time.Hour)
		return len(rollout.Decide(in).Status.Promoted) > 0
	}
	require.True(t, promotes())
	dev.clusters[0].target.Generation++
	assert.False(t, promotes())
}

func TestAClusterThatNeverAnswersFailsAtItsDeadline(t *testing.T) {
	for _, age := range []time.Duration{0, oldHubFeedbackAge} {
		t.Run(age.String(), func(t *testing.T) {
			f := settled(t, 1, 0, "")
			c := f.clusters[0]
			f.feedbackAge, c.unreadable = age, true
			f.edit("b")
			f.step()
			admitted := f.now
			assert.Equal(t, admitted.Add(deadline+age), c.given().Permit.Until.Time)
			f.step()
			require.NotEqual(t, c.target.Generation, c.target.Status.ObservedGeneration, "no status is written at first")

			f.runUntilHalted()
			assert.WithinRange(t, f.now, admitted.Add(deadline+age), admitted.Add(deadline+age+tick))
			assert.Equal(t, v1alpha1.ReasonProgressDeadlineExceeded, f.state().Failures[0].Reason)
		})
	}
}
