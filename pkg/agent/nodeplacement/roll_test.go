package nodeplacement

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	restartServer     = "restart Deployment server"
	restartController = "restart StatefulSet controller"
	freeController    = "delete pod controller-0, which is Pending with an outdated placement"
)

// annotated returns a world whose namespace has just been given the selector zone=a.
func annotated(t *testing.T) *world {
	w := newWorld(t)
	w.place(zoneA)
	w.expect(v1alpha1.ReasonMoving, selects("zone=a"))
	return w
}

func TestRollsOneAtATime(t *testing.T) {
	w := newWorld(t)
	w.place(zoneA)
	_, result := w.settle()
	assert.WithinDuration(t, w.Now.Add(admissionLag), result.RecheckAt, 0)

	w.Now = result.RecheckAt
	assert.True(t, w.plan().Actions[0].Irreversible)
	w.expect(v1alpha1.ReasonMoving, restartServer)
	assert.Contains(t, w.expect(v1alpha1.ReasonMoving).Message, "waiting for Deployment server")
	w.run("server", "a", zoneA)
	w.expect(v1alpha1.ReasonMoving, restartController)
	w.run("controller", "", zoneA)
	w.expect(v1alpha1.ReasonMoving)
	w.run("controller", "a", zoneA)
	w.expect(v1alpha1.ReasonPlaced)

	// A later rollout is no business of the placement's.
	w.server().Generation++
	w.expect(v1alpha1.ReasonPlaced)
}

func TestNextStep(t *testing.T) {
	for name, tc := range map[string]struct {
		given           func(*world)
		reason, message string
		writes          []string
	}{
		"a pod on a matching node stays, with or without the selector": {
			given: func(w *world) { w.run("server", "a", nil) }, reason: v1alpha1.ReasonMoving, writes: []string{restartController},
		},
		"the window is closed": {given: (*world).closeWindow, reason: v1alpha1.ReasonWaitingForWindow},
		"the nodes have gone":  {given: func(w *world) { w.Nodes = w.Nodes[1:] }, reason: v1alpha1.ReasonNoFittingNodes},
		"another rollout is under way": {
			given: func(w *world) { w.controller().Generation++ }, reason: v1alpha1.ReasonMoving, message: "waiting for StatefulSet controller",
		},
		"a workload that was broken before holds nothing up": {
			given: func(w *world) { w.controller().Status.AvailableReplicas = 0 }, reason: v1alpha1.ReasonMoving, writes: []string{restartServer},
		},
		"a paused Deployment is named": {
			given:  func(w *world) { w.server().Spec.Paused = true; w.run("controller", "a", zoneA) },
			reason: v1alpha1.ReasonPodsElsewhere, message: "server-0 on worker",
		},
		"a pod of no workload is named, unless it has finished": {
			given: func(w *world) {
				w.runAll("a", zoneA)
				for name, phase := range map[string]corev1.PodPhase{"debug": corev1.PodRunning, "hook": corev1.PodSucceeded} {
					w.pods = append(w.pods, &corev1.Pod{
						ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{NodeName: "b"}, Status: corev1.PodStatus{Phase: phase},
					})
				}
			},
			reason: v1alpha1.ReasonPodsElsewhere, message: "without zone=a: debug on b; delete them",
		},
		"a Pending pod from before the change is freed, in any window": {
			given: func(w *world) {
				w.closeWindow()
				w.run("controller", "", labels.Set{"zone": "typo"}).CreationTimestamp = metav1.NewTime(epoch)
			},
			reason: v1alpha1.ReasonMoving, writes: []string{freeController},
		},
		"and so is one of an older revision": {
			given: func(w *world) {
				w.run("controller", "", zoneB).Labels = labels.Set{appsv1.StatefulSetRevisionLabel: "1"}
				w.controller().Status.UpdateRevision = "2"
			},
			reason: v1alpha1.ReasonMoving, writes: []string{freeController},
		},
		"but not one that would be made the same again": {
			given: func(w *world) { w.run("controller", "", nil) }, reason: v1alpha1.ReasonMoving, message: "waiting for StatefulSet controller",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := annotated(t)
			tc.given(w)
			assert.Contains(t, w.expect(tc.reason, tc.writes...).Message, tc.message)
		})
	}
}

func TestStopsAtAWorkloadThatDoesNotComeBack(t *testing.T) {
	for message, status := range map[string]corev1.PodStatus{
		"pod server-0 cannot be scheduled: Insufficient cpu": {
			Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "Insufficient cpu"}},
		},
		"pod server-0 cannot pull image argocd:v2": {
			ContainerStatuses: []corev1.ContainerStatus{{Image: "argocd:v2", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}}},
		},
		"container init of pod server-0 keeps stopping": {InitContainerStatuses: []corev1.ContainerStatus{{Name: "init", RestartCount: 3}}},
	} {
		w := annotated(t)
		w.expect(v1alpha1.ReasonMoving, restartServer)
		pod := w.run("server", "", zoneA)
		pod.Status = status
		workload.TrimPod(pod)
		deadline := w.plan().RecheckAt
		assert.WithinDuration(t, w.Now.Add(w.Patience), deadline, 0)

		w.Now = deadline
		finding := w.expect(v1alpha1.ReasonMoveStuck)
		assert.Equal(t, action.Failing, finding.Outcome)
		assert.Contains(t, finding.Message, message)
		w.Now = w.Now.Add(time.Hour)
		assert.Equal(t, finding, w.expect(v1alpha1.ReasonMoveStuck))

		w.run("server", "a", zoneA)
		w.expect(v1alpha1.ReasonMoving, restartController)
	}
}

func TestGivesUpAfterTwoRestarts(t *testing.T) {
	w := annotated(t)
	w.run("controller", "a", nil)
	for range maxRestarts {
		w.expect(v1alpha1.ReasonMoving, restartServer)
		w.run("server", "worker", nil)
	}
	for range 2 {
		assert.Contains(t, w.expect(v1alpha1.ReasonPodsElsewhere).Message, "server-0 on worker; two restarts did not move them")
	}

	w.place(zoneB)
	w.expect(v1alpha1.ReasonMoving, selects("zone=b"))
	w.expect(v1alpha1.ReasonMoving, restartServer)
}

func TestClearingEndsIfTheDefaultSelectorHasOurPair(t *testing.T) {
	w := annotated(t)
	w.moveTo("a", zoneA)
	w.Settings.NodePlacement = nil
	w.settle()
	w.Now = w.Now.Add(admissionLag)
	w.run("controller", "worker", nil)
	for range maxRestarts {
		w.expect(v1alpha1.ReasonMoving, restartServer)
		w.run("server", "a", zoneA)
	}
	w.expect("")
	assert.Empty(t, w.namespace.Annotations)
}

func TestWaitsForTheOperatorsOwnRollout(t *testing.T) {
	w := newWorld(t)
	w.taint("a", corev1.TaintEffectNoSchedule)
	w.place(zoneA, reserved)
	w.expect(v1alpha1.ReasonMoving, selects("zone=a"), setsTolerance)
	w.expect(v1alpha1.ReasonMoving)
	w.Now = w.Now.Add(w.Patience)
	assert.Contains(t, w.expect(v1alpha1.ReasonMoveStuck).Message, "the operator has not updated the pod template")
	w.runAll("a", zoneA)
	w.expect(v1alpha1.ReasonPlaced)
}

func TestFollowsTheNodesAfterTheMove(t *testing.T) {
	w := annotated(t)
	w.moveTo("a", zoneA)
	delete(w.Nodes[0].Labels, "zone")
	w.expect(v1alpha1.ReasonNoFittingNodes)

	w.Nodes = append(w.Nodes, node("a2", zoneA))
	w.expect(v1alpha1.ReasonMoving, "start moving the pods of namespace openshift-gitops to nodes with zone=a")
	w.expect(v1alpha1.ReasonMoving, restartServer)
	w.moveTo("a2", zoneA)

	w.Nodes = w.Nodes[:4]
	w.runAll("", zoneA)
	w.expect(v1alpha1.ReasonNoFittingNodes)
}
