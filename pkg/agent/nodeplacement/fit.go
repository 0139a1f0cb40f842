package nodeplacement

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

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// fits reports whether every workload could run at the target, and says why if not.
func (m *mover) fits() bool {
	reason, obstacle := m.obstacle()
	if obstacle == "" {
		return true
	}
	outcome := plan.Failing
	if m.want.Mode == v1alpha1.PlacementPreferred {
		outcome = plan.Held
	}
	m.report(outcome, reason, "not moving %s: %s", m.journey(), obstacle)
	return false
}

// obstacle returns the first cause for which a pod would not run, with its fix, or nothing.
func (m *mover) obstacle() (reason, message string) {
	running := m.running()
	conflicting := slices.DeleteFunc(slices.Clone(running), func(w workload.Workload) bool {
		return !labels.Conflicts(m.foresee(w).NodeSelector, m.target.selector)
	})
	if len(conflicting) > 0 {
		return v1alpha1.ReasonSelectorConflict, fmt.Sprintf(
			"the pod template of %s selects another value of the same label (%s), so its pods would be refused; remove that selector where it is set, or change the policy's",
			workload.Names(conflicting), labels.Set(m.foresee(conflicting[0]).NodeSelector))
	}
	if len(m.target.selector) > 0 && !slices.ContainsFunc(m.Nodes, m.matches) {
		return v1alpha1.ReasonNoFittingNodes, fmt.Sprintf("no node has the labels %s; label some, or change the selector", m.target.selector)
	}
	if len(running) == 0 {
		return v1alpha1.ReasonNoFittingNodes, m.shortage("Argo CD", &corev1.PodSpec{Tolerations: m.want.Tolerations}, 1, "")
	}
	for _, w := range running {
		need, topology := spread(w)
		if message := m.shortage(w.String(), m.foresee(w), need, topology); message != "" {
			return v1alpha1.ReasonNoFittingNodes, message
		}
	}
	return "", ""
}

// running returns the workloads that should have pods.
func (m *mover) running() []workload.Workload {
	return slices.DeleteFunc(slices.Clone(m.Workloads), func(w workload.Workload) bool {
		return w.Replicas == 0 || w.GetDeletionTimestamp() != nil
	})
}

func (m *mover) matches(node *corev1.Node) bool {
	return m.target.selector.AsSelectorPreValidated().Matches(labels.Set(node.Labels))
}

// shortage explains why fewer nodes than needed fit a pod, or returns nothing if enough do. Nodes
// that share a value of the topology label count as one.
func (m *mover) shortage(who string, spec *corev1.PodSpec, need int, topology string) string {
	domains := sets.New[string]()
	var refusals []string
	for _, node := range m.Nodes {
		if !m.matches(node) {
			continue
		}
		if why := refusal(node, spec); why != "" {
			refusals = append(refusals, node.Name+" "+why)
		} else if domain, ok := node.Labels[topology]; ok {
			domains.Insert(domain)
		} else {
			domains.Insert(node.Name)
		}
	}
	if domains.Len() >= need {
		return ""
	}
	message := "no node fits " + who
	if need > 1 {
		message = fmt.Sprintf("%s needs %d nodes that differ in %s, and has %d", who, need, topology, domains.Len())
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

// spread returns how many nodes a workload needs, and the label in which they must differ: one for
// each replica if its pods refuse to be together, as those of HA Redis do.
func spread(w workload.Workload) (need int, topology string) {
	affinity := w.Template.Spec.Affinity
	if affinity == nil || affinity.PodAntiAffinity == nil {
		return 1, ""
	}
	for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		// Any other topology is coarser than the host, and so the stricter rule.
		if err == nil && selector.Matches(labels.Set(w.Template.Labels)) && (topology == "" || topology == corev1.LabelHostname) {
			need, topology = int(w.Replicas), term.TopologyKey
		}
	}
	return max(need, 1), topology
}
