package work

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"
	workv1 "open-cluster-management.io/api/work/v1"
)

const recordKind = "AppliedManifestWork"

// ownership says whether an object goes when its work does.
type ownership struct {
	record *workv1.AppliedManifestWork
	orphan bool
}

// set adds the record to the object's owners, or takes it out.
func (o ownership) set(obj *unstructured.Unstructured) {
	owners := obj.GetOwnerReferences()
	isRecord := func(ref metav1.OwnerReference) bool { return ref.UID == o.record.UID }
	switch owned := slices.ContainsFunc(owners, isRecord); {
	case owned && o.orphan:
		obj.SetOwnerReferences(slices.DeleteFunc(owners, isRecord))
	case !owned && !o.orphan:
		obj.SetOwnerReferences(append(owners, metav1.OwnerReference{
			APIVersion: workv1.GroupVersion.String(), Kind: recordKind, Name: o.record.Name, UID: o.record.UID,
		}))
	}
}

func orphaned(option *workv1.DeleteOption, id workv1.ResourceIdentifier) bool {
	switch {
	case option == nil:
		return false
	case option.PropagationPolicy == workv1.DeletePropagationPolicyTypeSelectivelyOrphan && option.SelectivelyOrphan != nil:
		return slices.Contains(option.SelectivelyOrphan.OrphaningRules, workv1.OrphaningRule(id))
	default:
		return option.PropagationPolicy == workv1.DeletePropagationPolicyTypeOrphan
	}
}

// write creates or updates one object by its update strategy.
func write(ctx context.Context, resource dynamic.ResourceInterface, want *unstructured.Unstructured,
	strategy *workv1.UpdateStrategy, owner ownership,
) error {
	s := ptr.Deref(strategy, workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeUpdate})
	want.SetOwnerReferences(nil)
	switch s.Type {
	case workv1.UpdateStrategyTypeReadOnly:
		return nil
	case workv1.UpdateStrategyTypeServerSideApply:
		options := ptr.Deref(s.ServerSideApply, workv1.ServerSideApplyConfig{})
		if len(options.IgnoreFields) > 0 {
			return errors.New("the sandbox does not simulate ignoreFields")
		}
		live, err := resource.Apply(ctx, want.GetName(), want, metav1.ApplyOptions{
			FieldManager: cmp.Or(options.FieldManager, workv1.DefaultFieldManager), Force: options.Force,
		})
		if err != nil {
			return err
		}
		// Works share a field manager, so an applied owner would replace that of another work.
		return update(ctx, resource, live, live.DeepCopy(), owner)
	}

	live, err := resource.Get(ctx, want.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		owner.set(want)
		_, err = resource.Create(ctx, want, metav1.CreateOptions{})
		return err
	}
	if err != nil {
		return err
	}
	updated := live.DeepCopy()
	if s.Type != workv1.UpdateStrategyTypeCreateOnly {
		updated = overwrite(live, want)
	}
	return update(ctx, resource, live, updated, owner)
}

// update sets the owner of updated, and writes it if it differs from live.
func update(ctx context.Context, resource dynamic.ResourceInterface, live, updated *unstructured.Unstructured, owner ownership) error {
	owner.set(updated)
	if equality.Semantic.DeepEqual(live, updated) {
		return nil
	}
	_, err := resource.Update(ctx, updated, metav1.UpdateOptions{})
	return err
}

// overwrite returns live with the content of want. Labels and annotations are merged, and the rest of the metadata
// is kept. Namespaces and ServiceAccounts keep their content too, since the cluster fills it in.
func overwrite(live, want *unstructured.Unstructured) *unstructured.Unstructured {
	updated := live.DeepCopy()
	if kind := want.GetKind(); kind != "Namespace" && kind != "ServiceAccount" {
		content := want.DeepCopy().Object
		content["metadata"] = updated.Object["metadata"]
		delete(content, "status")
		if status, ok := updated.Object["status"]; ok {
			content["status"] = status
		}
		updated.Object = content
	}
	if len(want.GetLabels()) > 0 {
		updated.SetLabels(labels.Merge(live.GetLabels(), want.GetLabels()))
	}
	if len(want.GetAnnotations()) > 0 {
		updated.SetAnnotations(labels.Merge(live.GetAnnotations(), want.GetAnnotations()))
	}
	return updated
}
