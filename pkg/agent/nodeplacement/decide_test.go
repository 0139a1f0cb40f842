package nodeplacement

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	startInfra    = "start moving the pods of namespace openshift-gitops to nodes with node-role.kubernetes.io/infra= (annotation openshift.io/node-selector)"
	setsInfra     = "set runOnInfra to true on GitopsService cluster"
	setsTolerance = "change the tolerations on GitopsService cluster"
)

func TestFirstWrites(t *testing.T) {
	const setsAlpha = `set annotation scheduler.alpha.kubernetes.io/node-selector of namespace openshift-gitops to "zone=a"`
	for name, tc := range map[string]struct {
		given  func(*world)
		reason string
		writes []string
	}{
		"no placement touches nothing": {
			given: func(w *world) {
				w.annotate(fit.OpenShiftAnnotation, "zone=b")
				w.Service.Spec.RunOnInfra = true
			},
		},
		"an empty placement touches nothing": {
			given:  func(w *world) { w.annotate(fit.OpenShiftAnnotation, "zone=b"); w.place(nil) },
			reason: v1alpha1.ReasonPlaced,
		},
		"pods that are already right are left alone": {
			given:  func(w *world) { w.annotate(fit.OpenShiftAnnotation, "zone=a"); w.runAll("a", nil); w.place(zoneA) },
			reason: v1alpha1.ReasonPlaced,
		},
		"the selector is merged and sorted, with runOnInfra off": {
			given: func(w *world) {
				w.Nodes = append(w.Nodes, node("both", labels.Set{"zone": "a", "disk": "ssd", v1alpha1.InfraNodeLabel: ""}))
				w.Settings.NodePlacement = &v1alpha1.NodePlacement{RunOnInfra: true, NodeSelector: labels.Set{"zone": "a", "disk": "ssd"}}
			},
			reason: v1alpha1.ReasonMoving, writes: []string{selects("disk=ssd,node-role.kubernetes.io/infra=,zone=a")},
		},
		"infra alone turns runOnInfra on before the selector": {
			given:  func(w *world) { w.Settings.NodePlacement = &v1alpha1.NodePlacement{RunOnInfra: true} },
			reason: v1alpha1.ReasonMoving, writes: []string{startInfra, setsInfra, selects(infraOnly)},
		},
		"and so does the infra label as a selector": {
			given:  func(w *world) { w.place(infra) },
			reason: v1alpha1.ReasonMoving, writes: []string{startInfra, setsInfra, selects(infraOnly)},
		},
		"another selector turns it off first": {
			given: func(w *world) {
				w.Service.Spec.RunOnInfra = true
				w.server().Spec.Template.Spec.NodeSelector = infra
				w.place(zoneA)
			},
			reason: v1alpha1.ReasonMoving,
			writes: []string{
				"start moving the pods of namespace openshift-gitops to nodes with zone=a (annotation openshift.io/node-selector)",
				"set runOnInfra to false on GitopsService cluster", selects("zone=a"),
			},
		},
		"tolerations reach the default instance through the GitopsService": {
			given:  func(w *world) { w.taint("a", corev1.TaintEffectNoSchedule); w.place(zoneA, reserved) },
			reason: v1alpha1.ReasonMoving, writes: []string{selects("zone=a"), setsTolerance},
		},
		"and an instance without one directly": {
			given:  func(w *world) { w.Service, w.ServiceExpected = nil, false; w.place(zoneA, reserved) },
			reason: v1alpha1.ReasonMoving, writes: []string{selects("zone=a"), "change the tolerations on ArgoCD openshift-gitops"},
		},
		"without OpenShift the alpha annotation is used": {
			given:  func(w *world) { w.OpenShift = false; w.place(zoneA) },
			reason: v1alpha1.ReasonMoving, writes: []string{setsAlpha},
		},
		"and where the namespace has it, even empty": {
			given:  func(w *world) { w.annotate(fit.AlphaAnnotation, ""); w.place(zoneA) },
			reason: v1alpha1.ReasonMoving, writes: []string{setsAlpha},
		},
		"a closed window holds the GitopsService, and the selector with it": {
			given:  func(w *world) { w.closeWindow(); w.place(zoneA, reserved) },
			reason: v1alpha1.ReasonWaitingForWindow,
		},
		"but not while nothing serves": {
			given:  func(w *world) { w.closeWindow(); w.runAll("", nil); w.place(zoneA, reserved) },
			reason: v1alpha1.ReasonMoving, writes: []string{selects("zone=a"), setsTolerance},
		},
		"the namespace is not there yet": {
			given:  func(w *world) { w.namespace = nil; w.place(zoneA) },
			reason: v1alpha1.ReasonWaitingForArgoCD,
		},
		"the GitopsService is not there yet": {
			given:  func(w *world) { w.Service = nil; w.place(zoneA) },
			reason: v1alpha1.ReasonWaitingForArgoCD,
		},
		"nothing will create the namespace": {
			given:  func(w *world) { w.Settings.ArgoCD.Namespace = "other"; w.place(zoneA) },
			reason: v1alpha1.ReasonArgoCDNotFound,
		},
		"the namespace's record is unreadable": {
			given:  func(w *world) { w.annotate(Record, "{"); w.place(zoneA) },
			reason: v1alpha1.ReasonUnreadableRecord,
		},
		"the GitopsService's record is unreadable": {
			given:  func(w *world) { w.Service.Annotations = labels.Set{Record: "[]"} },
			reason: v1alpha1.ReasonUnreadableRecord,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			tc.given(w)
			w.expect(tc.reason, tc.writes...)
			assert.Empty(t, w.instance.Spec.NodePlacement.NodeSelector)
		})
	}
}

func TestNothingMovesUnlessItFits(t *testing.T) {
	apart := func(w *world, topology string) {
		w.controller().Spec.Replicas = new(int32(3))
		template := &w.controller().Spec.Template
		template.Labels = labels.Set{"app": "redis"}
		template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{LabelSelector: &metav1.LabelSelector{MatchLabels: template.Labels}, TopologyKey: topology},
			},
		}}
	}
	for name, tc := range map[string]struct {
		given           func(*world)
		reason, message string
	}{
		"no such label": {func(w *world) { w.Nodes = w.Nodes[1:] }, v1alpha1.ReasonNoFittingNodes, "no node has the labels zone=a"},
		"not ready":     {func(w *world) { w.Nodes[0].Status.Conditions = nil }, v1alpha1.ReasonNoFittingNodes, "a is not ready"},
		"cordoned":      {func(w *world) { w.Nodes[0].Spec.Unschedulable = true }, v1alpha1.ReasonNoFittingNodes, "a is cordoned"},
		"tainted": {
			func(w *world) { w.taint("a", corev1.TaintEffectNoExecute) },
			v1alpha1.ReasonNoFittingNodes, "a has the untolerated taint reserved:NoExecute",
		},
		"a workload that the tolerations do not reach": {
			func(w *world) {
				w.taint("a", corev1.TaintEffectNoSchedule)
				w.place(zoneA, reserved)
				w.server().OwnerReferences = nil
			},
			v1alpha1.ReasonNoFittingNodes, "no node fits Deployment server",
		},
		"a template that selects more": {
			func(w *world) { w.server().Spec.Template.Spec.NodeSelector = labels.Set{"disk": "ssd"} },
			v1alpha1.ReasonNoFittingNodes, "a is ruled out by the pod template",
		},
		"a template that selects another value": {
			func(w *world) { w.server().Spec.Template.Spec.NodeSelector = zoneB },
			v1alpha1.ReasonSelectorConflict, "Deployment server selects another value of the same label (zone=b)",
		},
		"HA on two nodes": {
			func(w *world) { apart(w, corev1.LabelHostname); w.Nodes = append(w.Nodes, node("a2", zoneA)) },
			v1alpha1.ReasonNoFittingNodes, "StatefulSet controller needs 3 nodes that differ in kubernetes.io/hostname, and has 2",
		},
		"three nodes of one zone": {
			func(w *world) { apart(w, "zone"); w.Nodes = append(w.Nodes, node("a2", zoneA), node("a3", zoneA)) },
			v1alpha1.ReasonNoFittingNodes, "differ in zone, and has 1",
		},
	} {
		for mode, outcome := range map[v1alpha1.PlacementMode]action.Outcome{"": action.Failing, v1alpha1.PlacementPreferred: action.Deferred} {
			t.Run(name+"/"+string(mode), func(t *testing.T) {
				w := newWorld(t)
				w.place(zoneA)
				tc.given(w)
				w.Settings.NodePlacement.Mode = mode
				assert.Empty(t, w.plan().Actions)
				finding := w.expect(tc.reason)
				assert.Equal(t, outcome, finding.Outcome)
				assert.Contains(t, finding.Message, tc.message)
			})
		}
	}

	for name, given := range map[string]func(*world){
		"a soft taint": func(w *world) { w.taint("a", corev1.TaintEffectPreferNoSchedule) },
		"HA on three nodes": func(w *world) {
			apart(w, corev1.LabelHostname)
			w.Nodes = append(w.Nodes, node("a2", zoneA), node("a3", zoneA))
		},
		"a conflict with no replicas": func(w *world) {
			w.server().Spec.Template.Spec.NodeSelector, w.server().Spec.Replicas = zoneB, new(int32(0))
		},
	} {
		t.Run(name+" is no obstacle", func(t *testing.T) {
			w := newWorld(t)
			w.place(zoneA)
			given(w)
			w.expect(v1alpha1.ReasonMoving, selects("zone=a"))
		})
	}
}

func TestClearingRestoresTheAnnotation(t *testing.T) {
	for name, tc := range map[string]struct {
		before, edit, want *string
	}{
		"absent":              {},
		"empty":               {before: new(""), want: new("")},
		"another selector":    {before: new("zone=b"), want: new("zone=b")},
		"changed by an admin": {before: new(""), edit: new("zone=b"), want: new("zone=b")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			setAnnotation(w.namespace, fit.OpenShiftAnnotation, tc.before)
			w.place(infra)
			w.moveTo("infra", infra)
			w.place(zoneA)
			w.moveTo("a", zoneA)
			if tc.edit != nil {
				w.annotate(fit.OpenShiftAnnotation, *tc.edit)
			}

			w.Settings.NodePlacement = nil
			w.settle()
			assert.Equal(t, tc.want, annotation(w.namespace, fit.OpenShiftAnnotation))
			w.Now = w.Now.Add(admissionLag)
			w.expect(v1alpha1.ReasonMoving, "restart Deployment server")
			w.run("server", "b", nil)
			w.expect(v1alpha1.ReasonMoving, "restart StatefulSet controller")
			w.run("controller", "b", nil)
			w.expect("")
			assert.NotContains(t, w.namespace.Annotations, Record)
			assert.Empty(t, w.namespace.Labels)
			assert.Empty(t, w.Service.Annotations)
			assert.False(t, w.Service.Spec.RunOnInfra)
		})
	}
}

func TestClearingRestoresASelectorThatTheNewestOperatorRemoved(t *testing.T) {
	w := newWorld(t)
	w.annotate(fit.OpenShiftAnnotation, "zone=b")
	// The operator answers each change of runOnInfra before the agent's next round.
	round := func(operatorLeaves *string) {
		for _, act := range w.plan().Actions {
			w.apply(act)
		}
		setAnnotation(w.namespace, fit.OpenShiftAnnotation, operatorLeaves)
	}
	w.place(infra)
	round(new(infraOnly))
	w.moveTo("infra", infra)

	w.Settings.NodePlacement = nil
	round(nil)
	w.expect(v1alpha1.ReasonMoving, selects("zone=b"))
}

func TestClearingKeepsWhatIsNotOurs(t *testing.T) {
	w := newWorld(t)
	w.Service.Spec.RunOnInfra, w.Service.Spec.Tolerations = true, []corev1.Toleration{unrelated}
	w.place(zoneA, unrelated, reserved)
	w.moveTo("a", zoneA)
	assert.Equal(t, []corev1.Toleration{unrelated, reserved}, w.Service.Spec.Tolerations)
	assert.False(t, w.Service.Spec.RunOnInfra)

	later := corev1.Toleration{Key: "later"}
	w.Service.Spec.Tolerations = append(w.Service.Spec.Tolerations, later)
	w.expect(v1alpha1.ReasonPlaced)

	w.Settings.NodePlacement = nil
	w.settle()
	assert.Equal(t, []corev1.Toleration{unrelated, later}, w.Service.Spec.Tolerations)
	assert.True(t, w.Service.Spec.RunOnInfra)
}

func TestClearingIsCheckedToo(t *testing.T) {
	for before, reason := range map[string]string{"zone=gone": v1alpha1.ReasonNoFittingNodes, "zone in (a)": v1alpha1.ReasonSelectorConflict} {
		w := newWorld(t)
		w.annotate(fit.OpenShiftAnnotation, before)
		w.place(zoneA)
		w.moveTo("a", zoneA)
		w.Settings.NodePlacement = nil
		w.expect(reason)
	}
}

func TestAnotherNamespaceReleasesTheFirst(t *testing.T) {
	w := newWorld(t)
	w.place(zoneA, reserved)
	w.moveTo("a", zoneA)
	w.Settings.ArgoCD.Namespace = "other"
	w.expect(v1alpha1.ReasonArgoCDNotFound, "remove annotation openshift.io/node-selector from namespace openshift-gitops", setsTolerance)
}

func TestTheAlphaAnnotationTakesOver(t *testing.T) {
	w := newWorld(t)
	w.place(zoneA)
	w.moveTo("a", zoneA)
	w.annotate(fit.AlphaAnnotation, "")
	w.moveTo("a", zoneA)
	assert.Nil(t, annotation(w.namespace, fit.OpenShiftAnnotation))
	assert.Equal(t, "zone=a", w.namespace.Annotations[fit.AlphaAnnotation])

	w.Settings.NodePlacement = nil
	w.settle()
	assert.Equal(t, new(""), annotation(w.namespace, fit.AlphaAnnotation))
}

func TestDriftIsRepairedAndNotRemembered(t *testing.T) {
	w := newWorld(t)
	w.place(zoneA)
	w.moveTo("a", zoneA)
	w.closeWindow()
	w.annotate(fit.OpenShiftAnnotation, "zone=b")
	w.expect(v1alpha1.ReasonMoving, selects("zone=a"))
	w.expect(v1alpha1.ReasonPlaced)

	w.Settings.NodePlacement = nil
	w.settle()
	assert.Nil(t, annotation(w.namespace, fit.OpenShiftAnnotation))
}
