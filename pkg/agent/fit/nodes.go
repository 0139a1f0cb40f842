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

// selectedNodes returns the nodes that match a selector.
func (c *Cluster) selectedNodes(selector labels.Set) []*corev1.Node {
	matcher := selector.AsSelectorPreValidated()
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(node *corev1.Node) bool { return !matcher.Matches(labels.Set(node.Labels)) })
}

// eligibleNodes returns the selected nodes that may run a workload's pods, and why each of the others may not.
func (c *Cluster) eligibleNodes(selector labels.Set, w Workload) (nodes []*corev1.Node, causes []string) {
	for _, node := range c.selectedNodes(selector) {
		if why := whyIneligible(node, w.Spec); why != "" {
			causes = append(causes, node.Name+" "+why)
		} else {
			nodes = append(nodes, node)
		}
	}
	return nodes, causes
}

// nodeShortage explains why too few nodes are eligible for a workload's pods, or returns "" if there are enough.
func (c *Cluster) nodeShortage(selector labels.Set, w Workload) string {
	nodes, causes := c.eligibleNodes(selector, w)
	need, topology := 1, w.antiAffinityKey()
	if topology != "" {
		need = w.Replicas
		// During a surge, the new pod needs a node while the old pod still has one.
		if w.Surges && !w.Stays && len(w.podsOn(nodes)) > 0 {
			need++
		}
	}
	domains := sets.New[string]()
	for _, node := range nodes {
		domains.Insert(topologyDomain(node, topology))
	}
	if domains.Len() >= need {
		return ""
	}
	message := "no node fits " + w.Name
	if need > 1 {
		message = fmt.Sprintf("%s needs %d nodes that differ in %s, and has %d", w.Name, need, topology, domains.Len())
	}
	if len(causes) == 0 {
		return message + "; add nodes, or change the selector"
	}
	return fmt.Sprintf("%s (%s); add or repair nodes, or change the selector or the tolerations", message, text.List(causes))
}

// whyIneligible returns why the scheduler would not put a pod on a node, ignoring free resources, or "".
func whyIneligible(node *corev1.Node, spec *corev1.PodSpec) string {
	if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}) {
		return "is not ready"
	}
	if node.Spec.Unschedulable || node.DeletionTimestamp != nil {
		return "is cordoned"
	}
	repels := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	// The last argument enables the Lt and Gt toleration operators. A template has them only if the cluster supports
	// them.
	if taint, found := corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, spec.Tolerations, repels, true); found {
		return "has the untolerated taint " + taint.ToString()
	}
	if ok, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec}).Match(node); err != nil || !ok ||
		(spec.NodeName != "" && spec.NodeName != node.Name) {
		return "is ruled out by the pod template"
	}
	return ""
}

// antiAffinityKey returns the topology key in which the nodes of a workload's pods must differ, as for HA Redis. It
// returns "" if the pods may share a node.
func (w Workload) antiAffinityKey() (label string) {
	affinity := w.Spec.Affinity
	if affinity == nil || affinity.PodAntiAffinity == nil {
		return ""
	}
	for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		// Any other topology key covers more nodes than the hostname, and so is the stricter rule.
		if err == nil && selector.Matches(w.Labels) && (label == "" || label == corev1.LabelHostname) {
			label = term.TopologyKey
		}
	}
	return label
}

// topologyDomain returns the node's value for a topology key, or else its name.
func topologyDomain(node *corev1.Node, topology string) string {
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
