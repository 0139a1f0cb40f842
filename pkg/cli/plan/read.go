package plan

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/manager"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
)

// Read reads what a plan is made from. The notes say what it had to assume.
func Read(ctx context.Context, e *env.Env, c client.Reader, proposal *Proposal) (hub *Hub, notes []string, err error) {
	var (
		policies    v1alpha1.GitOpsPolicyList
		targets     v1alpha1.GitOpsTargetList
		clusters    clusterv1.ManagedClusterList
		addOns      addonv1beta1.ManagedClusterAddOnList
		clusterSets clusterv1beta2.ManagedClusterSetList
		bindings    clusterv1beta2.ManagedClusterSetBindingList
		placements  clusterv1beta1.PlacementList
		decisions   clusterv1beta1.PlacementDecisionList
		managers    appsv1.DeploymentList
	)
	all := &client.ListOptions{}
	for _, kind := range []struct {
		what string
		list client.ObjectList
		only client.ListOption
	}{
		{"GitOpsPolicies", &policies, all},
		{"GitOpsTargets", &targets, client.MatchingFields{"metadata.name": v1alpha1.TargetName}},
		{"ManagedClusters", &clusters, all},
		{"ManagedClusterAddOns", &addOns, read.OurAddOns},
		{"ManagedClusterSets", &clusterSets, all},
		{"ManagedClusterSetBindings", &bindings, all},
		{"Placements", &placements, all},
		{"PlacementDecisions", &decisions, all},
		{"the manager's Deployment", &managers, manager.Deployments},
	} {
		if err := c.List(ctx, kind.list, kind.only); err != nil {
			return nil, nil, read.Error(kind.what, err)
		}
	}
	addOn, err := read.IfExists(ctx, c, client.ObjectKey{Name: v1alpha1.AddOnName}, &addonv1beta1.ClusterManagementAddOn{})
	if err != nil {
		return nil, nil, err
	}
	served, err := e.OCM()
	if err != nil {
		return nil, nil, err
	}
	hub = &Hub{
		FeedbackAge: served.FeedbackAge(),
		Attachments: attachment.New(addOn, placements.Items, decisions.Items),
		Policies:    read.IndexBy(policies.Items, attachment.Ref),
		Clusters:    read.IndexBy(clusters.Items, (*clusterv1.ManagedCluster).GetName),
		AddOns:      read.IndexBy(addOns.Items, (*addonv1beta1.ManagedClusterAddOn).GetNamespace),
		Targets:     read.IndexBy(targets.Items, (*v1alpha1.GitOpsTarget).GetNamespace),
		Sets:        clusterSets.Items,
		Bindings:    bindings.Items,
		Now:         e.Now(),
	}
	if hub.Manager, err = manager.FlagsAmong(managers.Items); err != nil {
		return nil, nil, err
	}
	if hub.Approvals, err = read.Approvals(ctx, c, ""); apierrors.IsForbidden(err) {
		notes = append(notes, "you may not list GitOpsApprovals, so the upgrades that they allow are left out")
	} else if err != nil {
		return nil, nil, err
	}
	if len(managers.Items) == 0 {
		notes = append(notes, "the hub has no Deployment of the manager, so its default flags are assumed")
	}
	for _, namespace := range ConfigMapNamespaces(hub, proposal) {
		var configMaps corev1.ConfigMapList
		if err := c.List(ctx, &configMaps, client.InNamespace(namespace)); err != nil {
			return nil, nil, read.Error("the ConfigMaps of namespace "+namespace, err)
		}
		hub.ConfigMaps = append(hub.ConfigMaps, configMaps.Items...)
	}
	return hub, notes, nil
}
