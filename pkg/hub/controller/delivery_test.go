package controller

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clienttesting "k8s.io/client-go/testing"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
)

// failUpdates fails the updates of works whose manifest has some text.
func (h *oneCluster) failUpdates(text string, err error) {
	h.works.PrependReactor("update", "manifestworks", func(action clienttesting.Action) (bool, runtime.Object, error) {
		work := action.(clienttesting.UpdateAction).GetObject().(*workv1.ManifestWork)
		return bytes.Contains(work.Spec.Workload.Manifests[0].Raw, []byte(text)), nil, err
	})
}

func (h *oneCluster) delivered() v1alpha1.GitOpsInstallSpec {
	return delivery.InstallIn(h.InstallWork(onlyCluster)).Spec
}

func TestARefusedSpecDoesNotHoldBackAWithdrawal(t *testing.T) {
	for _, refusal := range []error{
		apierrors.NewBadRequest("the size of manifests exceeds the limit"),
		apierrors.NewRequestEntityTooLargeError("limit"),
		apierrors.NewInternalError(errors.New("etcdserver: request is too large for the limit")),
	} {
		h := newCompliantCluster(t)
		h.failUpdates("oversized", refusal)
		require.ErrorIs(t, h.give(v1alpha1.Enforce, "oversized"), refusal)
		assert.False(t, h.delivered().Permit.ValidAt(h.now))
		assert.Contains(t, h.answers.failures.get(onlyCluster), "limit")

		require.ErrorIs(t, h.give(v1alpha1.Inform, "oversized"), refusal)
		assert.Equal(t, v1alpha1.Inform, h.delivered().RemediationAction)
		assert.Equal(t, "stable", h.delivered().Operator.Channel)

		require.NoError(t, h.give(v1alpha1.Enforce, "latest"))
		assert.Equal(t, *h.Target(onlyCluster).Spec.Install, h.delivered())
		assert.Empty(t, h.answers.failures.get(onlyCluster))
	}
}

func TestALostRaceIsTriedAgainAndNotReported(t *testing.T) {
	h := newCompliantCluster(t)
	before := h.delivered()
	h.failUpdates("latest", apierrors.NewConflict(schema.GroupResource{}, delivery.WorkName, assert.AnError))
	require.NoError(t, h.give(v1alpha1.Enforce, "latest"))
	result, err := h.deliveries.Reconcile(t.Context(), onlyCluster)
	require.NoError(t, err)
	assert.Positive(t, result.RequeueAfter)
	assert.Equal(t, before, h.delivered())
	assert.Empty(t, h.answers.failures.get(onlyCluster))
}

func TestTheOrderOfDeliveries(t *testing.T) {
	order, queued := &deliveryOrder{queued: map[v1alpha1.PolicyReference]int{}}, 0
	add := func(policy string, action v1alpha1.RemediationAction, permit *v1alpha1.Permit, clusters int) (last int) {
		for range clusters {
			last = order.priority(&v1alpha1.GitOpsTarget{Spec: v1alpha1.GitOpsTargetSpec{
				Policy:  v1alpha1.PolicyReference{Name: policy},
				Install: &v1alpha1.GitOpsInstallSpec{Settings: v1alpha1.Settings{RemediationAction: action}, Permit: permit},
			}}, queued, time.Now())
			queued++
		}
		return last
	}
	first, last := add("large", v1alpha1.Enforce, nil, 1), add("large", v1alpha1.Enforce, nil, 3500)
	assert.Greater(t, add("small", v1alpha1.Enforce, nil, 3), last, "a small policy does not wait for a large one")
	stopped := add("large", v1alpha1.Enforce, &v1alpha1.Permit{}, 3500)
	assert.Greater(t, stopped, first, "every withdrawal goes first")
	assert.Greater(t, add("small", v1alpha1.Inform, nil, 3), stopped)

	queued = 0
	assert.Equal(t, first, add("large", v1alpha1.Enforce, nil, 1), "a backlog that is gone does not count")
}
