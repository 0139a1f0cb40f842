package nodeplacement

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func asking(name corev1.ResourceName) []corev1.Container {
	return []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{name: resource.MustParse("1")}}}}
}

// limit has each pod request one of a resource, and gives every node so many.
func (w *world) limit(name corev1.ResourceName, allocatable string) {
	w.server().Spec.Template.Spec.Containers, w.controller().Spec.Template.Spec.Containers = asking(name), asking(name)
	for _, n := range w.Nodes {
		n.Status.Allocatable[name] = resource.MustParse(allocatable)
	}
}

func TestAllPodsMustFindRoomTogether(t *testing.T) {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		for _, tolerations := range [][]corev1.Toleration{nil, {reserved}} {
			w := newWorld(t)
			w.limit(name, "1")
			w.place(zoneA, tolerations...)
			finding := w.expect(v1alpha1.ReasonNoFittingNodes)
			assert.Equal(t, action.Failing, finding.Outcome)
			assert.Contains(t, finding.Message, "(a) have too little room for "+string(name))

			w.limit(name, "2")
			assert.Equal(t, selects("zone=a"), w.plan().Actions[0].What)
		}
	}
}

func TestRoomIsCountedAgainBeforeEachRestart(t *testing.T) {
	w := annotated(t)
	w.limit(corev1.ResourceCPU, "2")
	w.expect(v1alpha1.ReasonMoving, restartServer)
	w.run("server", "a", zoneA).Spec.Containers = asking(corev1.ResourceCPU)
	tenant := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "tenant", UID: "tenant"},
		Spec:       corev1.PodSpec{NodeName: "a", Containers: asking(corev1.ResourceCPU)},
	}
	w.pods = append(w.pods, tenant)
	w.expect(v1alpha1.ReasonNoFittingNodes)
	tenant.Status.Phase = corev1.PodSucceeded
	w.expect(v1alpha1.ReasonMoving, restartController)
}

func TestPodsThatStayNeedNoRoom(t *testing.T) {
	w := newWorld(t)
	w.runAll("a", nil)
	w.limit(corev1.ResourceCPU, "0")
	w.place(zoneA)
	w.expect(v1alpha1.ReasonMoving, selects("zone=a"))
	w.expect(v1alpha1.ReasonPlaced)
}

func TestAMoveBackCountsTheDefaultSelector(t *testing.T) {
	w := annotated(t)
	w.moveTo("a", zoneA)
	w.Settings.NodePlacement, w.DefaultSelector = nil, "zone=gone"
	assert.Contains(t, w.expect(v1alpha1.ReasonNoFittingNodes).Message, "no node has the labels zone=gone")

	w.DefaultSelector = "zone=b"
	w.limit(corev1.ResourceCPU, "1")
	assert.Contains(t, w.expect(v1alpha1.ReasonNoFittingNodes).Message, "(b) have too little room")

	w.limit(corev1.ResourceCPU, "2")
	w.expect(v1alpha1.ReasonMoving, "remove annotation "+fit.OpenShiftAnnotation+" from namespace "+gitops)
}
