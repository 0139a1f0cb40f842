// Package fit predicts whether pods can still be scheduled after a change of their placement or their requests.
// [Cluster.Check] decides, and [Gatherer] reads its input.
//
// The check follows the scheduler's filters for node selectors, node affinity, taints, requests, and the anti-affinity
// of a workload's pods to each other.
package fit

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
)

const (
	// OpenShiftAnnotation is a namespace's node selector on OpenShift.
	OpenShiftAnnotation = "openshift.io/node-selector"
	// AlphaAnnotation is the namespace's node selector for the PodNodeSelector admission plugin. If it is present,
	// even empty, OpenShift ignores [OpenShiftAnnotation].
	AlphaAnnotation = "scheduler.alpha.kubernetes.io/node-selector"
)

// Cluster is the input of a check.
type Cluster struct {
	Nodes     []*corev1.Node
	OpenShift bool
	// DefaultSelector is spec.defaultNodeSelector of OpenShift's Scheduler configuration.
	DefaultSelector string
	// Usage has an entry for each node whose pods have been read. Any other node counts as full.
	Usage map[string]Usage

	// unread are the nodes that are missing from Usage, and whose free room could have changed a check's result.
	unread sets.Set[string]
	// neededUsage is true once a check has looked at Usage.
	neededUsage bool
}

// Selector returns the node selector that admission adds to the pods of a namespace with these annotations. An error
// means that admission would reject every pod.
func (c *Cluster) Selector(annotations map[string]string) (labels.Set, error) {
	value, found := annotations[AlphaAnnotation]
	if !found && c.OpenShift {
		if value, found = annotations[OpenShiftAnnotation]; !found {
			value = c.DefaultSelector
		}
	}
	return labels.ConvertSelectorToLabelsMap(strings.TrimSpace(value))
}

// Workload is a Deployment or a StatefulSet as it will be after the change.
type Workload struct {
	// Name is for messages, such as "Deployment server".
	Name string
	// Labels and Spec are those of the pod template.
	Labels   labels.Set
	Spec     *corev1.PodSpec
	Replicas int
	// Surges is true if an old pod stays until its replacement is ready.
	Surges bool
	// Pods are its current pods, whose requests the change frees.
	Pods []*corev1.Pod
	// Stays is true if the change replaces none of its pods. It then needs no free room, but still needs an eligible
	// node.
	Stays bool

	// added is what admission adds to the template's requests, through a LimitRange or a sidecar.
	added amount
}

// WorkloadOf describes an existing workload. next is the pod spec that it will have, and pods are all those of its
// namespace.
func WorkloadOf(w workload.Workload, next *corev1.PodSpec, pods []*corev1.Pod) Workload {
	changed := Workload{Name: w.String(), Labels: w.Template.Labels, Spec: next, Replicas: int(w.Replicas), Surges: w.Surges, Pods: w.Pods(pods)}
	for _, pod := range changed.Pods {
		changed.added = changed.added.atLeast(requestsOf(pod).minus(templateRequests(&w.Template.Spec)))
	}
	return changed
}

// Cause is a kind of obstacle.
type Cause int

// The causes.
const (
	// Conflict is a pod template that contradicts the namespace's selector, so that admission refuses its pods.
	Conflict Cause = iota + 1
	// NoNodes means that too few nodes are eligible for the pods, regardless of free room.
	NoNodes
	// NoRoom means that the pods request more than their nodes have free.
	NoRoom
	// TightRoom means that the pods may fit, but that the scheduler could leave one of them without room.
	TightRoom
)

// Obstacle is why a pod would not run.
type Obstacle struct {
	Cause Cause
	// Message gives the cause and the fix. It leaves out quantities that change as other pods come and go.
	Message string
}

// Check returns the first obstacle to running all the workloads together, or nil. The selector is that
// of their namespace, from [Cluster.Selector].
func (c *Cluster) Check(selector labels.Set, workloads ...Workload) *Obstacle {
	if obstacle := c.CheckNodes(selector, workloads...); obstacle != nil {
		return obstacle
	}
	return c.checkRoom(selector, slices.DeleteFunc(slices.Clone(workloads), func(w Workload) bool { return w.Stays || w.Replicas == 0 }))
}

// CheckNodes is the part of [Cluster.Check] that does not count free room, and so needs no node's pods.
func (c *Cluster) CheckNodes(selector labels.Set, workloads ...Workload) *Obstacle {
	workloads = slices.DeleteFunc(slices.Clone(workloads), func(w Workload) bool { return w.Replicas == 0 })
	for _, w := range workloads {
		if labels.Conflicts(w.Spec.NodeSelector, selector) {
			return &Obstacle{Conflict, fmt.Sprintf(
				"the pod template of %s selects another value of the same label (%s) than its namespace does (%s), so its pods would be refused; change one of the selectors",
				w.Name, labels.Set(w.Spec.NodeSelector), selector)}
		}
	}
	if len(selector) > 0 && len(c.selectedNodes(selector)) == 0 {
		return &Obstacle{NoNodes, fmt.Sprintf("no node has the labels %s; label some, or change the selector", selector)}
	}
	for _, w := range workloads {
		if message := c.nodeShortage(selector, w); message != "" {
			return &Obstacle{NoNodes, message}
		}
	}
	return nil
}
