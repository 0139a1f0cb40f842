// Package fit tells whether pods will run after a change of their placement or their size, before the
// change is made. [Cluster.Check] decides, and [Reader] gathers what it decides from.
//
// The check follows the scheduler's filters for node selectors, node affinity, taints, requests, and
// the anti-affinity of a workload's pods to each other.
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
	// AlphaAnnotation is the one that the PodNodeSelector admission plugin reads. Its presence, even
	// empty, makes OpenShift ignore its own.
	AlphaAnnotation = "scheduler.alpha.kubernetes.io/node-selector"
)

// Cluster is what a check decides from.
type Cluster struct {
	Nodes     []*corev1.Node
	OpenShift bool
	// DefaultSelector is spec.defaultNodeSelector of OpenShift's Scheduler configuration.
	DefaultSelector string
	// Usage has an entry for each node whose pods have been read. Any other node counts as full.
	Usage map[string]Usage

	// unread are the nodes that might have changed a verdict, had their pods been read.
	unread sets.Set[string]
	// counted is true once a verdict has depended on Usage.
	counted bool
}

// Selector returns the node selector that admission adds to the pods of a namespace with these
// annotations. If it returns an error, admission refuses every pod.
func (c *Cluster) Selector(annotations map[string]string) (labels.Set, error) {
	value, found := annotations[AlphaAnnotation]
	if !found && c.OpenShift {
		if value, found = annotations[OpenShiftAnnotation]; !found {
			value = c.DefaultSelector
		}
	}
	return labels.ConvertSelectorToLabelsMap(strings.TrimSpace(value))
}

// Workload is a set of like pods, as it will be after the change.
type Workload struct {
	// Name is for messages, such as "Deployment server".
	Name string
	// Labels and Spec are those of the pod template.
	Labels   labels.Set
	Spec     *corev1.PodSpec
	Replicas int
	// Surges is true if an old pod stays until its replacement is ready.
	Surges bool
	// Pods are the pods that it has now. The change frees their room.
	Pods []*corev1.Pod
	// Stays is true if the change replaces none of its pods. It must still be allowed on some node.
	Stays bool

	// added is what admission has added to the requests of the template, from a LimitRange or in a sidecar.
	added amount
}

// Of describes a workload that exists. Next is the pod spec that it will have, and pods are those of
// its namespace.
func Of(w workload.Workload, next *corev1.PodSpec, pods []*corev1.Pod) Workload {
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
	// NoNodes means that too few nodes may run a pod, however empty they are.
	NoNodes
	// NoRoom means that the pods request more than their nodes have free.
	NoRoom
	// TightRoom means that the pods may fit, but that the scheduler could leave one of them without room.
	TightRoom
)

// Obstacle is why a pod would not run.
type Obstacle struct {
	Cause Cause
	// Message names the cause and the fix. It has no figure that changes as other pods come and go.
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
	if len(selector) > 0 && len(c.selected(selector)) == 0 {
		return &Obstacle{NoNodes, fmt.Sprintf("no node has the labels %s; label some, or change the selector", selector)}
	}
	for _, w := range workloads {
		if message := c.shortage(selector, w); message != "" {
			return &Obstacle{NoNodes, message}
		}
	}
	return nil
}
