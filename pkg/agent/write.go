package agent

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/metrics"
)

func (r *reconciler) write(ctx context.Context, act action.Action) (err error) {
	// The client overwrites its argument, which may belong to an informer.
	obj, ok := act.Object.DeepCopyObject().(client.Object)
	if !ok {
		return fmt.Errorf("%T is not an API object", act.Object)
	}
	switch act.Verb {
	case action.VerbCreate:
		err = r.client.Create(ctx, obj)
	case action.VerbPatch:
		err = r.client.Patch(ctx, obj, patchOf(act))
	case action.VerbPatchStatus:
		err = r.client.Status().Patch(ctx, obj, patchOf(act))
	case action.VerbApply:
		manifest, ok := obj.(*unstructured.Unstructured)
		if !ok {
			return fmt.Errorf("%T cannot be applied", obj)
		}
		err = r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(manifest), client.FieldOwner(act.Manager), client.ForceOwnership)
	case action.VerbDelete:
		err = r.delete(ctx, act, obj)
	}
	switch {
	case err == nil:
		r.metrics.Wrote(act.Verb, metrics.Success)
		r.watches.AwaitWrite(ctx, obj, act.Verb == action.VerbDelete)
	case isConflict(act, err):
		r.metrics.Wrote(act.Verb, metrics.Conflict)
	default:
		r.metrics.Wrote(act.Verb, metrics.Error)
	}
	return err
}

// isConflict reports whether a write failed because its object has changed since it was read.
func isConflict(act action.Action, err error) bool {
	switch act.Verb {
	case action.VerbCreate:
		return apierrors.IsAlreadyExists(err)
	case action.VerbApply:
		return apierrors.IsConflict(err)
	}
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}

// patchOf returns an action's patch, which fails if the object has changed unless the action is Unconditional. A
// workload gets a strategic merge patch, since the cache has only a part of each container.
func patchOf(act action.Action) client.Patch {
	before := act.Before
	if act.Unconditional {
		return client.MergeFrom(before)
	}
	switch before.(type) {
	case *appsv1.Deployment, *appsv1.StatefulSet:
		return client.StrategicMergeFrom(before, client.MergeFromWithOptimisticLock{})
	}
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
}

// delete uses the unstructured client. If a finalizer delays the deletion, the API server returns the object, and the
// typed client fails to decode one whose kind is not in the scheme.
func (r *reconciler) delete(ctx context.Context, act action.Action, obj client.Object) error {
	kind, err := r.client.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	target := &unstructured.Unstructured{}
	target.SetGroupVersionKind(kind)
	target.SetNamespace(obj.GetNamespace())
	target.SetName(obj.GetName())
	preconditions := client.Preconditions{UID: new(obj.GetUID())}
	if !act.Unconditional {
		preconditions.ResourceVersion = new(obj.GetResourceVersion())
	}
	return r.client.Delete(ctx, target, client.PropagationPolicy(metav1.DeletePropagationBackground), preconditions)
}
