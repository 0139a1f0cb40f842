package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

const resetTimeout = 2 * time.Minute

var systemNamespaces = []string{
	metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease, olm.Namespace,
}

// operatorGroups are the API groups in which only the operator and its users make objects.
var operatorGroups = []string{"argoproj.io", "pipelines.openshift.io", "console.openshift.io"}

// Reset cleans the cluster for the next test. It removes every namespace but the system's and
// those named, OLM's objects in all namespaces, and what OLM and the operator installed.
// It restores the nodes, the broken images and every switch.
//
// Other cluster-scoped objects stay. Delete first any that would make a controller put things back.
func (c *Cluster) Reset(ctx context.Context, keepNamespaces ...string) error {
	if err := c.reset(ctx, slices.Concat(systemNamespaces, keepNamespaces)); err != nil {
		return fmt.Errorf("resetting cluster %s: %w", c.Name, err)
	}
	return nil
}

func (c *Cluster) reset(ctx context.Context, keep []string) error {
	// The operator would put back what is deleted.
	c.Kubelet.SetStandby(true)
	if err := kube.Await(ctx, resetTimeout, "objects to go", func(ctx context.Context) error { return c.sweep(ctx, keep) }); err != nil {
		return err
	}
	if err := c.Kubelet.Reset(ctx); err != nil {
		return err
	}
	if c.OpenShift != nil {
		if err := c.OpenShift.Reset(ctx); err != nil {
			return err
		}
	}
	if c.OLM != nil {
		return c.OLM.Reset(ctx)
	}
	return nil
}

// sweep deletes what Reset removes, and returns nil once it finds nothing. It does the namespace
// controller's job too, since that waits five seconds and gives up on finalizers.
func (c *Cluster) sweep(ctx context.Context, keep []string) error {
	namespaces := &corev1.NamespaceList{}
	if err := c.Client.List(ctx, namespaces); err != nil {
		return err
	}
	unwanted := slices.DeleteFunc(namespaces.Items, func(n corev1.Namespace) bool { return slices.Contains(keep, n.Name) })
	for _, namespace := range unwanted {
		if namespace.DeletionTimestamp != nil {
			continue
		}
		if err := c.Client.Delete(ctx, &namespace); client.IgnoreNotFound(err) != nil {
			return err
		}
	}

	resources, err := c.resources(ctx)
	if err != nil {
		return err
	}
	var errs []error
	// CRDs go last: one that still has objects takes five seconds to delete. So do Operators,
	// which OLM puts back for as long as their CRDs exist.
	for _, last := range []bool{false, true} {
		for _, r := range resources {
			if (r.isCRDs() || r.name.Resource == "operators") == last {
				errs = append(errs, r.sweep(ctx, keep))
			}
		}
		if err := errors.Join(errs...); err != nil {
			return err
		}
	}

	for _, namespace := range unwanted {
		errs = append(errs, fmt.Errorf("found namespace %s", namespace.Name))
		if namespace.DeletionTimestamp != nil {
			namespace.Finalizers, namespace.Spec.Finalizers = nil, nil
			_, err := c.Clientset.CoreV1().Namespaces().Finalize(ctx, &namespace, metav1.UpdateOptions{})
			errs = append(errs, client.IgnoreNotFound(err))
		}
	}
	return errors.Join(errs...)
}

// sweep deletes the leftovers of one kind, finalizers or not, and returns nil if there were none.
func (r resource) sweep(ctx context.Context, keep []string) error {
	list, err := r.List(ctx, metav1.ListOptions{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	var found error
	emptied := map[string]bool{}
	for _, object := range list.Items {
		if !r.isLeftover(&object, keep) {
			continue
		}
		found = fmt.Errorf("found %s", r.describe(&object))
		objects := r.Namespace(object.Namespace)
		// A CRD's finalizer is what deletes its objects from etcd.
		if len(object.Finalizers) > 0 && !r.isCRDs() {
			_, err := objects.Patch(ctx, object.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
			if client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("releasing %s: %w", r.describe(&object), err)
			}
		}
		now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
		switch {
		case !r.namespaced || slices.Contains(keep, object.Namespace):
			err = objects.Delete(ctx, object.Name, now)
		case !emptied[object.Namespace]:
			emptied[object.Namespace] = true
			err = objects.DeleteCollection(ctx, now, metav1.ListOptions{})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting %s: %w", r.describe(&object), err)
		}
	}
	return found
}

func (r resource) isCRDs() bool { return r.name.Resource == "customresourcedefinitions" }

func (r resource) isLeftover(object metav1.Object, keep []string) bool {
	switch {
	case r.name.Group == operatorsv1alpha1.GroupName:
		return true
	case slices.Contains(operatorGroups, r.name.Group):
		return true
	case r.name.Resource == "namespaces":
		return false
	case r.namespaced && !slices.Contains(keep, object.GetNamespace()):
		return true
	}
	if object.GetLabels()["app.kubernetes.io/part-of"] == "argocd" {
		return true
	}
	for _, owner := range object.GetOwnerReferences() {
		if slices.Contains(operatorGroups, path.Dir(owner.APIVersion)) {
			return true
		}
	}
	for key := range object.GetLabels() {
		if key == "olm.managed" || key == "olm.owner" || strings.HasPrefix(key, operatorsv1alpha1.GroupName+"/") {
			return true
		}
	}
	return false
}
