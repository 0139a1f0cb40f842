package addon

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// cmaReconciler lists the configs of a ClusterManagementAddOn in its status, for the add-on's manager to hash.
type cmaReconciler struct{ client.Client }

func (r *cmaReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	cma := &addonv1beta1.ClusterManagementAddOn{}
	if err := r.Get(ctx, req.NamespacedName, cma); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	var status addonv1beta1.ClusterManagementAddOnStatus
	for _, c := range defaultConfigs(cma) {
		status.DefaultConfigReferences = append(status.DefaultConfigReferences,
			addonv1beta1.DefaultConfigReference{ConfigGroupResource: c.ConfigGroupResource, DesiredConfig: c.desired()})
	}
	for _, placement := range placements(cma) {
		progression := addonv1beta1.InstallProgression{PlacementRef: placement.PlacementRef}
		known := placementConfigs(cma, placement.PlacementRef)
		for _, c := range override(withHashes(cma.Spec.DefaultConfigs, known), withHashes(placement.Configs, known)) {
			progression.ConfigReferences = append(progression.ConfigReferences,
				addonv1beta1.InstallConfigReference{ConfigGroupResource: c.ConfigGroupResource, DesiredConfig: c.desired()})
		}
		status.InstallProgressions = append(status.InstallProgressions, progression)
	}
	if equality.Semantic.DeepEqual(status, cma.Status) {
		return ctrl.Result{}, nil
	}
	cma.Status = status
	return ctrl.Result{}, r.Status().Update(ctx, cma)
}

func usesPlacements(cma *addonv1beta1.ClusterManagementAddOn) bool {
	return cma.Spec.InstallStrategy.Type == addonv1beta1.AddonInstallStrategyPlacements
}

func placements(cma *addonv1beta1.ClusterManagementAddOn) []addonv1beta1.PlacementStrategy {
	if !usesPlacements(cma) {
		return nil
	}
	return cma.Spec.InstallStrategy.Placements
}
