// Package workload gives Deployments and StatefulSets a common form, for the decisions that move them and check their
// health.
package workload

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// The kinds of workload.
const (
	Deployment  = "Deployment"
	StatefulSet = "StatefulSet"
)

// Workload is a Deployment or a StatefulSet.
type Workload struct {
	action.Object
	Kind     string
	Template *corev1.PodTemplateSpec
	Selector *metav1.LabelSelector
	Replicas int32
	// Revision is a StatefulSet's newest revision, once its controller has seen the template.
	Revision string
	// Failure is why a Deployment cannot create pods, if it cannot.
	Failure string
	// Rolling is true until every pod is of the current generation.
	Rolling bool
	// Ready is true when every replica is available at the current generation.
	Ready bool
	// Serving is true when any pod is ready, however old.
	Serving bool
	// Surges is true if a restart keeps each old pod until its replacement is ready.
	Surges bool
	// ManualUpdate is true if a change of the template does not replace every pod: the workload is paused, OnDelete or
	// partitioned.
	ManualUpdate bool
}

// ControlledBy returns the workloads whose controller is an object.
func ControlledBy(owner metav1.Object, workloads []Workload) []Workload {
	return slices.DeleteFunc(slices.Clone(workloads), func(w Workload) bool { return !metav1.IsControlledBy(w, owner) })
}

// FromDeployment returns the view of a Deployment.
func FromDeployment(d *appsv1.Deployment) Workload {
	w := Workload{Object: d, Kind: Deployment, Template: &d.Spec.Template, Selector: d.Spec.Selector, Replicas: ptr.Deref(d.Spec.Replicas, 1)}
	w.ManualUpdate = d.Spec.Paused
	status, update := &d.Status, d.Spec.Strategy.RollingUpdate
	w.Rolling = status.ObservedGeneration < d.Generation || status.UpdatedReplicas < w.Replicas || status.Replicas > status.UpdatedReplicas
	w.Ready = !w.Rolling && status.AvailableReplicas >= w.Replicas
	w.Serving = status.ReadyReplicas > 0
	noSurge := update != nil && update.MaxSurge != nil && (update.MaxSurge.String() == "0" || update.MaxSurge.String() == "0%")
	w.Surges = d.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType && !noSurge
	for _, c := range status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			w.Failure = c.Message
		}
	}
	return w
}

// FromStatefulSet returns the view of a StatefulSet.
func FromStatefulSet(s *appsv1.StatefulSet) Workload {
	w := Workload{Object: s, Kind: StatefulSet, Template: &s.Spec.Template, Selector: s.Spec.Selector, Replicas: ptr.Deref(s.Spec.Replicas, 1)}
	status, update := &s.Status, s.Spec.UpdateStrategy.RollingUpdate
	w.ManualUpdate = s.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType || (update != nil && ptr.Deref(update.Partition, 0) > 0)
	observed := status.ObservedGeneration >= s.Generation
	if observed {
		w.Revision = status.UpdateRevision
	}
	w.Rolling = !observed || (!w.ManualUpdate && status.UpdatedReplicas < w.Replicas)
	w.Ready = !w.Rolling && status.AvailableReplicas >= w.Replicas
	w.Serving = status.ReadyReplicas > 0
	return w
}

// String returns the kind and the name.
func (w Workload) String() string { return w.Kind + " " + w.GetName() }

// MainContainer returns the first container, which is where the operator puts the component itself.
func (w Workload) MainContainer() *corev1.Container {
	if containers := w.Template.Spec.Containers; len(containers) > 0 {
		return &containers[0]
	}
	return &corev1.Container{}
}

// Owns reports whether a pod is one of the workload's.
func (w Workload) Owns(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	switch {
	case owner == nil:
		return false
	case w.Kind == StatefulSet:
		return owner.Kind == StatefulSet && owner.Name == w.GetName()
	}
	return owner.Kind == "ReplicaSet" && owner.Name == w.GetName()+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
}

// Copy returns a view of a copy of the object, which may be changed.
func (w Workload) Copy() Workload {
	switch obj := w.Object.(type) {
	case *appsv1.Deployment:
		return FromDeployment(obj.DeepCopy())
	case *appsv1.StatefulSet:
		return FromStatefulSet(obj.DeepCopy())
	}
	return w
}

// Names lists workloads for a message.
func Names(workloads []Workload) string {
	names := make([]string, len(workloads))
	for i, w := range workloads {
		names[i] = w.String()
	}
	return text.List(names)
}
