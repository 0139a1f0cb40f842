package controller

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
)

func (h *oneCluster) expectWrites(after time.Duration, want ...string) (again time.Duration) {
	h.t.Helper()
	written, again := h.pass(after)
	assert.Equal(h.t, want, written)
	return again
}

func (h *oneCluster) addOnCompliant() bool {
	return meta.IsStatusConditionTrue(h.AddOn(onlyCluster).Status.Conditions, v1alpha1.ConditionCompliant)
}

func TestAnEditThatIsAnsweredInTimeWritesOnlyTheAnswers(t *testing.T) {
	h := newCompliantCluster(t)
	require.NoError(t, h.give(v1alpha1.Enforce, "latest"))
	assert.Equal(t, answerGrace, h.expectWrites(time.Hour))
	target := h.Target(onlyCluster)
	assert.Less(t, target.Status.ObservedGeneration, target.Generation, "that is how a reader knows that there is no answer yet")

	h.answer(v1alpha1.Pending)
	h.expectWrites(time.Second, "target")
	h.answer(v1alpha1.Compliant)
	assert.Zero(t, h.expectWrites(2*time.Second, "target"))
	assert.Equal(t, []time.Duration{3 * time.Second}, h.converged, "the time counts from the edit, although that was not written")
	h.expectWrites(time.Hour)
}

func TestAClusterThatDoesNotAnswerIsNotLeftGreen(t *testing.T) {
	h := newCompliantCluster(t)
	require.NoError(t, h.give(v1alpha1.Enforce, "latest"))
	h.expectWrites(0)
	require.NoError(t, h.give(v1alpha1.Enforce, "next"))
	assert.Equal(t, time.Second, h.expectWrites(answerGrace-time.Second), "another edit does not start the grace again")
	h.expectWrites(time.Second, "target", "add-on")
	assert.Equal(t, v1alpha1.ComplianceUnknown, h.Target(onlyCluster).Status.Compliant)
	assert.False(t, h.addOnCompliant())
	assert.Zero(t, h.expectWrites(time.Hour))
}

func TestAClusterThatStaysPendingIsNotLeftGreen(t *testing.T) {
	h := newCompliantCluster(t)
	h.answer(v1alpha1.Pending)
	h.expectWrites(h.expectWrites(0, "target"), "add-on")
	assert.False(t, h.addOnCompliant())
}

func TestBadNewsIsWrittenAtOnce(t *testing.T) {
	for name, happen := range map[string]func(*oneCluster){
		"offline":          func(h *oneCluster) { h.managed.Status.Conditions[0].Status = metav1.ConditionUnknown },
		"NonCompliant":     func(h *oneCluster) { h.answer(v1alpha1.NonCompliant) },
		"a refused work":   func(h *oneCluster) { h.deliveries.failures.set(onlyCluster, assert.AnError) },
		"a missing policy": func(h *oneCluster) { h.holdFor(v1alpha1.ReasonPolicyNotFound) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newCompliantCluster(t)
			require.NoError(t, h.give(v1alpha1.Enforce, "latest"))
			h.expectWrites(0)
			happen(h)
			h.expectWrites(0, "target", "add-on")
			assert.NotEqual(t, v1alpha1.Compliant, h.Target(onlyCluster).Status.Compliant)
			assert.False(t, h.addOnCompliant())
		})
	}
}

func (h *oneCluster) holdFor(reason string) {
	h.editTarget(func(spec *v1alpha1.GitOpsTargetSpec) { spec.Hold = &v1alpha1.Hold{Reason: reason} })
}

func TestWaitingForARolloutWritesNoAddOn(t *testing.T) {
	h := newCompliantCluster(t)
	h.holdFor(v1alpha1.ReasonWaitingForRollout)
	h.expectWrites(0, "target")
	assert.Equal(t, v1alpha1.Pending, h.Target(onlyCluster).Status.Compliant)
	h.expectWrites(time.Hour)

	h.answer(v1alpha1.NonCompliant)
	h.expectWrites(0, "target", "add-on")
	assert.False(t, h.addOnCompliant())
}

func TestANewAddOnIsRegisteredBeforeItsClusterAnswers(t *testing.T) {
	h := newOneCluster(t)
	require.NoError(t, h.give(v1alpha1.Enforce, "stable"))
	h.expectWrites(0, "add-on")
	assert.True(t, meta.IsStatusConditionPresentAndEqual(h.AddOn(onlyCluster).Status.Conditions, v1alpha1.ConditionCompliant, metav1.ConditionUnknown))
}

// lagging is a cache that still shows a target and an add-on as they were.
type lagging struct {
	*oneCluster

	target *v1alpha1.GitOpsTarget
	addOn  *addonv1beta1.ManagedClusterAddOn
}

func (l lagging) Target(string) *v1alpha1.GitOpsTarget           { return l.target }
func (l lagging) AddOn(string) *addonv1beta1.ManagedClusterAddOn { return l.addOn }

func TestAWriteIsNotRepeatedWhileTheCacheIsBehind(t *testing.T) {
	h := newCompliantCluster(t)
	target, addOn := h.Target(onlyCluster), h.AddOn(onlyCluster)
	h.answer(v1alpha1.NonCompliant)
	h.expectWrites(0, "target", "add-on")
	for _, cache := range []lagging{{h, target, addOn}, {h, h.Target(onlyCluster), addOn}} {
		h.answers.cache = cache
		assert.Zero(t, h.expectWrites(0), "a conflict would be tried again")
	}

	h.answers.cache = h
	h.answer(v1alpha1.Compliant)
	h.expectWrites(0, "target", "add-on")
}

func TestATargetIsDeletedSomeTimeAfterItsAddOn(t *testing.T) {
	h := newCompliantCluster(t)
	require.NoError(t, h.client.Delete(t.Context(), h.AddOn(onlyCluster)))
	assert.Equal(t, status.Retention, h.expectWrites(0, "target"))
	h.expectWrites(status.Retention - time.Second)
	h.expectWrites(time.Second, "target")
	assert.Nil(t, h.Target(onlyCluster))
}
