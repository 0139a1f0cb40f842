package olm_test

import (
	"testing"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func cores(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

// addNodes gives the cluster a worker with 4 cores and a tainted infra node with 1. The CSV's pod asks for 2.
func (s *scene) addNodes() {
	s.Nodes = &fit.Cluster{OpenShift: true, Usage: map[string]fit.Usage{}}
	for role, size := range map[string]string{"worker": "4", "infra": "1"} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: role, Labels: map[string]string{"role": role}}}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		node.Status.Allocatable = cores(size)
		node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("10")
		if role == "infra" {
			node.Spec.Taints = []corev1.Taint{{Key: "infra", Effect: corev1.TaintEffectNoSchedule}}
		}
		s.Nodes.Nodes, s.Nodes.Usage[role] = append(s.Nodes.Nodes, node), fit.Usage{}
	}
	manager := ops.StrategyDeploymentSpec{Name: "manager"}
	manager.Spec.Template.Spec.Containers = []corev1.Container{{Name: "manager", Resources: corev1.ResourceRequirements{Requests: cores("2")}}}
	s.CSVs[0].Spec.InstallStrategy.StrategySpec.DeploymentSpecs = []ops.StrategyDeploymentSpec{manager}
}

func on(role string) *ops.SubscriptionConfig {
	return &ops.SubscriptionConfig{NodeSelector: map[string]string{"role": role}}
}

func TestAPlacementIsAppliedOnlyIfTheOperatorFits(t *testing.T) {
	const applied, unfit = "(config)", api.ReasonNoFittingNodes
	place := func(role string, more ...func(*scene)) func(*scene) {
		return func(s *scene) {
			s.addNodes()
			s.op.Config = on(role)
			for _, arrange := range more {
				arrange(s)
			}
		}
	}
	tolerate := func(s *scene) {
		s.op.Config.Tolerations = []corev1.Toleration{{Key: "infra", Operator: corev1.TolerationOpExists}}
	}
	request := func(amount string) func(*scene) {
		return func(s *scene) { s.op.Config.Resources = &corev1.ResourceRequirements{Requests: cores(amount)} }
	}
	calm := func(s *scene) { s.list(v1); s.Now = s.Now.Add(patience) }
	first := func(s *scene) { s.Subscriptions, s.CSVs = nil, nil }
	examples := []example{
		{"a node with room", place("worker"), applied, ""},
		{"a selector that no node has", place("typo"), "", unfit},
		{"which is told before the window", place("typo", (*scene).closeWindow), "", unfit},
		{"a taint", place("infra", request("1")), "", unfit},
		{"no room for what the CSV requests", place("infra", tolerate), "", unfit},
		{"which may change before the window", place("infra", tolerate, (*scene).closeWindow), "", api.ReasonWaitingForWindow},
		{"room for what the config requests", place("infra", tolerate, request("1")), applied, ""},
		{"requests that no node meets", place("worker", request("5")), "", unfit},
		{"an affinity that no node meets", place("worker", func(s *scene) {
			term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "gpu", Operator: corev1.NodeSelectorOpExists}}}
			s.op.Config.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
			}}
		}), "", unfit},
		{"against the cluster's default selector", place("worker", func(s *scene) { s.Nodes.DefaultSelector = "role=infra" }), "", api.ReasonSelectorConflict},
		{"a first install that fits", place("worker", first), "create Subscription", ""},
		{"and one that does not", place("typo", first), "", unfit},
		{"what was deleted is put back as it was", place("typo", (*scene).wipe), "installPlanApproval Manual)", unfit},
	}
	for i, e := range examples {
		examples[i].arrange = func(s *scene) { calm(s); e.arrange(s) }
	}
	check(t, examples)
}

func TestNodesAreReadOnlyForAChangeOfPlacement(t *testing.T) {
	s := newCalmScene()
	s.op.Config = env("A", "1")
	assert.False(t, s.settle(t).NeedsNodes)
	assert.NotNil(t, s.sub.Spec.Config)

	s.op.Config = on("worker")
	assert.True(t, s.settle(t).NeedsNodes)
	assert.Empty(t, s.sub.Spec.Config.NodeSelector, "nothing is applied unchecked")
	s.addNodes()
	assert.False(t, s.settle(t).NeedsNodes)
	assert.Equal(t, on("worker").NodeSelector, s.sub.Spec.Config.NodeSelector)
}
