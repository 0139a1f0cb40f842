package resolve

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// The config types of the add-on.
var (
	Policies          = v1alpha1.GroupVersion.WithResource("gitopspolicies")
	DeploymentConfigs = schema.GroupVersionResource{Group: addonv1beta1.GroupName, Version: "v1beta1", Resource: "addondeploymentconfigs"}

	ConfigTypes = []schema.GroupVersionResource{Policies, DeploymentConfigs}
)

// Configs returns the configs of one type that OCM has attached to an add-on, each with the hash
// of the spec that OCM has admitted the cluster to.
func Configs(addOn *addonv1beta1.ManagedClusterAddOn, kind schema.GroupVersionResource) []addonv1beta1.ConfigSpecHash {
	var configs []addonv1beta1.ConfigSpecHash
	for _, ref := range addOn.Status.ConfigReferences {
		if ref.Group == kind.Group && ref.Resource == kind.Resource && ref.DesiredConfig != nil {
			configs = append(configs, *ref.DesiredConfig)
		}
	}
	return configs
}

// PolicyOf returns the policy that an add-on follows. It is zero unless there is exactly one.
func PolicyOf(addOn *addonv1beta1.ManagedClusterAddOn) v1alpha1.PolicyReference {
	configs := Configs(addOn, Policies)
	if len(configs) != 1 {
		return v1alpha1.PolicyReference{}
	}
	return v1alpha1.PolicyReference{Namespace: configs[0].Namespace, Name: configs[0].Name}
}
