package openshift

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const (
	nameLabel      = "app.kubernetes.io/name"
	partOfLabel    = "app.kubernetes.io/part-of"
	managedByLabel = "app.kubernetes.io/managed-by"
)

func (o *operator) syncInstances(ctx context.Context) error {
	instances, err := o.instances(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, instance := range instances {
		if err := o.syncInstance(ctx, &instance); err != nil {
			errs = append(errs, fmt.Errorf("instance %s/%s: %w", instance.GetNamespace(), instance.GetName(), err))
		}
	}
	return errors.Join(errs...)
}

func (o *operator) syncInstance(ctx context.Context, instance *unstructured.Unstructured) error {
	if instance.GetDeletionTimestamp() != nil {
		if controllerutil.RemoveFinalizer(instance, ArgoCDFinalizer) {
			return client.IgnoreNotFound(o.client.Update(ctx, instance))
		}
		return nil
	}
	if controllerutil.AddFinalizer(instance, ArgoCDFinalizer) {
		return o.client.Update(ctx, instance)
	}
	spec, err := readSpec[argoCDSpec](instance)
	if err != nil {
		return err
	}
	live, err := o.workloads(ctx)
	if err != nil {
		return err
	}
	live = slices.DeleteFunc(live, func(object client.Object) bool { return !metav1.IsControlledBy(object, instance) })
	wanted := o.components(instance.GetName(), &spec)

	var errs []error
	for _, w := range wanted {
		errs = append(errs, o.syncWorkload(ctx, instance, instance.GetNamespace(), &w, spec.NodePlacement))
	}
	for _, object := range live {
		if !slices.ContainsFunc(wanted, func(w workload) bool { return w.name == object.GetName() }) {
			errs = append(errs, o.remove(ctx, object))
		}
	}
	return errors.Join(append(errs, o.writePhase(ctx, instance, phase(wanted, live)))...)
}

// components returns the workloads of an instance.
func (o *operator) components(instance string, spec *argoCDSpec) []workload {
	image, newest := o.env("ARGOCD_IMAGE"), o.newest.Load()
	all := []workload{
		{name: "application-controller", image: image, stateful: true, core: true, stripsAnnotations: true},
		{name: "server", image: image, core: true, stripsAnnotations: true},
		{name: "repo-server", image: image, core: true, stripsAnnotations: true},
	}
	if spec.HA.Enabled {
		all = append(all,
			workload{name: "redis-ha-server", image: "redis", stateful: true, ha: true, core: true, stripsAnnotations: newest},
			workload{name: "redis-ha-haproxy", image: "haproxy", ha: true})
	} else {
		all = append(all, workload{name: "redis", image: "redis", core: true, stripsAnnotations: newest})
	}
	if set := spec.ApplicationSet; set != nil && (set.Enabled == nil || *set.Enabled) {
		all = append(all, workload{
			name: "applicationset-controller", image: image, stripsAnnotations: true, env: set.Env,
			command: append([]string{"entrypoint.sh", "argocd-applicationset-controller"}, set.ExtraCommandArgs...),
		})
	}
	if spec.SSO.Provider == "dex" {
		all = append(all, workload{name: "dex-server", image: "dex", stripsAnnotations: newest})
	}
	if spec.Notifications.Enabled {
		all = append(all, workload{name: "notifications-controller", image: image, recreate: true})
	}
	for i := range all {
		w := &all[i]
		w.container, w.name = "argocd-"+w.name, instance+"-"+w.name
		w.labels = labels.Set{nameLabel: w.name, partOfLabel: "argocd", managedByLabel: instance}
	}
	return all
}

// phase is not to be trusted: one ready pod of each core workload makes it Available, even a pod
// left from before a rollout that is stuck. It also goes stale when the operator stops.
func phase(wanted []workload, live []client.Object) string {
	ready := map[string]bool{}
	for _, object := range live {
		switch w := object.(type) {
		case *appsv1.Deployment:
			ready[w.Name] = w.Status.ReadyReplicas > 0
		case *appsv1.StatefulSet:
			ready[w.Name] = w.Status.ReadyReplicas > 0
		}
	}
	if slices.ContainsFunc(wanted, func(w workload) bool { return w.core && !ready[w.name] }) {
		return "Pending"
	}
	return "Available"
}

func (o *operator) writePhase(ctx context.Context, instance *unstructured.Unstructured, phase string) error {
	current, _, err := unstructured.NestedString(instance.Object, "status", "phase")
	if err != nil || current == phase {
		return err
	}
	if err := unstructured.SetNestedField(instance.Object, phase, "status", "phase"); err != nil {
		return err
	}
	return o.client.Status().Update(ctx, instance)
}
