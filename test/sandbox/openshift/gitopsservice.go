package openshift

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	infraLabel    = "node-role.kubernetes.io/infra"
	infraSelector = infraLabel + "="
)

// syncGitopsService keeps the namespace, the default instance, the backend and the console plugin.
func (o *operator) syncGitopsService(ctx context.Context) error {
	if !o.isGitOps() {
		return nil
	}
	service := GitopsService()
	if err := o.loop.Cache.Get(ctx, client.ObjectKeyFromObject(service), service); err != nil || service.GetDeletionTimestamp() != nil {
		return client.IgnoreNotFound(err)
	}
	spec, err := readSpec[gitopsServiceSpec](service)
	if err != nil {
		return err
	}
	if err := o.syncNamespace(ctx, spec.RunOnInfra); err != nil {
		return fmt.Errorf("namespace %s: %w", GitOpsNamespace, err)
	}
	placement := nodePlacement{NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations}
	if spec.RunOnInfra && !o.newest.Load() {
		placement.NodeSelector = labels.Merge(spec.NodeSelector, labels.Set{infraLabel: ""})
	}
	backend := workload{name: "cluster", image: o.env("BACKEND_IMAGE"), labels: labels.Set{nameLabel: "cluster"}}
	plugin := workload{
		name:      "gitops-plugin",
		image:     o.env("GITOPS_CONSOLE_PLUGIN_IMAGE"),
		labels:    labels.Set{"app": "gitops-plugin", partOfLabel: "gitops-plugin"},
		podLabels: labels.Set{"app": "gitops-plugin"},
	}
	return errors.Join(
		o.syncDefaultInstance(ctx, service, placement),
		o.syncWorkload(ctx, service, GitOpsNamespace, &backend, placement),
		o.syncWorkload(ctx, service, GitOpsNamespace, &plugin, placement),
	)
}

func (o *operator) syncNamespace(ctx context.Context, runOnInfra bool) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: GitOpsNamespace}}
	err := o.loop.Cache.Get(ctx, client.ObjectKeyFromObject(namespace), namespace)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	differs := o.newest.Load() && runOnInfra != (namespace.Annotations[NodeSelectorAnnotation] == infraSelector)
	if differs && runOnInfra {
		metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, NodeSelectorAnnotation, infraSelector)
	} else if differs {
		delete(namespace.Annotations, NodeSelectorAnnotation)
	}
	switch {
	case apierrors.IsNotFound(err):
		return o.client.Create(ctx, namespace)
	case differs:
		return o.client.Update(ctx, namespace)
	}
	return nil
}

func (o *operator) syncDefaultInstance(ctx context.Context, service *unstructured.Unstructured, placement nodePlacement) error {
	instance := ArgoCD(GitOpsNamespace, DefaultInstance)
	err := o.loop.Cache.Get(ctx, client.ObjectKeyFromObject(instance), instance)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	exists := err == nil
	if strings.EqualFold(o.env("DISABLE_DEFAULT_ARGOCD_INSTANCE"), "true") {
		if !exists || instance.GetDeletionTimestamp() != nil {
			return nil
		}
		return o.remove(ctx, instance)
	}
	if !exists {
		instance.SetOwnerReferences(ownedBy(service))
		instance.Object["spec"] = map[string]any{"applicationSet": map[string]any{}, "controller": map[string]any{}}
	}
	before := instance.DeepCopy()
	if err := enforceDefaults(instance, placement); err != nil {
		return fmt.Errorf("the default instance: %w", err)
	}
	switch {
	case !exists:
		return o.client.Create(ctx, instance)
	case !equality.Semantic.DeepEqual(before, instance):
		return o.client.Update(ctx, instance)
	}
	return nil
}

// enforceDefaults refills missing resources and replaces nodePlacement whole. Other edits stay.
func enforceDefaults(instance *unstructured.Unstructured, placement nodePlacement) error {
	spec, _ := instance.Object["spec"].(map[string]any)
	for _, name := range []string{"applicationSet", "controller"} {
		if component, ok := spec[name].(map[string]any); ok && component["resources"] == nil {
			component["resources"] = map[string]any{"requests": map[string]any{"cpu": "250m"}}
		}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&placement)
	if err != nil {
		return err
	}
	if len(fields) == 0 {
		delete(spec, "nodePlacement")
		return nil
	}
	return unstructured.SetNestedMap(instance.Object, fields, "spec", "nodePlacement")
}
