package objects

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestANewPermitDoesNotRestartTheWait(t *testing.T) {
	p := &pass.State{Install: &v1alpha1.GitOpsInstall{ObjectMeta: metav1.ObjectMeta{UID: "a", Generation: 1}}, Now: time.Now()}
	p.Install.Spec.Revision = "one"
	var h history
	began := h.waitingSince(p)
	h.waiting, p.Now, p.Install.Generation = true, p.Now.Add(time.Second), 2
	assert.Equal(t, began, h.waitingSince(p))
	p.Install.Spec.Revision = "two"
	assert.Equal(t, p.Now, h.waitingSince(p))
}

func TestItemsWhoseObjectsExistedAreRemembered(t *testing.T) {
	install := &v1alpha1.GitOpsInstall{ObjectMeta: metav1.ObjectMeta{Generation: 2}}
	install.Spec.Revision = "two"
	existed := func(h *history, live *unstructured.Unstructured) bool {
		items := []Item{{Manifest: &unstructured.Unstructured{}, Live: live}}
		h.markExisted(install, items)
		return items[0].Existed
	}
	var h history
	assert.False(t, existed(&h, nil))
	assert.True(t, existed(&h, &unstructured.Unstructured{}))
	assert.True(t, existed(&h, nil))
	h.markExisted(install, nil)
	assert.False(t, existed(&h, nil), "an item that is listed again is new")

	t.Log("A new agent goes by what was reported of the same revision.")
	install.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionObjectsReady, Status: metav1.ConditionTrue, ObservedGeneration: 1}}
	install.Status.Revision = "one"
	assert.False(t, existed(&history{}, nil))
	install.Status.Revision = "two"
	assert.True(t, existed(&history{}, nil))
}
