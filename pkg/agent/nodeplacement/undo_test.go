package nodeplacement

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

const (
	unselects     = "remove annotation openshift.io/node-selector from namespace openshift-gitops"
	deletesFailed = "delete pod controller-0, which has failed with an outdated placement"
)

func (w *world) lapsePermit() { w.Window = w.Window.Under(&v1alpha1.Permit{}, w.Now) }

// refuse leaves a workload with a pod that the scheduler has refused.
func (w *world) refuse(name string, selector labels.Set) {
	w.run(name, "", selector).Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse}}
	w.Now = w.Now.Add(time.Second)
}

// crashController leaves the controller with a pod that keeps crashing on a node.
func (w *world) crashController(nodeName string, selector labels.Set) {
	waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	w.run("controller", nodeName, selector).Status.ContainerStatuses = []corev1.ContainerStatus{{State: waiting}}
	w.controller().Status.ReadyReplicas, w.controller().Status.AvailableReplicas = 0, 0
	w.Now = w.Now.Add(time.Second)
}

// moving returns a world whose pods have just been restarted in zone a, with a toleration.
func moving(t *testing.T) *world {
	w := newWorld(t)
	w.place(zoneA, reserved)
	w.expect(v1alpha1.ReasonMoving, selects("zone=a"), setsTolerance)
	w.runAll("a", zoneA)
	return w
}

func TestOnlyARepairMoveNeedsNoWindow(t *testing.T) {
	done := func(w *world) { w.expect(v1alpha1.ReasonPlaced) }
	for name, tc := range map[string]struct {
		given func(*world)
		mends bool
	}{
		"taking back a move that left a pod no node": {func(w *world) { w.refuse("controller", zoneA); w.Settings.NodePlacement = nil }, true},
		"leaving nodes that later ran out":           {func(w *world) { done(w); w.refuse("controller", zoneA); w.place(zoneB) }, true},
		"mending a move that never ended":            {func(w *world) { w.crashController("a", zoneA); w.place(zoneB) }, true},
		"taking back a move that ended":              {func(w *world) { done(w); w.crashController("a", zoneA); w.Settings.NodePlacement = nil }, true},
		"going back to the placement before": {func(w *world) {
			done(w)
			w.place(zoneB, unrelated)
			w.moveTo("b", zoneB)
			w.crashController("b", zoneB)
			w.place(zoneA, reserved)
		}, true},
		"putting back a toleration that pods need": {func(w *world) {
			done(w)
			w.Service.Spec.Tolerations = nil
			w.refuse("controller", zoneA)
		}, true},
		"taking back a move that works":    {func(w *world) { done(w); w.Settings.NodePlacement = nil }, false},
		"taking back one that is starting": {func(w *world) { w.run("controller", "", zoneA); w.Settings.NodePlacement = nil }, false},
		"a new move beside a later crash":  {func(w *world) { done(w); w.crashController("a", zoneA); w.place(zoneB) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := moving(t)
			tc.given(w)
			w.closeWindow()
			w.lapsePermit()
			if !tc.mends {
				w.expect(v1alpha1.ReasonWaitingForWindow)
				w.closeWindow()
				w.expect(v1alpha1.ReasonWaitingForWindow)
				return
			}
			w.expect(v1alpha1.ReasonWaitingForAdmission)
			w.closeWindow()
			// The first try gets no further than the namespace.
			w.apply(w.plan().Actions[0])
			writes, _ := w.settle()
			assert.Contains(t, writes, setsTolerance)
		})
	}
}

func TestAFirstPlacementIsNotARepair(t *testing.T) {
	w := newWorld(t)
	w.refuse("controller", nil)
	w.closeWindow()
	w.place(zoneA, reserved)
	w.expect(v1alpha1.ReasonWaitingForWindow)
}

func TestAPodThatFailedWhereNoMovePutItWaitsForTheWindow(t *testing.T) {
	w := newWorld(t)
	w.crashController("worker", nil)
	w.closeWindow()
	w.place(zoneA)
	w.expect(v1alpha1.ReasonMoving, selects("zone=a"))
	w.expect(v1alpha1.ReasonWaitingForWindow)
}

func TestAPodThatNeverGetsReadyFailsAfterThePatience(t *testing.T) {
	w := moving(t)
	w.run("controller", "a", zoneA).Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(w.Now)},
	}
	w.Settings.NodePlacement = nil
	w.closeWindow()
	deadline := w.plan().RecheckAt
	assert.WithinDuration(t, w.Now.Add(w.Patience), deadline, 0)
	w.expect(v1alpha1.ReasonWaitingForWindow)
	w.Now = deadline
	w.expect(v1alpha1.ReasonMoving, unselects, setsTolerance)
}

func TestAnUndoReplacesFailedPodsAndLeavesWorkingOnesForTheWindow(t *testing.T) {
	w := annotated(t)
	w.run("server", "a", zoneA)
	w.crashController("a", zoneA)
	w.Settings.NodePlacement = nil
	w.closeWindow()
	w.expect(v1alpha1.ReasonMoving, unselects)
	w.lapsePermit()
	w.expect(v1alpha1.ReasonWaitingForAdmission)
	w.closeWindow()
	w.expect(v1alpha1.ReasonMoving, deletesFailed)
	w.run("controller", "worker", nil)
	w.expect(v1alpha1.ReasonWaitingForWindow)
}

func TestAFailedPodWithAWithdrawnTolerationIsReplaced(t *testing.T) {
	w := newWorld(t)
	w.place(nil, reserved)
	w.expect(v1alpha1.ReasonMoving, "start moving the pods of namespace openshift-gitops to the policy's tolerations", setsTolerance)
	w.runAll("b", nil)
	w.crashController("b", nil)
	w.Settings.NodePlacement = nil
	w.closeWindow()
	w.expect(v1alpha1.ReasonMoving, "start moving the pods of namespace openshift-gitops back", setsTolerance)
	w.controller().Spec.Template.Spec.Tolerations, w.server().Spec.Template.Spec.Tolerations = nil, nil
	w.expect(v1alpha1.ReasonMoving, deletesFailed)
}

func TestNothingBeginsWithoutAPermit(t *testing.T) {
	for name, given := range map[string]func(*world){
		"a selector":               func(w *world) { w.place(zoneA) },
		"tolerations":              func(w *world) { w.place(nil, reserved) },
		"a move with nothing up":   func(w *world) { w.runAll("", nil); w.place(zoneA, reserved) },
		"the next restart of many": func(w *world) { w.place(zoneA); w.expect(v1alpha1.ReasonMoving, selects("zone=a")) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			given(w)
			w.lapsePermit()
			w.expect(v1alpha1.ReasonWaitingForAdmission)
		})
	}
}

func TestDriftOfTheSelectorIsRepairedWithoutAPermit(t *testing.T) {
	w := annotated(t)
	w.moveTo("a", zoneA)
	w.lapsePermit()
	delete(w.namespace.Annotations, fit.OpenShiftAnnotation)
	w.expect(v1alpha1.ReasonMoving, selects("zone=a"))
}

func TestOnlyAPreferredPlacementIsGivenUpWhenItsNodesGo(t *testing.T) {
	w := annotated(t)
	w.moveTo("a", zoneA)
	w.closeWindow()
	all := w.Nodes
	w.Nodes = all[1:]
	w.refuse("controller", zoneA)
	w.run("server", "worker", nil)
	w.expect(v1alpha1.ReasonNoFittingNodes)

	w.Settings.NodePlacement.Mode = v1alpha1.PlacementPreferred
	w.expect(v1alpha1.ReasonMoving, unselects)
	w.expect(v1alpha1.ReasonMoving, freeController)
	w.run("controller", "worker", nil)
	assert.Equal(t, action.Deferred, w.expect(v1alpha1.ReasonNoFittingNodes).Outcome)

	w.Nodes = all
	w.expect(v1alpha1.ReasonMoving, selects("zone=a"))
	w.expect(v1alpha1.ReasonWaitingForWindow)
	w.Window = window.State{Open: true}
	w.expect(v1alpha1.ReasonMoving, restartServer)
}

func TestARecordWithoutIDsCanBeUndone(t *testing.T) {
	w := moving(t)
	w.annotate(Record, `{"selector":{"key":"openshift.io/node-selector","applied":"zone=a"},"since":"2026-03-01T13:00:00Z","done":true}`)
	w.expect(v1alpha1.ReasonPlaced)
	w.crashController("a", zoneA)
	w.Settings.NodePlacement = nil
	w.closeWindow()
	w.expect(v1alpha1.ReasonMoving, unselects, setsTolerance)
}
