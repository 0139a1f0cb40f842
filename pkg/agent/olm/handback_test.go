package olm_test

import (
	"testing"
	"time"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// handBack makes the policy Unmanaged, and gives OLM time to plan again.
func (s *scene) handBack(t *testing.T) action.Finding {
	t.Helper()
	s.op.ManagementState = api.Unmanaged
	s.settle(t)
	s.Now = s.Now.Add(time.Minute)
	return s.ready(t)
}

func TestTheSubscriptionIsHandedBackAsItWasFound(t *testing.T) {
	for _, approval := range []ops.Approval{ops.ApprovalAutomatic, ops.ApprovalManual, ""} {
		t.Run(string(approval), func(t *testing.T) {
			s := newUntouchedScene()
			s.Index.Packages = []*olm.Package{newPackage(redhat, map[string][]rel{channels[0]: {v1}, channels[1]: {v1}})}
			s.addNeighbour(ops.ApprovalAutomatic)
			s.sub.Annotations = map[string]string{"theirs": "kept"}
			s.sub.Spec.InstallPlanApproval, s.sub.Spec.Config = approval, env("THEIRS", "1", "BOTH", "theirs")
			found := s.sub.DeepCopy()
			s.op.Acknowledge, s.op.Channel, s.op.Config = []api.SideEffect{api.SharedNamespace}, channels[1], env("BOTH", "first", "OURS", "1")
			s.settle(t)
			s.op.Config = env("BOTH", "second", "OURS", "1")
			s.settle(t)
			require.Equal(t, ops.ApprovalManual, s.sub.Spec.InstallPlanApproval)
			require.Equal(t, channels[1], s.sub.Spec.Channel)
			require.Equal(t, env("THEIRS", "1", "BOTH", "second", "OURS", "1"), s.sub.Spec.Config)

			assert.Equal(t, api.ReasonUnmanaged, s.handBack(t).Reason)
			assert.JSONEq(t, asJSON(t, found), asJSON(t, s.sub))
			assert.NotContains(t, asJSON(t, []any{s.Namespace, s.Groups}), api.Group)

			s.op.ManagementState = api.Managed
			s.settle(t)
			assert.Equal(t, ops.ApprovalManual, s.sub.Spec.InstallPlanApproval, "it can be adopted again")
		})
	}
}

func TestAChannelThatEndsBelowTheInstalledVersionIsNotHandedBack(t *testing.T) {
	s := newUntouchedScene()
	s.Index.Packages = []*olm.Package{newPackage(redhat, map[string][]rel{channels[0]: {v1}, channels[1]: {v1, v2}})}
	s.op.Channel, s.op.UpgradeApproval = channels[1], api.UpgradeNone
	s.settle(t)
	s.run(v2)

	index := s.Index
	s.Index = olm.Index{FailingSince: s.Now}
	assert.Equal(t, api.ReasonHandingBack, s.handBack(t).Reason)
	s.Index = index
	assert.Equal(t, api.ReasonUnmanaged, s.handBack(t).Reason)
	assert.Equal(t, channels[1], s.sub.Spec.Channel)
	assert.Equal(t, ops.ApprovalAutomatic, s.sub.Spec.InstallPlanApproval)
}

func TestOnlyAPlanThatNobodyWouldApproveIsDeletedAfterTheHandBack(t *testing.T) {
	for approval, left := range map[ops.Approval]int{ops.ApprovalAutomatic: 0, ops.ApprovalManual: 1} {
		s := newUntouchedScene()
		s.op.Acknowledge, s.op.UpgradeApproval = []api.SideEffect{api.SharedNamespace}, api.UpgradeNone
		s.list(v1, v2)
		s.sub.Annotations, s.sub.Spec.InstallPlanApproval = nil, ops.ApprovalAutomatic
		theirs := s.addNeighbour(approval)
		s.settle(t)
		s.offer(v2, theirs)
		assert.Equal(t, api.ReasonUnmanaged, s.handBack(t).Reason)
		assert.Len(t, s.Plans, left, "beside a %s neighbour", approval)
	}
}

func TestHandingBack(t *testing.T) {
	adopted := func(s *scene) {
		s.list(v1)
		s.sub.Annotations, s.sub.Spec.InstallPlanApproval = nil, ops.ApprovalAutomatic
		s.settle(t)
		s.op.ManagementState = api.Unmanaged
	}
	unrecorded := func(s *scene) {
		delete(s.sub.Annotations, api.Group+"/found")
		s.op.ManagementState, s.op.UpgradeApproval = api.Unmanaged, api.UpgradeNone
	}
	check(t, []example{
		{"an adopted Subscription", adopted, "installPlanApproval Manual to Automatic", ""},
		{"waits for a window", func(s *scene) { adopted(s); s.Window = window.State{Opens: s.Now.Add(time.Hour)} }, "", api.ReasonWaitingForWindow},
		{"and for a permit", func(s *scene) { adopted(s); s.withdrawPermit() }, "", api.ReasonWaitingForAdmission},
		{"and for a plan that is running", func(s *scene) { adopted(s); s.offer(v2).Spec.Approved = true }, "", api.ReasonHandingBack},
		{"with no record it stays Manual", unrecorded, "back (the agent's annotations)", api.ReasonUnmanaged},
		{"which is a fault if that holds others", func(s *scene) { unrecorded(s); s.addNeighbour(ops.ApprovalAutomatic) }, "", api.ReasonApprovalUnknown},
		{"unless the policy takes every upgrade", func(s *scene) {
			unrecorded(s)
			s.op.UpgradeApproval = api.UpgradeAutomatic
			s.addNeighbour(ops.ApprovalAutomatic)
		}, "installPlanApproval Manual to Automatic", ""},
		{"nothing is approved afterwards", func(s *scene) { s.sub.Annotations, s.op.ManagementState = nil, api.Unmanaged; s.offer(v2) }, "", api.ReasonUnmanaged},
		{"nor installed", func(s *scene) { s.empty(); s.op.ManagementState = api.Unmanaged }, "", api.ReasonOperatorNotFound},
		{"and a failure still shows", func(s *scene) {
			s.sub.Annotations, s.op.ManagementState, s.CSVs[0].Status.Phase = nil, api.Unmanaged, ops.CSVPhaseFailed
		}, "", api.ReasonOperatorFailed},
	})
}
