package work

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	reapplyPeriod = 5 * time.Minute
	// recordPrefix takes the place of the hub's hash in the names of AppliedManifestWorks.
	recordPrefix = "sandbox"
	// maxWorkSize is the most bytes of manifests that OCM's admission webhook lets into one work.
	maxWorkSize = 500 * 1024
)

// applier makes a cluster match its works. It records what it made in an AppliedManifestWork, which owns the objects.
type applier struct {
	hub     client.Client
	spoke   client.Client
	objects dynamic.Interface
}

func (a *applier) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	work := &workv1.ManifestWork{}
	if err := a.hub.Get(ctx, req.NamespacedName, work); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if work.DeletionTimestamp != nil {
		return ctrl.Result{}, a.finalize(ctx, work)
	}
	if size := sizeOf(work); size > maxWorkSize {
		return ctrl.Result{}, reconcile.TerminalError(fmt.Errorf("a real hub would refuse this work: its manifests take %d bytes", size))
	}
	// An update would write the spec's empty fields, and so raise the generation.
	patch := client.MergeFromWithOptions(work.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if controllerutil.AddFinalizer(work, workv1.ManifestWorkFinalizer) {
		if err := a.hub.Patch(ctx, work, patch); err != nil {
			return ctrl.Result{}, err
		}
	}
	record := recordOf(work)
	err := a.spoke.Get(ctx, client.ObjectKeyFromObject(record), record)
	if apierrors.IsNotFound(err) {
		err = a.spoke.Create(ctx, record)
	}
	if err != nil {
		return ctrl.Result{}, err
	}

	before := work.Status.DeepCopy()
	errs := []error{a.applyAll(ctx, work, record), a.prune(ctx, work, record)}
	if !equality.Semantic.DeepEqual(before, &work.Status) {
		errs = append(errs, a.hub.Status().Update(ctx, work))
	}
	if err := errors.Join(errs...); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: reapplyPeriod}, nil
}

func sizeOf(work *workv1.ManifestWork) (size int) {
	for _, manifest := range work.Spec.Workload.Manifests {
		size += len(manifest.Raw)
	}
	return size
}

func recordOf(work *workv1.ManifestWork) *workv1.AppliedManifestWork {
	return &workv1.AppliedManifestWork{
		ObjectMeta: metav1.ObjectMeta{Name: recordPrefix + "-" + work.Name},
		Spec:       workv1.AppliedManifestWorkSpec{HubHash: recordPrefix, AgentID: recordPrefix, ManifestWorkName: work.Name},
	}
}

// applyAll tries every manifest, in the order given, and sets the Applied conditions. Old feedback stays.
func (a *applier) applyAll(ctx context.Context, work *workv1.ManifestWork, record *workv1.AppliedManifestWork) error {
	var errs []error
	var statuses []workv1.ManifestCondition
	for i, manifest := range work.Spec.Workload.Manifests {
		resource, err := a.apply(ctx, work, record, manifest)
		resource.Ordinal = int32(i)
		errs = append(errs, err)
		var status workv1.ManifestCondition
		for _, old := range work.Status.ResourceStatus.Manifests {
			if identify(old.ResourceMeta) == identify(resource) {
				status = *old.DeepCopy()
			}
		}
		status.ResourceMeta = resource
		setApplied(&status, work.Generation, err)
		statuses = append(statuses, status)
	}
	work.Status.ResourceStatus.Manifests = statuses
	summarize(work, workv1.WorkApplied, "AppliedManifestWorkComplete", "AppliedManifestWorkFailed")
	return errors.Join(errs...)
}

// setApplied records the result of applying one manifest. OCM sets the condition's generation from release 1.2 on.
func setApplied(status *workv1.ManifestCondition, generation int64, err error) {
	applied := metav1.Condition{
		Type: workv1.ManifestApplied, Status: metav1.ConditionTrue, Reason: workv1.AppliedManifestComplete, ObservedGeneration: generation,
	}
	if err != nil {
		applied.Status, applied.Reason, applied.Message = metav1.ConditionFalse, workv1.AppliedManifestFailed, err.Error()
	}
	meta.SetStatusCondition(&status.Conditions, applied)
}

// apply writes one manifest, and says what it is as far as that could be found out.
func (a *applier) apply(ctx context.Context, work *workv1.ManifestWork, record *workv1.AppliedManifestWork, manifest workv1.Manifest,
) (workv1.ManifestResourceMeta, error) {
	obj := &unstructured.Unstructured{}
	if err := obj.UnmarshalJSON(manifest.Raw); err != nil {
		return workv1.ManifestResourceMeta{}, err
	}
	gvk := obj.GroupVersionKind()
	resource := workv1.ManifestResourceMeta{
		Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Namespace: obj.GetNamespace(), Name: obj.GetName(),
	}
	mapping, err := a.spoke.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return resource, err
	}
	resource.Resource = mapping.Resource.Resource
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		resource.Namespace = ""
		obj.SetNamespace("")
	}
	id := identify(resource)
	owner := ownership{record: record, orphan: orphaned(work.Spec.DeleteOption, id)}
	return resource, write(ctx, resourceClient(a.objects, id, gvk.Version), obj, optionsFor(work, id).UpdateStrategy, owner)
}

// prune releases the objects that have been dropped from the work, and records the others. As in OCM, it does neither
// while the kind of any manifest is unknown.
func (a *applier) prune(ctx context.Context, work *workv1.ManifestWork, record *workv1.AppliedManifestWork) error {
	var current []workv1.AppliedManifestResourceMeta
	for _, status := range work.Status.ResourceStatus.Manifests {
		m := status.ResourceMeta
		if m.Resource == "" {
			return fmt.Errorf("the cluster does not serve the kind %s", m.Kind)
		}
		current = append(current, workv1.AppliedManifestResourceMeta{ResourceIdentifier: identify(m), Version: m.Version})
	}
	if slices.Equal(current, record.Status.AppliedResources) {
		return nil
	}
	for _, old := range record.Status.AppliedResources {
		if slices.ContainsFunc(current, func(r workv1.AppliedManifestResourceMeta) bool { return r.ResourceIdentifier == old.ResourceIdentifier }) {
			continue
		}
		if _, err := a.release(ctx, record, old); err != nil {
			return err
		}
	}
	record.Status.AppliedResources = current
	return a.spoke.Status().Update(ctx, record)
}
