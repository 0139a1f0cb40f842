package openshift

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const haReplicas = 3

// workload describes a Deployment or a StatefulSet that the operator keeps.
type workload struct {
	name, container, image string
	command                []string
	env                    []corev1.EnvVar
	// labels go on the workload, and podLabels, which default to its name, on its pods.
	labels, podLabels labels.Set

	stateful bool
	// ha asks for three replicas, each on a node of its own.
	ha bool
	// recreate stops the old pod before the new one starts.
	recreate bool
	// core counts towards the instance's phase.
	core bool
	// stripsAnnotations removes template annotations that are not Kubernetes' or OpenShift's.
	stripsAnnotations bool
}

// syncWorkload creates a workload, or undoes outside changes to it.
func (o *operator) syncWorkload(ctx context.Context, owner *unstructured.Unstructured, namespace string, w *workload, placement nodePlacement) error {
	var object client.Object = &appsv1.Deployment{}
	if w.stateful {
		object = &appsv1.StatefulSet{}
	}
	err := o.loop.Cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: w.name}, object)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	exists, before := err == nil, object.DeepCopyObject()
	w.shape(object, placement)
	switch {
	case !exists:
		object.SetNamespace(namespace)
		object.SetName(w.name)
		object.SetLabels(w.labels)
		object.SetOwnerReferences(ownedBy(owner))
		err = client.IgnoreAlreadyExists(o.client.Create(ctx, object))
	case !equality.Semantic.DeepEqual(before, object):
		err = o.client.Update(ctx, object)
	default:
		if set, ok := object.(*appsv1.StatefulSet); ok {
			err = o.freeFailedPulls(ctx, set)
		}
	}
	if err != nil {
		return fmt.Errorf("workload %s: %w", w.name, err)
	}
	return nil
}

// shape sets the fields that the operator compares, and leaves the others as they are.
func (w *workload) shape(object client.Object, placement nodePlacement) {
	podLabels := w.podLabels
	if podLabels == nil {
		podLabels = labels.Set{nameLabel: w.name}
	}
	selector, replicas := &metav1.LabelSelector{MatchLabels: podLabels}, int32(1)
	if w.ha {
		replicas = haReplicas
	}
	var template *corev1.PodTemplateSpec
	switch o := object.(type) {
	case *appsv1.StatefulSet:
		o.Spec.Selector, o.Spec.Replicas, template = selector, &replicas, &o.Spec.Template
	case *appsv1.Deployment:
		o.Spec.Selector, o.Spec.Replicas, template = selector, &replicas, &o.Spec.Template
		if w.recreate {
			o.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
		} else if w.ha {
			o.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{
				MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromString("25%")),
			}
		}
	default:
		return
	}

	template.Labels = podLabels
	if w.stripsAnnotations {
		maps.DeleteFunc(template.Annotations, func(key, _ string) bool {
			return !strings.Contains(key, "kubernetes.io") && !strings.Contains(key, "k8s.io") && !strings.Contains(key, "openshift.io")
		})
	}
	pod := &template.Spec
	pod.NodeSelector = labels.Merge(labels.Set{corev1.LabelOSStable: "linux"}, placement.NodeSelector)
	pod.Tolerations = placement.Tolerations
	if w.ha {
		pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: selector, TopologyKey: corev1.LabelHostname}},
		}}
	}
	if len(pod.Containers) == 0 {
		pod.Containers = []corev1.Container{{Name: cmp.Or(w.container, w.name)}}
	}
	container := &pod.Containers[0]
	container.Image, container.Command, container.Args, container.Env = w.image, w.command, nil, nil
	for _, variable := range w.env {
		// The API server fills this in, which would otherwise look like an outside change.
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			from.FieldRef.APIVersion = "v1"
		}
		container.Env = append(container.Env, variable)
	}
}

// freeFailedPulls deletes the pods of a StatefulSet that cannot pull an image that has since been
// replaced. A pod that is stuck for any other reason stays stuck.
func (o *operator) freeFailedPulls(ctx context.Context, set *appsv1.StatefulSet) error {
	pods := &corev1.PodList{}
	if err := o.loop.Cache.List(ctx, pods, client.InNamespace(set.Namespace), client.MatchingLabels(set.Spec.Selector.MatchLabels)); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		stuck := slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
			return s.State.Waiting != nil && s.State.Waiting.Reason == "ImagePullBackOff" && s.Image != set.Spec.Template.Spec.Containers[0].Image
		})
		if stuck && pod.DeletionTimestamp == nil {
			if err := o.remove(ctx, &pod); err != nil {
				return err
			}
		}
	}
	return nil
}
