package rollout_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// withAndWithoutARollout runs a test on three settled clusters, of which the last is the canary if there is a rollout.
func withAndWithoutARollout(t *testing.T, test func(t *testing.T, f *fleet)) {
	for name, rules := range map[string]bool{"with a rollout": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			f := settled(t, 3, 1, canaries)
			if !rules {
				f.policy.Spec.Rollout = nil
				f.run(3)
			}
			test(t, f)
		})
	}
}

func TestFrozenClustersKeepTheirSpecAndVersionUntilTheEnd(t *testing.T) {
	withAndWithoutARollout(t, func(t *testing.T, f *fleet) {
		revision := f.clusters[0].given().Revision
		f.freeze("year-end", 0, time.Hour)
		f.run(2)
		assert.Equal(t, revision, f.clusters[0].given().Revision, "a freeze is no change to roll out")
		f.publish(2)
		f.edit("b")
		f.agentImage = agent2
		f.run(57)
		assert.Equal(t, []string{"a a a", "1 1 1", "1 1 1"}, []string{f.edits(), f.versions(), f.agents()})
		assert.Equal(t, v1alpha1.ReasonHeldByFreeze, f.clusters[0].target.Spec.Hold.Reason)

		f.run(30)
		assert.Equal(t, []string{"b b b", "2 2 2", "2 2 2"}, []string{f.edits(), f.versions(), f.agents()})
	})
}

func TestAFreezeHoldsWithTheHubDown(t *testing.T) {
	withAndWithoutARollout(t, func(t *testing.T, f *fleet) {
		f.freeze("year-end", 5*time.Minute, time.Hour)
		f.run(2)
		for _, c := range f.clusters {
			c.cutOff = true
		}
		f.run(5)
		f.publish(2)
		f.run(50)
		assert.Equal(t, "1 1 1", f.versions())
	})
}

func TestAPermitEndsWhereAFreezeStarts(t *testing.T) {
	f := settled(t, 1, 0, "")
	f.freeze("year-end", 5*time.Minute, time.Hour)
	f.edit("b")
	f.step()
	assert.Equal(t, f.policy.Spec.Freezes[0].Start.Time, f.clusters[0].given().Permit.Until.Time)
}

func TestWithdrawalsAndFirstInstallsGoOnInAFreeze(t *testing.T) {
	withAndWithoutARollout(t, func(t *testing.T, f *fleet) {
		f.freeze("year-end", 0, time.Hour)
		joiner := f.join()
		f.run(15)
		assert.Equal(t, 1, joiner.installed)

		f.policy.Spec.RemediationAction = v1alpha1.Inform
		f.step()
		for _, c := range f.clusters {
			assert.False(t, c.given().Enforced(), c.name)
		}
	})
}

func TestAnExemptionHoldsUpNoOtherClusterAndEndsByItself(t *testing.T) {
	f := ringed(t, canaries, ringOne, "{name: rest}")
	second := f.join()
	second.canary = true
	f.finish()
	f.freeze("retail", 0, 3*time.Hour, f.clusters[0], f.clusters[2], second)
	f.publish(2)
	f.finish()
	assert.Equal(t, "1 2 1 2 2 1", f.versions())
	f.run(180)
	assert.Equal(t, "2 2 2 2 2 2", f.versions())
}

func TestAnExemptionHoldsUpNoPromotion(t *testing.T) {
	dev, prod, _ := promoting(t)
	prod.run(90)
	dev.freeze("retail", 0, 24*time.Hour, dev.clusters[0])
	dev.publish(2)
	prod.publish(2)
	prod.run(90)
	assert.Equal(t, []string{"1 2", "2 2"}, []string{dev.versions(), prod.versions()})
}

func TestAnExemptionEndsNoHalt(t *testing.T) {
	f := settled(t, 3, 2, canaries)
	f.clusters[2].unhealthy = true
	f.edit("b")
	f.runUntilHalted()
	f.freeze("retail", 0, time.Hour, f.clusters[2])
	f.run(30)
	assert.Equal(t, "a b b", f.edits())
}

func TestNothingSpreadsWhileEveryCanaryIsExempt(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	f.freeze("retail", 0, time.Hour, f.clusters[1])
	f.edit("b")
	f.run(30)
	assert.Equal(t, "a a", f.edits())
	assert.Contains(t, f.state().Message, "every canary is exempt")
}

func TestAnApprovalOverridesOnlyItsFreezesAndOnlyForItsVersion(t *testing.T) {
	withAndWithoutARollout(t, func(t *testing.T, f *fleet) {
		f.policy.Spec.Operator.UpgradeApproval = v1alpha1.UpgradeNone
		f.run(20)
		f.freeze("year-end", 0, 24*time.Hour)
		f.freeze("retail", 0, 24*time.Hour, f.clusters[0])
		f.publish(4)
		f.approve(2)
		f.run(20)
		require.Equal(t, "1 1 1", f.versions())

		f.approve(3, "year-end")
		f.run(30)
		assert.Equal(t, "1 3 3", f.versions())

		f.approve(4)
		f.edit("b")
		f.run(30)
		assert.Equal(t, []string{"1 3 3", "a a a"}, []string{f.versions(), f.edits()})
	})
}

func TestAnOverrideCoversTheMoveToItsVersionsChannel(t *testing.T) {
	f := on119(t, redHat, 2, 1, canaries)
	f.freeze("year-end", 0, 24*time.Hour)
	f.publish(2005)
	f.policy.Spec.Operator.Channel, f.policy.Spec.Operator.MaxVersion = channelOf(2003), version(2003)
	f.approve(2003, "year-end")
	f.finish()
	assert.Equal(t, "2003 2003", f.versions())
	assert.NotNil(t, f.clusters[0].given().FreezeAt(f.now))
}

func TestASignOffOverridesAFreezeUpToItsStage(t *testing.T) {
	f := ringed(t, canaries, ringOne, manual)
	f.freeze("year-end", 0, 24*time.Hour)
	f.edit("b")
	f.run(5)
	assert.Contains(t, f.state().Message, "waiting for the end of freeze year-end")
	f.signOff("one", "year-end")
	f.run(60)
	assert.Equal(t, "a a b b b", f.edits())
	f.edit("c")
	f.run(60)
	assert.Equal(t, "a a b b b", f.edits())
}

func TestANewClusterIsInstalledWhileAFreezeHoldsAnEdit(t *testing.T) {
	f := settled(t, 3, 1, canaries)
	f.freeze("year-end", 0, time.Hour)
	f.edit("b")
	joiner := f.join()
	f.run(15)
	assert.Equal(t, []any{"a", 1}, []any{joiner.applied, joiner.installed})
}

func TestAFrozenClusterWhoseOperatorWasDeletedKeepsItsSpec(t *testing.T) {
	withAndWithoutARollout(t, func(t *testing.T, f *fleet) {
		c := f.clusters[0]
		f.freeze("retail", 0, time.Hour, c)
		f.edit("b")
		f.run(15)
		c.target = c.target.DeepCopy()
		c.target.Annotations = map[string]string{v1alpha1.HistoryAnnotation: `{"versions": [{"to": "1.0.1"}]}`}
		c.installed = 0
		f.run(5)
		assert.Equal(t, "a", editOf(c.given()))
	})
}
