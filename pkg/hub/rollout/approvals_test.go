package rollout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
)

// awaitingApproval returns a fleet on 1.0.1 whose policy is None, and whose catalogs have 1.0.4.
func awaitingApproval(t *testing.T) *fleet {
	f := settled(t, 3, 1, canaries+"maxConcurrency: 1")
	f.policy.Spec.Operator.UpgradeApproval = v1alpha1.UpgradeNone
	f.finish()
	f.publish(4)
	f.finish()
	require.Equal(t, "1 1 1", f.versions())
	return f
}

func TestAnApprovalLeadsToExactlyItsVersionThroughTheRollout(t *testing.T) {
	f := awaitingApproval(t)
	f.clusters[1].head = 2
	f.approve(3)
	f.run(3)
	assert.Equal(t, "1 1 3", f.versions())
	f.finish()
	assert.Equal(t, "3 1 3", f.versions(), "a catalog that lacks the version gives its cluster no other")
	assert.Equal(t, "alex", f.lastRecord().Approvals[0].ApprovedBy)

	f.publish(4)
	f.finish()
	assert.Equal(t, "3 3 3", f.versions())
	joiner := f.join()
	f.finish()
	assert.Equal(t, 3, joiner.installed)
}

func TestAnApprovalWidensNothing(t *testing.T) {
	for name, limit := range map[string]func(*v1alpha1.OperatorSpec){
		"versions":   func(op *v1alpha1.OperatorSpec) { op.Versions = []string{"1.0.x"} },
		"maxVersion": func(op *v1alpha1.OperatorSpec) { op.MaxVersion = version(4) },
		"channel":    func(op *v1alpha1.OperatorSpec) { op.Channel = channelOf(4) },
	} {
		t.Run(name, func(t *testing.T) {
			f := awaitingApproval(t)
			limit(&f.policy.Spec.Operator)
			f.publish(101)
			f.approve(101)
			f.finish()
			assert.Equal(t, "1 1 1", f.versions())
		})
	}
}

func TestWhatStopsAnApprovedUpgrade(t *testing.T) {
	for name, stop := range map[string]func(*fleet){
		"deleting the approval": func(f *fleet) { f.deleteApproval(f.approvals[0]) },
		"a pause":               func(f *fleet) { f.policy.Spec.Rollout.Paused = true },
		"inform":                func(f *fleet) { f.policy.Spec.RemediationAction = v1alpha1.Inform },
	} {
		t.Run(name, func(t *testing.T) {
			f := awaitingApproval(t)
			f.approve(3)
			next := f.clusters[0]
			f.runUntil(func() bool { return next.target.Spec.Admission.Running() })
			next.agentDown = true
			stop(f)
			f.step()
			next.agentDown = false
			f.run(60)
			assert.Equal(t, "1 1 3", f.versions())
		})
	}
}

func TestAClusterBelowMinVersionIsNonCompliantAndStillTakesItsTurn(t *testing.T) {
	f := awaitingApproval(t)
	f.policy.Spec.Rollout.Paused, f.minVersion = true, version(2)
	f.run(3)
	assert.EqualValues(t, 3, f.policy.Status.Clusters.NonCompliant)
	assert.Equal(t, v1alpha1.ReasonBelowMinVersion, f.policy.Status.NeedsAttention[0].Reason)

	f.policy.Spec.Rollout.Paused = false
	f.edit("b")
	f.finish()
	assert.Equal(t, "b b b", f.edits())
	assert.Equal(t, "1 1 1", f.versions(), "it approves nothing")
	f.approve(2)
	f.finish()
	assert.Equal(t, v1alpha1.Compliant, f.policy.Status.Compliant)
}

func TestAnApprovalThatIsRuledOutHidesNoOther(t *testing.T) {
	f := awaitingApproval(t)
	f.policy.Spec.Operator.MaxVersion = version(2)
	f.approve(2)
	f.approve(3)
	f.finish()
	assert.Equal(t, "2 2 2", f.versions())
}

func TestARunOutlastsARestoreOfItsApprovalsWithoutStatus(t *testing.T) {
	f := ringed(t, canaries, ringOne, manual)
	f.policy.Spec.Operator.UpgradeApproval = v1alpha1.UpgradeNone
	f.publish(2)
	f.approve(2)
	f.runUntilSignOff()
	run, checked := f.signOff("rest").Spec.Rollout, f.approvals
	var restored []*v1alpha1.GitOpsApproval
	for _, a := range checked {
		restored = append(restored, &v1alpha1.GitOpsApproval{ObjectMeta: a.ObjectMeta, Spec: a.Spec})
	}
	f.approvals = approval.NewSet(restored)
	f.run(5)
	assert.Equal(t, "1 1 2 2 2", f.versions(), "nothing is admitted under an approval that is not on record")
	f.approvals = checked
	f.finish()
	assert.Equal(t, []string{run, "2 2 2 2 2"}, []string{f.state().Run.Name, f.versions()})
}

func TestAnApprovalOnAnAutomaticPolicyStartsNoRun(t *testing.T) {
	f := ringed(t, canaries, ringOne, manual)
	f.publish(2)
	f.runUntilSignOff()
	run := f.state().Run.Name
	f.approve(2)
	f.run(2)
	assert.Equal(t, run, f.state().Run.Name)
}
