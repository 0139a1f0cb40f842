package nodeplacement

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

const gitops = v1alpha1.DefaultArgoCD

var (
	epoch     = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	zoneA     = labels.Set{"zone": "a"}
	zoneB     = labels.Set{"zone": "b"}
	infra     = labels.Set{v1alpha1.InfraNodeLabel: ""}
	reserved  = corev1.Toleration{Key: "reserved", Operator: corev1.TolerationOpExists}
	unrelated = corev1.Toleration{Key: "unrelated", Operator: corev1.TolerationOpExists}
)

// world is a cluster in which nothing happens but what a test, or the planner, does. It begins with
// a StatefulSet, controller, and a Deployment, server, each with one pod on node worker.
type world struct {
	Snapshot
	t            *testing.T
	namespace    *corev1.Namespace
	instance     *foreign.ArgoCD
	deployments  []*appsv1.Deployment
	statefulSets []*appsv1.StatefulSet
	pods         []*corev1.Pod
}

func newWorld(t *testing.T) *world {
	w := &world{
		t: t,
		Snapshot: Snapshot{
			Cluster:         &fit.Cluster{OpenShift: true, Nodes: []*corev1.Node{node("a", zoneA), node("b", zoneB), node("infra", infra), node("worker", nil)}},
			Service:         &foreign.GitopsService{ObjectMeta: metav1.ObjectMeta{Name: foreign.GitopsServiceName}},
			Settings:        v1alpha1.Settings{RemediationAction: v1alpha1.Enforce},
			ServiceExpected: true, OperatorReady: true,
			Now: epoch, Window: window.State{Open: true}, Patience: 10 * time.Minute,
		},
		namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: gitops}},
		instance:  &foreign.ArgoCD{ObjectMeta: metav1.ObjectMeta{Name: gitops}},
	}
	meta := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, OwnerReferences: ownedBy(instanceKind, gitops)}
	}
	w.statefulSets = []*appsv1.StatefulSet{{ObjectMeta: meta("controller")}}
	w.deployments = []*appsv1.Deployment{{ObjectMeta: meta("server")}}
	w.run("controller", "worker", nil)
	w.run("server", "worker", nil)
	w.Now = epoch.Add(time.Hour)
	return w
}

func node(name string, set labels.Set) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Merge(set, labels.Set{corev1.LabelHostname: name})},
		Status: corev1.NodeStatus{
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("10")},
		},
	}
}

func ownedBy(kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{Kind: kind, Name: name, Controller: new(true)}}
}

func (w *world) controller() *appsv1.StatefulSet { return w.statefulSets[0] }
func (w *world) server() *appsv1.Deployment      { return w.deployments[0] }

func (w *world) place(selector labels.Set, tolerations ...corev1.Toleration) {
	w.Settings.NodePlacement = &v1alpha1.NodePlacement{NodeSelector: selector, Tolerations: tolerations}
}

func (w *world) annotate(key, value string) { setAnnotation(w.namespace, key, &value) }

func (w *world) taint(name string, effect corev1.TaintEffect) {
	i := slices.IndexFunc(w.Nodes, func(n *corev1.Node) bool { return n.Name == name })
	w.Nodes[i].Spec.Taints = []corev1.Taint{{Key: reserved.Key, Effect: effect}}
}

func (w *world) closeWindow() { w.Window = window.State{Opens: w.Now.Add(24 * time.Hour)} }

// run replaces a workload's pod with one on a node, or with a Pending one for no node.
func (w *world) run(name, nodeName string, selector labels.Set) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name + "-0", UID: types.UID(name), CreationTimestamp: metav1.NewTime(w.Now)},
		Spec:       corev1.PodSpec{NodeName: nodeName, NodeSelector: selector},
	}
	ready := int32(min(len(nodeName), 1))
	if name == "controller" {
		pod.OwnerReferences, pod.Spec.Tolerations = ownedBy("StatefulSet", name), w.controller().Spec.Template.Spec.Tolerations
		w.controller().Status = appsv1.StatefulSetStatus{
			ObservedGeneration: w.controller().Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: ready, AvailableReplicas: ready,
		}
	} else {
		pod.OwnerReferences, pod.Spec.Tolerations = ownedBy("ReplicaSet", name+"-1"), w.server().Spec.Template.Spec.Tolerations
		pod.Labels = labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: "1"}
		w.server().Status = appsv1.DeploymentStatus{
			ObservedGeneration: w.server().Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: ready, AvailableReplicas: ready,
		}
	}
	w.pods = append(slices.DeleteFunc(w.pods, func(p *corev1.Pod) bool { return p.Name == pod.Name }), pod)
	return pod
}

// runAll does what the operator and the controllers do after a change of the GitopsService.
func (w *world) runAll(nodeName string, selector labels.Set) {
	w.controller().Spec.Template.Spec.Tolerations = w.Service.Spec.Tolerations
	w.server().Spec.Template.Spec.Tolerations = w.Service.Spec.Tolerations
	w.run("controller", nodeName, selector)
	w.run("server", nodeName, selector)
}

// plan asks the planner once, and checks that it leaves the snapshot as it is.
func (w *world) plan() action.Result {
	w.Namespaces = nil
	if w.namespace != nil {
		w.Namespaces = []NamespaceSnapshot{{
			Namespace: w.namespace, Instances: []*foreign.ArgoCD{w.instance}, Pods: w.pods,
			Workloads: []workload.Workload{workload.FromStatefulSet(w.controller()), workload.FromDeployment(w.server())},
		}}
	}
	w.Usage = map[string]fit.Usage{}
	for _, n := range w.Nodes {
		w.Usage[n.Name] = fit.UsageOf(slices.DeleteFunc(slices.Clone(w.pods), func(p *corev1.Pod) bool { return p.Spec.NodeName != n.Name }), w.Now)
	}
	state := func() []any {
		return []any{w.namespace.DeepCopy(), w.instance.DeepCopy(), w.Service.DeepCopy(), w.server().DeepCopy(), w.controller().DeepCopy()}
	}
	before := state()
	result := Decide(&w.Snapshot)
	require.Equal(w.t, before, state(), "the planner changed an object of the informers")
	return result
}

// settle applies actions until there are none, as the agent does. It returns those that are not
// bookkeeping, and the last result.
func (w *world) settle() (done []string, last action.Result) {
	for range 8 {
		if last = w.plan(); len(last.Actions) == 0 {
			return done, last
		}
		for _, act := range last.Actions {
			w.apply(act)
			if !act.Bookkeeping {
				done = append(done, act.What)
			}
		}
	}
	require.FailNow(w.t, "the planner does not settle", "%v", done)
	return done, last
}

func (w *world) apply(act action.Action) {
	switch obj := act.Object.(type) {
	case *corev1.Namespace:
		w.namespace = obj
	case *foreign.GitopsService:
		w.Service = obj
	case *foreign.ArgoCD:
		w.instance = obj
	case *appsv1.Deployment:
		obj.Generation++
		w.deployments[0] = obj
	case *appsv1.StatefulSet:
		obj.Generation++
		w.statefulSets[0] = obj
	case *corev1.Pod:
		w.pods = slices.DeleteFunc(w.pods, func(p *corev1.Pod) bool { return p.Name == obj.Name })
	default:
		require.FailNow(w.t, fmt.Sprintf("unexpected write to a %T", obj))
	}
}

// expect settles, checks the reason and the writes, and lets the wait for admission pass.
func (w *world) expect(reason string, writes ...string) action.Finding {
	w.t.Helper()
	done, result := w.settle()
	finding := result.Findings[condition]
	assert.Equal(w.t, writes, done)
	require.Equal(w.t, reason, finding.Reason, finding.Message)
	w.Now = w.Now.Add(admissionLag)
	return finding
}

// moveTo finishes a move, with the pods ending up on a node.
func (w *world) moveTo(nodeName string, selector labels.Set) {
	w.t.Helper()
	w.settle()
	w.Now = w.Now.Add(admissionLag)
	w.runAll(nodeName, selector)
	w.expect(v1alpha1.ReasonPlaced)
}

func selects(value string) string {
	return fmt.Sprintf("set annotation %s of namespace %s to %q", fit.OpenShiftAnnotation, gitops, value)
}
