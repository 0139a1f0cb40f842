package kubelet

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// The labels that give a node its role.
const (
	WorkerLabel = "node-role.kubernetes.io/worker"
	InfraLabel  = "node-role.kubernetes.io/infra"
)

// Node describes a node.
type Node struct {
	// Name is the node's name.
	Name string
	// Labels are added to the usual ones for its host name, system and architecture.
	Labels map[string]string
	// Taints affect scheduling only: nothing evicts pods.
	Taints []corev1.Taint
	// Allocatable replaces some of the usual 16 cores, 64 GiB and 250 pods. It applies only to a new node.
	Allocatable corev1.ResourceList
	// NotReady gives it the condition and the taint of a node that is down.
	NotReady bool
}

// Worker describes a worker node.
func Worker(name string) Node { return Node{Name: name}.WithLabel(WorkerLabel, "") }

// Infra describes an infrastructure node with no taint.
func Infra(name string) Node { return Node{Name: name}.WithLabel(InfraLabel, "") }

// WithLabel returns a copy of the node with one more label.
func (n Node) WithLabel(key, value string) Node {
	labels := map[string]string{}
	maps.Copy(labels, n.Labels)
	labels[key] = value
	n.Labels = labels
	return n
}

// WithTaint returns a copy of the node with one more NoSchedule taint.
func (n Node) WithTaint(key, value string) Node {
	n.Taints = append(slices.Clone(n.Taints), corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule})
	return n
}

// AddNodes registers nodes. One that exists is changed to match its description.
func (k *Kubelet) AddNodes(ctx context.Context, nodes ...Node) error {
	for _, n := range nodes {
		err := k.changeNode(ctx, n.Name, !n.NotReady, func(node *corev1.Node) {
			if node.ResourceVersion == "" {
				node.Status = nodeStatus(!n.NotReady)
				maps.Copy(node.Status.Allocatable, n.Allocatable)
			}
			node.Labels = map[string]string{corev1.LabelHostname: n.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
			maps.Copy(node.Labels, n.Labels)
			node.Spec = corev1.NodeSpec{Taints: slices.Clone(n.Taints)}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// RemoveNodes deletes nodes. Their pods are deleted too.
func (k *Kubelet) RemoveNodes(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := k.cluster.Client.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
			return fmt.Errorf("removing node %s: %w", name, err)
		}
	}
	return nil
}

// SetNodes makes these the cluster's only nodes.
func (k *Kubelet) SetNodes(ctx context.Context, nodes ...Node) error {
	if err := k.AddNodes(ctx, nodes...); err != nil {
		return err
	}
	live := &corev1.NodeList{}
	if err := k.cluster.Client.List(ctx, live); err != nil {
		return fmt.Errorf("listing nodes: %w", err)
	}
	var others []string
	for _, node := range live.Items {
		if !slices.ContainsFunc(nodes, func(n Node) bool { return n.Name == node.Name }) {
			others = append(others, node.Name)
		}
	}
	return k.RemoveNodes(ctx, others...)
}

// SetNodeReady takes a node down or brings it back. While it is down its pods are not ready,
// their processes are stopped, and their deletion does not finish.
func (k *Kubelet) SetNodeReady(ctx context.Context, name string, ready bool) error {
	if err := k.cluster.Client.Get(ctx, client.ObjectKey{Name: name}, &corev1.Node{}); err != nil {
		return fmt.Errorf("reading node %s: %w", name, err)
	}
	return k.changeNode(ctx, name, ready, func(*corev1.Node) {})
}

func (k *Kubelet) changeNode(ctx context.Context, name string, ready bool, change func(*corev1.Node)) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		_, err := controllerutil.CreateOrUpdate(ctx, k.cluster.Client, node, func() error {
			change(node)
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
			if !ready {
				node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
			}
			return nil
		})
		if err != nil || isReady(node) == ready {
			return err
		}
		node.Status.Conditions = nodeStatus(ready).Conditions
		return k.cluster.Client.Status().Update(ctx, node)
	})
	if err != nil {
		return fmt.Errorf("writing node %s: %w", name, err)
	}
	return nil
}

func nodeStatus(ready bool) corev1.NodeStatus {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("16"),
		corev1.ResourceMemory: resource.MustParse("64Gi"),
		corev1.ResourcePods:   resource.MustParse("250"),
	}
	now := metav1.Now()
	return corev1.NodeStatus{Capacity: capacity, Allocatable: capacity, Conditions: []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: conditionStatus(ready), LastHeartbeatTime: now, LastTransitionTime: now},
	}}
}

func isReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
