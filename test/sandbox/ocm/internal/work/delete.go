package work

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// finalize deletes a work's objects in no order, and removes its finalizer once they are gone.
func (a *applier) finalize(ctx context.Context, work *workv1.ManifestWork) error {
	record := recordOf(work)
	if err := a.spoke.Get(ctx, client.ObjectKeyFromObject(record), record); client.IgnoreNotFound(err) != nil {
		return err
	}
	remaining := 0
	for _, i := range rand.Perm(len(record.Status.AppliedResources)) {
		gone, err := a.release(ctx, record, record.Status.AppliedResources[i])
		// The work may have shipped the very role that let the agent see this object. OCM gives up on it then.
		if apierrors.IsForbidden(err) {
			continue
		}
		if err != nil {
			return err
		}
		if !gone {
			remaining++
		}
	}
	if remaining > 0 {
		return fmt.Errorf("%d objects are still being deleted", remaining)
	}
	if err := a.spoke.Delete(ctx, record); client.IgnoreNotFound(err) != nil {
		return err
	}
	if !controllerutil.RemoveFinalizer(work, workv1.ManifestWorkFinalizer) {
		return nil
	}
	return client.IgnoreNotFound(a.hub.Update(ctx, work))
}

// release deletes an object that no other work owns, and otherwise removes this work from its owners. It reports
// whether there is nothing left to wait for.
func (a *applier) release(ctx context.Context, record *workv1.AppliedManifestWork, applied workv1.AppliedManifestResourceMeta) (bool, error) {
	resource := resourceClient(a.objects, applied.ResourceIdentifier, applied.Version)
	obj, err := resource.Get(ctx, applied.Name, metav1.GetOptions{})
	if err != nil {
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	}
	owners := len(obj.GetOwnerReferences())
	ownership{record: record, orphan: true}.set(obj)
	switch others := obj.GetOwnerReferences(); {
	case len(others) == owners:
		return true, nil
	case slices.ContainsFunc(others, func(ref metav1.OwnerReference) bool { return ref.Kind == recordKind }):
		_, err := resource.Update(ctx, obj, metav1.UpdateOptions{})
		return true, err
	default:
		return false, client.IgnoreNotFound(resource.Delete(ctx, applied.Name, metav1.DeleteOptions{
			PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
		}))
	}
}
