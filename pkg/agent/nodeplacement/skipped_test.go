package nodeplacement

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const catchUpServer = "update the node selector and the tolerations of Deployment server"

// leftStaleServer returns a world in a move to tainted nodes, whose operator updates only the controller.
func leftStaleServer(t *testing.T) *world {
	w := newWorld(t)
	w.taint("a", corev1.TaintEffectNoSchedule)
	w.server().Spec.Template.Spec.Tolerations = []corev1.Toleration{unrelated}
	w.place(zoneA, reserved)
	w.expect(v1alpha1.ReasonMoving, selects("zone=a"), setsTolerance)
	w.controller().Spec.Template.Spec.Tolerations = w.Service.Spec.Tolerations
	w.controller().Generation++
	return w
}

func TestAWorkloadThatTheOperatorSkipsMovesThereAndBack(t *testing.T) {
	w := leftStaleServer(t)
	w.expect(v1alpha1.ReasonMoving)
	w.run("controller", "a", zoneA)
	w.closeWindow()
	w.expect(v1alpha1.ReasonWaitingForWindow)
	w.Window.Open = true
	w.expect(v1alpha1.ReasonMoving, catchUpServer)
	assert.Equal(t, []corev1.Toleration{unrelated, reserved}, w.server().Spec.Template.Spec.Tolerations)
	w.run("server", "a", zoneA)
	w.expect(v1alpha1.ReasonPlaced)

	w.Settings.NodePlacement = nil
	w.settle()
	w.Now = w.Now.Add(admissionLag)
	w.controller().Spec.Template.Spec.Tolerations = nil
	w.run("controller", "worker", nil)
	w.expect(v1alpha1.ReasonMoving, catchUpServer)
	assert.Equal(t, []corev1.Toleration{unrelated}, w.server().Spec.Template.Spec.Tolerations)
	w.run("server", "worker", nil)
	w.expect("")
	assert.Empty(t, w.namespace.Annotations)
}

func TestASkippedWorkloadThatIsDownIsUpdatedAtOnce(t *testing.T) {
	w := leftStaleServer(t)
	w.closeWindow()
	w.run("server", "", zoneA)
	assert.Equal(t, catchUpServer, w.plan().Actions[0].What)
}

func TestUpdatesOfASkippedWorkloadAreLimited(t *testing.T) {
	w := leftStaleServer(t)
	w.run("controller", "a", zoneA)
	for range maxRestarts {
		w.expect(v1alpha1.ReasonMoving, catchUpServer)
		w.server().Spec.Template.Spec.Tolerations = nil
		w.run("server", "worker", nil)
	}
	w.Now = w.Now.Add(w.Patience)
	w.expect(v1alpha1.ReasonMoveStuck)
}
