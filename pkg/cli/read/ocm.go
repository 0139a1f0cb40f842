package read

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// AgentWorkName is the name that addon-framework gives the ManifestWork of the agent.
const AgentWorkName = "addon-" + v1alpha1.AddOnName + "-deploy-0"

// OurAddOns selects the ManagedClusterAddOns of this add-on.
var OurAddOns = client.MatchingFields{"metadata.name": v1alpha1.AddOnName}

// ManagementAddOn returns the ClusterManagementAddOn, or nil if it does not exist.
func ManagementAddOn(ctx context.Context, c client.Reader) (*addonv1beta1.ClusterManagementAddOn, error) {
	return IfExists(ctx, c, client.ObjectKey{Name: v1alpha1.AddOnName}, &addonv1beta1.ClusterManagementAddOn{})
}

// ClusterNames returns the names of the ManagedClusters.
func ClusterNames(ctx context.Context, c client.Reader) ([]string, error) {
	var list metav1.PartialObjectMetadataList
	list.APIVersion, list.Kind = clusterv1.GroupVersion.String(), "ManagedClusterList"
	if err := c.List(ctx, &list); err != nil {
		return nil, Error("the ManagedClusters", err)
	}
	names := make([]string, len(list.Items))
	for i := range list.Items {
		names[i] = list.Items[i].Name
	}
	return names, nil
}
