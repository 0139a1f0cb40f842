package agent

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/objects"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestANewPermitGrantsNoNewPatience(t *testing.T) {
	p := &pass{install: &v1alpha1.GitOpsInstall{ObjectMeta: metav1.ObjectMeta{UID: "a", Generation: 1}}, now: time.Now()}
	p.install.Spec.Revision = "one"
	var clock waitClock
	began := clock.start(p, time.Minute)
	clock.goesOn, p.now, p.install.Generation = true, p.now.Add(time.Second), 2
	assert.Equal(t, began, clock.start(p, time.Minute))
	p.install.Spec.Revision = "two"
	assert.Equal(t, p.now, clock.start(p, time.Minute))
}

func TestWhatExistedIsRemembered(t *testing.T) {
	install := &v1alpha1.GitOpsInstall{ObjectMeta: metav1.ObjectMeta{Generation: 2}}
	install.Spec.Revision = "two"
	existed := func(clock *waitClock, live *unstructured.Unstructured) bool {
		items := []objects.Item{{Manifest: &unstructured.Unstructured{}, Live: live}}
		clock.recall(install, items)
		return items[0].Existed
	}
	var clock waitClock
	assert.False(t, existed(&clock, nil))
	assert.True(t, existed(&clock, &unstructured.Unstructured{}))
	assert.True(t, existed(&clock, nil))
	clock.recall(install, nil)
	assert.False(t, existed(&clock, nil), "an item that is listed again is new")

	t.Log("A new agent goes by what was reported of the same revision.")
	install.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionObjectsReady, Status: metav1.ConditionTrue, ObservedGeneration: 1}}
	install.Status.Revision = "one"
	assert.False(t, existed(&waitClock{}, nil))
	install.Status.Revision = "two"
	assert.True(t, existed(&waitClock{}, nil))
}
