package fit

import (
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// selected returns the nodes that have a selector's labels.
func (c *Cluster) selected(selector labels.Set) []*corev1.Node {
	matcher := selector.AsSelectorPreValidated()
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(node *corev1.Node) bool { return !matcher.Matches(labels.Set(node.Labels)) })
}

// allowed returns the nodes that may run a workload's pods, and why each other selected node may not.
func (c *Cluster) allowed(selector labels.Set, w Workload) (nodes []*corev1.Node, refusals []string) {
	for _, node := range c.selected(selector) {
		if why := refusal(node, w.Spec); why != "" {
			refusals = append(refusals, node.Name+" "+why)
		} else {
			nodes = append(nodes, node)
		}
	}
	return nodes, refusals
}

// shortage explains why too few nodes may run a workload's pods, or returns nothing if enough may.
func (c *Cluster) shortage(selector labels.Set, w Workload) string {
	nodes, refusals := c.allowed(selector, w)
	need, topology := 1, w.topology()
	if topology != "" {
		need = w.Replicas
		// A new pod needs a place beside that of the old one that it replaces.
		if w.Surges && !w.Stays && len(w.podsOn(nodes)) > 0 {
			need++
		}
	}
	domains := sets.New[string]()
	for _, node := range nodes {
		domains.Insert(domain(node, topology))
	}
	if domains.Len() >= need {
		return ""
	}
	message := "no node fits " + w.Name
	if need > 1 {
		message = fmt.Sprintf("%s needs %d nodes that differ in %s, and has %d", w.Name, need, topology, domains.Len())
	}
	if len(refusals) == 0 {
		return message + "; add nodes, or change the selector"
	}
	return fmt.Sprintf("%s (%s); add or mend nodes, or change the selector or the tolerations", message, text.List(refusals))
}

// refusal returns why the scheduler would not put a pod on a node, free resources aside.
func refusal(node *corev1.Node, spec *corev1.PodSpec) string {
	if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}) {
		return "is not ready"
	}
	if node.Spec.Unschedulable || node.DeletionTimestamp != nil {
		return "is cordoned"
	}
	repels := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	// A template can only hold a comparison operator where the cluster has them enabled.
	if taint, found := corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, spec.Tolerations, repels, true); found {
		return "has the untolerated taint " + taint.ToString()
	}
	if ok, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec}).Match(node); err != nil || !ok ||
		(spec.NodeName != "" && spec.NodeName != node.Name) {
		return "is ruled out by the pod template"
	}
	return ""
}

// topology returns the label in which the nodes of a workload's pods must differ, as those of HA Redis
// do, or nothing if its pods may be together.
func (w Workload) topology() (label string) {
	affinity := w.Spec.Affinity
	if affinity == nil || affinity.PodAntiAffinity == nil {
		return ""
	}
	for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		// Any other topology is coarser than the host, and so the stricter rule.
		if err == nil && selector.Matches(w.Labels) && (label == "" || label == corev1.LabelHostname) {
			label = term.TopologyKey
		}
	}
	return label
}

// domain is the same for nodes that share a value of the topology label.
func domain(node *corev1.Node, topology string) string {
	if value, ok := node.Labels[topology]; ok {
		return value
	}
	return node.Name
}

// podsOn returns the workload's present pods on any of the nodes.
func (w Workload) podsOn(nodes []*corev1.Node) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(w.Pods), func(pod *corev1.Pod) bool {
		return !slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return node.Name == pod.Spec.NodeName })
	})
}
