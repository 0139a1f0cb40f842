package cli

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/preview"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
)

var (
	// The chart fixes the name of the Deployment, but not its namespace.
	managerName = client.MatchingFields{"metadata.name": "gitops-policy-manager"}
	ourAddOns   = client.MatchingFields{"metadata.name": v1alpha1.AddOnName}
)

// readForPlan reads what a plan is made from. The notes say what it had to assume.
func readForPlan(ctx context.Context, c client.Reader, proposal *preview.Proposal) (hub *preview.Hub, notes []string, err error) {
	var (
		policies   v1alpha1.GitOpsPolicyList
		targets    v1alpha1.GitOpsTargetList
		clusters   clusterv1.ManagedClusterList
		addOns     addonv1beta1.ManagedClusterAddOnList
		sets       clusterv1beta2.ManagedClusterSetList
		bindings   clusterv1beta2.ManagedClusterSetBindingList
		placements clusterv1beta1.PlacementList
		decisions  clusterv1beta1.PlacementDecisionList
		managers   appsv1.DeploymentList
	)
	for _, read := range []struct {
		what string
		list client.ObjectList
		only client.MatchingFields
	}{
		{"GitOpsPolicies", &policies, nil},
		{"GitOpsTargets", &targets, client.MatchingFields{"metadata.name": v1alpha1.TargetName}},
		{"ManagedClusters", &clusters, nil},
		{"ManagedClusterAddOns", &addOns, ourAddOns},
		{"ManagedClusterSets", &sets, nil},
		{"ManagedClusterSetBindings", &bindings, nil},
		{"Placements", &placements, nil},
		{"PlacementDecisions", &decisions, nil},
		{"the manager's Deployment", &managers, managerName},
	} {
		if err := c.List(ctx, read.list, read.only); err != nil {
			return nil, nil, readError(read.what, err)
		}
	}
	addOn, err := readIfExists(ctx, c, client.ObjectKey{Name: v1alpha1.AddOnName}, &addonv1beta1.ClusterManagementAddOn{})
	if err != nil {
		return nil, nil, err
	}
	hub = &preview.Hub{
		Attachments: attachment.New(addOn, placements.Items, decisions.Items),
		Policies:    indexBy(policies.Items, policyRef),
		Clusters:    indexBy(clusters.Items, (*clusterv1.ManagedCluster).GetName),
		AddOns:      indexBy(addOns.Items, (*addonv1beta1.ManagedClusterAddOn).GetNamespace),
		Targets:     indexBy(targets.Items, (*v1alpha1.GitOpsTarget).GetNamespace),
		Sets:        sets.Items,
		Bindings:    bindings.Items,
		Now:         time.Now(),
	}
	if hub.Manager, err = managerAmong(managers.Items); err != nil {
		return nil, nil, err
	}
	if len(managers.Items) == 0 {
		notes = append(notes, "the hub has no Deployment of the manager, so this plan assumes its default flags")
	}
	for _, namespace := range preview.ConfigMapNamespaces(hub, proposal) {
		var configMaps corev1.ConfigMapList
		if err := c.List(ctx, &configMaps, client.InNamespace(namespace)); err != nil {
			return nil, nil, readError("the ConfigMaps of namespace "+namespace, err)
		}
		hub.ConfigMaps = append(hub.ConfigMaps, configMaps.Items...)
	}
	return hub, notes, nil
}

// managerAmong returns the flags of the hub's one manager, or the defaults if it has none.
func managerAmong(deployments []appsv1.Deployment) (preview.Manager, error) {
	switch len(deployments) {
	case 0:
		return preview.DefaultManager(), nil
	case 1:
		return preview.ManagerOf(&deployments[0])
	default:
		return preview.Manager{}, fmt.Errorf("the hub has a manager in both %s and %s: uninstall one", deployments[0].Namespace, deployments[1].Namespace)
	}
}

func indexBy[K comparable, T any](items []T, key func(*T) K) map[K]*T {
	index := make(map[K]*T, len(items))
	for i := range items {
		index[key(&items[i])] = &items[i]
	}
	return index
}
