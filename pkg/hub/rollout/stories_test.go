package rollout_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

const (
	policyWith = "{remediationAction: enforce, operator: {upgradeApproval: Automatic}, clusterInfo: {data: {edit: a}}, rollout: {minSuccessTime: 3m, progressDeadline: 15m, %s}}"
	canaries   = "canaries: {matchLabels: {canary: 'true'}}, "
)

// settled returns a fleet that has completed its first rollout, of edit a and version 1.0.1.
func settled(t *testing.T, size, canaries int, rules string) *fleet {
	t.Helper()
	f := newFleet(t, size, canaries, fmt.Sprintf(policyWith, rules))
	f.finish()
	return f
}

func TestCanariesGoFirstAndThenABatchAtATime(t *testing.T) {
	f := settled(t, 5, 1, canaries+"maxConcurrency: 30%")
	f.edit("b")
	var stages []string
	for range 20 {
		if f.step(); len(stages) == 0 || stages[len(stages)-1] != f.edits() {
			stages = append(stages, f.edits())
		}
	}
	assert.Equal(t, []string{"a a a a b", "b b a a b", "b b b b b"}, stages)
	assert.Equal(t, v1alpha1.RolloutComplete, f.state().State)
	assert.EqualValues(t, 2, f.state().Completed.Number)
	assert.Empty(t, f.state().Message, "a complete rollout waits for nothing")
}

func TestFailuresHaltAndTheFailedGoFirst(t *testing.T) {
	f := settled(t, 5, 0, "maxConcurrency: 1, maxFailures: 1")
	f.clusters[0].offline = true
	f.edit("stall")
	f.run(30)
	assert.Equal(t, "a stall stall a a", f.edits())
	stalled := meta.FindStatusCondition(f.policy.Status.Conditions, v1alpha1.ConditionStalled)
	require.NotNil(t, stalled)
	assert.Equal(t, v1alpha1.ReasonRolloutHalted, stalled.Reason)
	assert.Contains(t, stalled.Message, "c0001, c0002")
	assert.Equal(t, v1alpha1.ReasonNoAllowedVersion, f.state().Failures[0].Reason)

	f.clusters[0].offline = false
	f.edit("stall-again")
	f.run(30)
	assert.Equal(t, "a stall-again stall-again a a", f.edits(), "an edit that is no fix reaches no one new")

	f.edit("b")
	f.step()
	assert.Equal(t, "a b stall-again a a", f.edits())
	f.finish()
	assert.Equal(t, "b b b b b", f.edits())
}

func TestACanaryThatTheChangeDoesNotTouch(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	f.clusters[0].value = "new"
	f.step()
	assert.Equal(t, "new", f.clusters[0].given().ClusterInfo.Environment, "a healthy one counts")
	f.finish()

	f.clusters[0].value, f.clusters[1].offline = "newer", true
	f.run(20)
	assert.Equal(t, "new", f.clusters[0].given().ClusterInfo.Environment)
	assert.Equal(t, v1alpha1.RolloutHalted, f.state().State, "an offline one times out")
	assert.Contains(t, f.state().Message, v1alpha1.ReasonClusterOffline)

	f.clusters[1].offline = false
	f.finish()
	assert.Equal(t, "newer", f.clusters[0].given().ClusterInfo.Environment)
}

func TestNoCanaryMeansNoRollout(t *testing.T) {
	f := newFleet(t, 2, 0, fmt.Sprintf(policyWith, canaries))
	f.run(5)
	assert.Equal(t, "nothing nothing", f.edits())
	assert.Equal(t, v1alpha1.RolloutHalted, f.state().State)
	assert.Contains(t, f.state().Message, "canary=true")
}

func TestInformSucceedsOnceEvaluated(t *testing.T) {
	f := newFleet(t, 3, 0, "{clusterInfo: {data: {edit: stall}}, rollout: {maxConcurrency: 1, minSuccessTime: 1h}}")
	f.run(4)
	assert.Equal(t, v1alpha1.RolloutComplete, f.state().State)
	assert.Equal(t, v1alpha1.NonCompliant, f.policy.Status.Compliant)
}

func TestJoiningAndFlickeringDoNotBypassAHalt(t *testing.T) {
	f := settled(t, 3, 1, canaries)
	f.broken["1.0.2"] = true
	f.publish(2)
	f.run(20)
	f.edit("b")
	f.run(20)
	require.Equal(t, v1alpha1.RolloutHalted, f.state().State)

	f.join()
	f.clusters[0].departed, f.clusters[2].departed = true, true
	f.run(5)
	for _, c := range f.clusters {
		c.departed = false
		c.addOn++
	}
	f.run(30)
	assert.Equal(t, "a a b a", f.edits())
	assert.Equal(t, "1 1 2 1", f.versions())

	f.publish(3)
	f.finish()
	assert.Equal(t, "3 3 3 3", f.versions())
}

func TestAReleaseWaitsForTheCanarysCatalog(t *testing.T) {
	f := settled(t, 2, 1, canaries)
	assert.Equal(t, v1alpha1.HoldUpgrades, f.clusters[0].given().Hold)
	f.clusters[0].head = 99
	f.run(30)
	assert.Equal(t, "1 1", f.versions())
	assert.Equal(t, v1alpha1.HoldUpgrades, f.clusters[1].given().Hold, "one cluster's report raises no other's ceiling")
	assert.Contains(t, f.state().Message, "waiting for a canary to be offered 1.0.99")
}

func TestAnOfferThatThePolicyForbidsIsNoChange(t *testing.T) {
	f := settled(t, 2, 0, "")
	f.policy.Spec.Operator.MaxVersion = "1.0.2"
	f.publish(2)
	f.finish()
	revision := f.clusters[0].given().Revision
	f.publish(3)
	f.finish()
	assert.Equal(t, revision, f.clusters[0].given().Revision)
	assert.Equal(t, v1alpha1.Compliant, f.policy.Status.Compliant)
}

func promoting(t *testing.T) (dev, prod *fleet, promotion func() string) {
	t.Helper()
	dev = newFleet(t, 2, 1, fmt.Sprintf(policyWith, canaries))
	dev.policy.Name = "dev"
	prod = newFleet(t, 2, 0, fmt.Sprintf(policyWith, "maxConcurrency: 1, promoteFrom: {name: dev, soakTime: 1h}"))
	prod.source = dev
	return dev, prod, func() string {
		return meta.FindStatusCondition(prod.policy.Status.Conditions, v1alpha1.ConditionPromoted).Reason
	}
}

func TestProdTakesWhatHasSoakedInDev(t *testing.T) {
	dev, prod, promotion := promoting(t)
	prod.run(50)
	assert.Equal(t, v1alpha1.ReasonSoaking, promotion())
	assert.Equal(t, "0 0", prod.versions())
	assert.Equal(t, v1alpha1.Pending, prod.policy.Status.Compliant)
	assert.Zero(t, prod.state().Failed)
	prod.run(40)
	assert.Equal(t, "1 1", prod.versions())

	dev.broken["1.0.2"] = true
	dev.publish(2)
	prod.publish(2)
	prod.join()
	prod.run(120)
	assert.Equal(t, "1 2", dev.versions())
	assert.Equal(t, "1 1 1", prod.versions())
	assert.Equal(t, v1alpha1.ReasonSourceNotHealthy, promotion())

	dev.publish(3)
	prod.publish(3)
	prod.policy.Spec.Operator.MaxVersion = "1.0.1"
	prod.run(120)
	assert.Equal(t, v1alpha1.ReasonPromoted, promotion())
	assert.Equal(t, "1 1 1", prod.versions(), "maxVersion overrules the promotion")
	prod.policy.Spec.Operator.MaxVersion = ""
	prod.finish()
	assert.Equal(t, "3 3 3", prod.versions())

	// Neither a failing source nor the loss of the status takes the promotion back.
	dev.clusters[0].offline = true
	prod.policy.Status = v1alpha1.GitOpsPolicyStatus{}
	prod.publish(4)
	prod.join()
	prod.finish()
	assert.Equal(t, "3 3 3 3", prod.versions())
}

func TestASourceThatPromotesNothingIsReported(t *testing.T) {
	for reason, spoil := range map[string]func(dev, prod *fleet){
		v1alpha1.ReasonSourceNotFound:   func(_, prod *fleet) { prod.source = nil },
		v1alpha1.ReasonSourceEmpty:      func(dev, _ *fleet) { dev.clusters = nil },
		v1alpha1.ReasonSourceNotHealthy: func(dev, _ *fleet) { dev.clusters[0].offline = true },
		v1alpha1.ReasonSourceMismatch:   func(_, prod *fleet) { prod.policy.Spec.Operator.Channel = "gitops-1.14" },
		v1alpha1.ReasonPromotionCycle:   func(dev, prod *fleet) { dev.policy.Name = prod.policy.Name },
	} {
		dev, prod, promotion := promoting(t)
		spoil(dev, prod)
		prod.run(120)
		assert.Equal(t, reason, promotion())
		assert.Equal(t, "0 0", prod.versions(), reason)
	}
}

func TestFollowSourcesEndsAtARepeat(t *testing.T) {
	sources := map[string]string{"a": "b", "b": "c", "c": "b", "d": "missing"}
	lookUp := func(ref v1alpha1.PolicyReference) *v1alpha1.GitOpsPolicy {
		if sources[ref.Name] == "" {
			return nil
		}
		return &v1alpha1.GitOpsPolicy{Spec: v1alpha1.GitOpsPolicySpec{Rollout: &v1alpha1.Rollout{PromoteFrom: &v1alpha1.PromoteFrom{Name: sources[ref.Name]}}}}
	}
	assert.Equal(t, []v1alpha1.PolicyReference{{Name: "b"}, {Name: "c"}}, rollout.FollowSources(lookUp(v1alpha1.PolicyReference{Name: "a"}), lookUp))
	assert.Empty(t, rollout.FollowSources(lookUp(v1alpha1.PolicyReference{Name: "d"}), lookUp))
}
