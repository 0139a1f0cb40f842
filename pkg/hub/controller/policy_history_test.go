package controller

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/history"
)

func (h *fakePolicyHub) ApprovalsOf(v1alpha1.PolicyReference) []*v1alpha1.GitOpsApproval {
	return lockedGet(h, func() []*v1alpha1.GitOpsApproval { return h.approvals })
}

func (h *fakePolicyHub) RolloutsOf(ref v1alpha1.PolicyReference) []*v1alpha1.GitOpsRollout {
	return lockedGet(h, func() []*v1alpha1.GitOpsRollout {
		records := matching(h.cachedRecords, func(r *v1alpha1.GitOpsRollout) bool { return r.Spec.Policy == ref.Name })
		history.Sort(records)
		return records
	})
}

func (h *fakePolicyHub) writeRecord(record *v1alpha1.GitOpsRollout) error {
	h.locked(func() {
		record.ResourceVersion = h.nextVersion()
		h.records[record.Name] = record.DeepCopy()
	})
	h.syncCache()
	return nil
}

func (c fakePolicyClient) Delete(_ context.Context, object client.Object, _ ...client.DeleteOption) error {
	c.hub.locked(func() { delete(c.hub.records, object.(*v1alpha1.GitOpsRollout).Name) })
	c.hub.syncCache()
	return nil
}

func (h *fakePolicyHub) Eventf(_, _ runtime.Object, _, reason, _, _ string, _ ...any) {
	h.locked(func() { h.events = append(h.events, reason) })
}

func (h *fakePolicyHub) setApprovals(policy string, approvals ...*v1alpha1.GitOpsApproval) {
	h.locked(func() { h.approvals = approvals })
	h.wake([]v1alpha1.PolicyReference{policyRef(policy)})
}

func TestEachEventOfARunIsEmittedOnce(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		h.setFaults(policyFaults{cacheFrozen: true})
		h.applyPolicy("prod", withSlots(1))
		h.attach("prod", clusterNames("c", 3)...)
		h.wait(10 * time.Second)
		h.applyPolicy("prod", toPaused)
		h.wait(10 * time.Second)
		h.setFaults(policyFaults{})
		h.stop()
		h.start()
		h.wait(10 * time.Second)
		assert.Equal(t, []string{v1alpha1.ReasonRolloutStarted, v1alpha1.ReasonRolloutPaused}, lockedGet(h, func() []string { return h.events }))

		for _, channel := range []string{"a", "b", "c"} {
			h.applyPolicy("prod", withChannel(channel), func(spec *v1alpha1.GitOpsPolicySpec) { spec.HistoryLimit = new(int32(2)) })
			h.wait(10 * time.Second)
		}
		assert.Len(t, h.RolloutsOf(policyRef("prod")), 2)
	})
}

func TestAnApprovalAndItsDeletionEachWriteATargetOnce(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		clusters := clusterNames("c", 10)
		h.deliverOwnChannels("prod", clusters)
		approved := func(spec v1alpha1.GitOpsTargetSpec) bool {
			return slices.Equal(spec.Install.ApprovedVersions, []string{"1.21.4"})
		}
		h.setApprovals("prod", &v1alpha1.GitOpsApproval{
			Spec: v1alpha1.GitOpsApprovalSpec{Version: "1.21.4"}, Status: v1alpha1.GitOpsApprovalStatus{Identity: v1alpha1.IdentityVerified},
		})
		h.wait(2 * time.Second)
		assert.Equal(t, clusters, h.where(approved))
		h.setApprovals("prod")
		h.wait(2 * time.Second)
		assert.Empty(t, h.where(approved))
		sent, _ := h.activity()
		assert.Len(t, sent, 2*len(clusters))
	})
}

func TestAFreezeDoesNotWaitBehindAnotherPolicysWrites(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		small := clusterNames("s", 10)
		h.deliverOwnChannels("small", small)
		h.applyPolicy("large")
		h.attach("large", clusterNames("l", 400)...)
		h.wait(time.Second)
		h.applyPolicy("small", func(spec *v1alpha1.GitOpsPolicySpec) {
			spec.Freezes = []v1alpha1.Freeze{{FreezePeriod: v1alpha1.FreezePeriod{Name: "now", End: metav1.NewTime(time.Now().Add(time.Hour))}}}
		})
		h.wait(2 * time.Second)
		assert.Equal(t, small, h.where(func(spec v1alpha1.GitOpsTargetSpec) bool { return len(spec.Install.Freezes) == 1 }))
	})
}

func TestAReportedVersionIsRecordedWithoutMakingTheStatusStale(t *testing.T) {
	withPolicyLoop(t, func(t *testing.T, h *fakePolicyHub) {
		h.deliverOwnChannels("prod", []string{"c"})
		generation := h.Target("c").Generation
		for _, version := range []string{"1.21.1", "1.21.4"} {
			h.editTarget("c", func(target *v1alpha1.GitOpsTarget) *v1alpha1.GitOpsTarget {
				target.Status.InstalledVersion = version
				return target
			})
			h.wait(time.Second)
		}
		recorded, err := h.Target("c").History()
		require.NoError(t, err)
		require.Len(t, recorded.Versions, 2)
		assert.Equal(t, []string{"1.21.1", "1.21.4"}, []string{recorded.Versions[1].From, recorded.Versions[1].To})
		assert.Equal(t, generation, h.Target("c").Generation)
	})
}
