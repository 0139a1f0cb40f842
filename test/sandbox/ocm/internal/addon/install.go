package addon

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Reconcile brings every add-on of one cluster up to date.
func (m *Manager) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	var cmas addonv1beta1.ClusterManagementAddOnList
	if err := m.client.List(ctx, &cmas); err != nil {
		return ctrl.Result{}, err
	}
	var errs []error
	for i := range cmas.Items {
		if cmas.Items[i].DeletionTimestamp == nil {
			errs = append(errs, m.sync(ctx, &cmas.Items[i], req.Name))
		}
	}
	return ctrl.Result{}, errors.Join(errs...)
}

func (m *Manager) sync(ctx context.Context, cma *addonv1beta1.ClusterManagementAddOn, cluster string) error {
	selectedBy, placementMissing, err := m.placementsOf(ctx, cma, cluster)
	if err != nil {
		return err
	}
	addOn := &addonv1beta1.ManagedClusterAddOn{}
	err = m.client.Get(ctx, client.ObjectKey{Namespace: cluster, Name: cma.Name}, addOn)
	switch {
	case apierrors.IsNotFound(err) && len(selectedBy) > 0:
		return m.create(ctx, cma, cluster)
	case err != nil:
		return client.IgnoreNotFound(err)
	case usesPlacements(cma) && len(selectedBy) == 0:
		// Add-ons that were made by hand go too.
		return client.IgnoreNotFound(m.client.Delete(ctx, addOn))
	case !metav1.IsControlledBy(addOn, cma):
		if err := ctrl.SetControllerReference(cma, addOn, m.client.Scheme()); err != nil {
			return err
		}
		return m.client.Update(ctx, addOn)
	}

	before := addOn.Status.DeepCopy()
	// While one of the listed Placements does not exist, OCM configures no cluster at all, whichever Placement it is in.
	if !placementMissing {
		m.configure(addOn, desiredConfigs(cma, selectedBy, addOn))
	}
	var works workv1.ManifestWorkList
	if err := m.client.List(ctx, &works, client.InNamespace(cluster),
		client.MatchingLabels{addonv1beta1.AddonLabelKey: cma.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	setProgress(addOn, works.Items)
	if equality.Semantic.DeepEqual(before, &addOn.Status) {
		return nil
	}
	return m.client.Status().Update(ctx, addOn)
}

// placementsOf returns those of an add-on's Placements that select the cluster, in order, and whether any of its
// Placements does not exist.
func (m *Manager) placementsOf(ctx context.Context, cma *addonv1beta1.ClusterManagementAddOn, cluster string,
) (selectedBy []addonv1beta1.PlacementRef, missing bool, err error) {
	var decisions clusterv1beta1.PlacementDecisionList
	if err := m.client.List(ctx, &decisions, client.MatchingFields{byCluster: cluster}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, false, err
	}
	for _, p := range placements(cma) {
		err := m.client.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: p.Name}, &clusterv1beta1.Placement{})
		switch {
		case apierrors.IsNotFound(err):
			missing = true
		case err != nil:
			return nil, false, err
		case slices.ContainsFunc(decisions.Items, func(d clusterv1beta1.PlacementDecision) bool {
			return d.Namespace == p.Namespace && d.Labels[clusterv1beta1.PlacementLabel] == p.Name
		}):
			selectedBy = append(selectedBy, p.PlacementRef)
		}
	}
	return selectedBy, missing, nil
}

func (m *Manager) create(ctx context.Context, cma *addonv1beta1.ClusterManagementAddOn, name string) error {
	cluster := &clusterv1.ManagedCluster{}
	if err := m.client.Get(ctx, client.ObjectKey{Name: name}, cluster); err != nil {
		return client.IgnoreNotFound(err)
	}
	addOn := &addonv1beta1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: cma.Name}}
	for key, value := range cluster.Annotations {
		if strings.HasPrefix(key, addonv1beta1.GroupName) {
			metav1.SetMetaDataAnnotation(&addOn.ObjectMeta, key, value)
		}
	}
	if err := ctrl.SetControllerReference(cma, addOn, m.client.Scheme()); err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(m.client.Create(ctx, addOn))
}

// configure hands the add-on its configs, unless its cluster is held back.
func (m *Manager) configure(addOn *addonv1beta1.ManagedClusterAddOn, configs []config) {
	configured := metav1.Condition{
		Type: addonv1beta1.ManagedClusterAddOnConditionConfigured, Status: metav1.ConditionTrue, Reason: "ConfigurationsConfigured",
	}
	if _, held := m.held.Load(addOn.Namespace); held && !slices.Equal(configs, currentConfigs(addOn)) {
		configured.Status, configured.Reason = metav1.ConditionFalse, "ConfigurationsNotConfigured"
	} else {
		setConfigs(addOn, configs)
	}
	meta.SetStatusCondition(&addOn.Status.Conditions, configured)
}
