package nodeplacement

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// pair is a cluster with the default instance and a team's. The settings, the nodes and the clock are those of main.
type pair struct{ main, team *world }

func newPair(t *testing.T, main, team labels.Set) pair {
	p := pair{newWorld(t), newWorld(t)}
	p.team.namespace.Name = "team"
	p.main.place(main)
	p.main.Settings.AdditionalArgoCDs = []v1alpha1.ArgoCDInstance{{Name: gitops, Namespace: "team"}}
	if team != nil {
		p.main.Settings.AdditionalArgoCDs[0].NodePlacement = &v1alpha1.NodePlacement{NodeSelector: team}
	}
	return p
}

func (p pair) plan() action.Result {
	for _, w := range []*world{p.main, p.team} {
		w.instance.Namespace, w.server().Namespace, w.controller().Namespace = w.namespace.Name, w.namespace.Name, w.namespace.Name
		w.Now = p.main.Now
		w.plan()
	}
	s := p.main.Snapshot
	s.Namespaces = slices.Concat(p.main.Namespaces, p.team.Namespaces)
	return Decide(&s)
}

// expect is like [world.expect]. Each write begins with the namespace that it is for.
func (p pair) expect(reason string, writes ...string) action.Finding {
	t := p.main.t
	t.Helper()
	var done []string
	result := p.plan()
	for round := 0; len(result.Actions) > 0; round++ {
		require.Less(t, round, 8, "the planner does not settle")
		for _, act := range result.Actions {
			w, name := p.main, "main: "
			if act.Object.GetNamespace() == "team" || act.Object.GetName() == "team" {
				w, name = p.team, "team: "
			}
			w.apply(act)
			if !act.Bookkeeping {
				done = append(done, name+act.What)
			}
		}
		result = p.plan()
	}
	finding := result.Findings[condition]
	require.Equal(t, writes, done)
	require.Equal(t, reason, finding.Reason, finding.Message)
	p.main.Now = p.main.Now.Add(admissionLag)
	return finding
}

const selectsForTeam = `team: set annotation openshift.io/node-selector of namespace team to "zone=b"`

func TestNamespacesMoveOneAfterTheOther(t *testing.T) {
	p := newPair(t, zoneA, zoneB)
	p.main.Settings.RemediationAction = v1alpha1.Inform
	assert.Len(t, p.plan().Actions, 2, "inform reports both moves")
	p.main.Settings.RemediationAction = v1alpha1.Enforce

	open := p.main.Window
	p.main.closeWindow()
	p.expect(v1alpha1.ReasonMoving, "main: "+selects("zone=a"))
	assert.Contains(t, p.expect(v1alpha1.ReasonWaitingForWindow).Message, "waits for the move of namespace "+gitops)
	p.main.Window = open
	p.expect(v1alpha1.ReasonMoving, "main: restart Deployment server")
	p.main.Now = p.main.Now.Add(2 * p.main.Patience)
	p.expect(v1alpha1.ReasonMoveStuck)
	p.main.run("server", "a", zoneA)
	p.expect(v1alpha1.ReasonMoving, "main: restart StatefulSet controller")
	p.main.run("controller", "a", zoneA)
	p.expect(v1alpha1.ReasonMoving, selectsForTeam)
	p.expect(v1alpha1.ReasonMoving, "team: restart Deployment server")

	t.Log("A move that has begun goes on before a new one of the main instance.")
	p.main.place(zoneB)
	p.expect(v1alpha1.ReasonMoving)
	p.main.place(zoneA)
	p.team.runAll("b", zoneB)
	p.expect(v1alpha1.ReasonPlaced)

	t.Log("An instance that leaves the list moves back.")
	p.main.Settings.AdditionalArgoCDs = nil
	p.expect(v1alpha1.ReasonMoving, "team: remove annotation openshift.io/node-selector from namespace team")
}

func TestAnEntryWithNoPlacementIsNotMoved(t *testing.T) {
	p := newPair(t, zoneA, nil)
	p.expect(v1alpha1.ReasonMoving, "main: "+selects("zone=a"))
	p.main.runAll("a", zoneA)
	p.expect(v1alpha1.ReasonPlaced)
}

func TestAMoveThatCannotBeginHoldsUpNoOther(t *testing.T) {
	newPair(t, labels.Set{"zone": "nowhere"}, zoneB).expect(v1alpha1.ReasonNoFittingNodes, selectsForTeam)

	p := newPair(t, zoneA, zoneB)
	p.main.Addon = argocd.AddonInstances{{ObjectMeta: metav1.ObjectMeta{Namespace: gitops, Name: "acm"}}}
	p.expect(v1alpha1.ReasonRivalOwner, selectsForTeam)
}

func TestOnlyTheBrokenInstanceIsRepairedOutsideAWindow(t *testing.T) {
	p := newPair(t, nil, zoneB)
	p.expect(v1alpha1.ReasonMoving, selectsForTeam)
	p.team.runAll("b", zoneB)
	p.expect(v1alpha1.ReasonPlaced)

	p.team.refuse("controller", zoneB)
	p.main.closeWindow()
	p.main.place(nil, reserved)
	p.main.Settings.AdditionalArgoCDs[0].NodePlacement.Tolerations = []corev1.Toleration{reserved}
	p.expect(v1alpha1.ReasonMoving, "team: start moving the pods of namespace team to nodes with zone=b", "team: change the tolerations on ArgoCD "+gitops)
	assert.Empty(t, p.main.Service.Spec.Tolerations)
}

func TestABrokenInstanceRestartsNoOtherOfItsNamespace(t *testing.T) {
	w := newWorld(t)
	w.place(zoneA)
	w.moveTo("a", zoneA)
	w.instance = &foreign.ArgoCD{ObjectMeta: metav1.ObjectMeta{Name: "team"}}
	w.controller().OwnerReferences = ownedBy(instanceKind, "team")
	w.refuse("controller", zoneA)
	open := w.Window
	w.closeWindow()
	w.place(zoneB, reserved)
	w.Settings.AdditionalArgoCDs = []v1alpha1.ArgoCDInstance{{Name: "team", Namespace: gitops, NodePlacement: w.Settings.NodePlacement}}
	w.expect(v1alpha1.ReasonWaitingForWindow)

	w.Window = open
	w.settle()
	assert.Equal(t, "zone=b", w.namespace.Annotations[fit.OpenShiftAnnotation])
	assert.Equal(t, []corev1.Toleration{reserved}, w.Service.Spec.Tolerations)
	assert.Equal(t, []corev1.Toleration{reserved}, w.instance.Spec.NodePlacement.Tolerations)
}

func TestAFailingPlacementDoesNotHideThatAnotherNeedsAPermit(t *testing.T) {
	p := newPair(t, labels.Set{"zone": "nowhere"}, zoneB)
	p.main.Window = window.State{NoPermit: true}
	finding := p.expect(v1alpha1.ReasonWaitingForAdmission)
	assert.Equal(t, action.Failing, finding.Outcome)
	assert.Contains(t, finding.Message, "not moving the pods of namespace "+gitops)

	p.main.Window = window.State{Open: true}
	p.expect(v1alpha1.ReasonNoFittingNodes, selectsForTeam)
}

func TestTolerationsThatAreNotWrittenYetGiveNoTurn(t *testing.T) {
	p := newPair(t, zoneA, zoneB)
	p.expect(v1alpha1.ReasonMoving, "main: "+selects("zone=a"))

	t.Log("The main instance's move cannot go on, and its workloads are up.")
	p.main.place(labels.Set{"zone": "nowhere"}, reserved)
	p.expect(v1alpha1.ReasonNoFittingNodes, selectsForTeam)
	p.expect(v1alpha1.ReasonNoFittingNodes, "team: restart Deployment server")

	t.Log("Once it can, it waits for the restart in the team's namespace.")
	p.main.place(zoneA, reserved)
	assert.Contains(t, p.expect(v1alpha1.ReasonMoving).Message, "waits for the move of namespace team")
}

func TestTheOperatorsOwnWorkloadsDelayNoRepair(t *testing.T) {
	w := newWorld(t)
	w.instance.Name, w.Settings.ArgoCD.Name = "own", "own"
	w.controller().OwnerReferences = ownedBy(instanceKind, "own")
	w.server().OwnerReferences = ownedBy(serviceKind, foreign.GitopsServiceName)
	w.place(zoneA)
	w.moveTo("a", zoneA)
	w.closeWindow()
	w.place(zoneA, reserved)
	w.expect(v1alpha1.ReasonWaitingForWindow)

	w.refuse("controller", zoneA)
	w.settle()
	assert.Equal(t, []corev1.Toleration{reserved}, w.instance.Spec.NodePlacement.Tolerations)
}
