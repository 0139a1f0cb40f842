package store

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"open-cluster-management.io/addon-framework/pkg/index"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	addonclient "open-cluster-management.io/api/client/addon/clientset/versioned"
	addoninformers "open-cluster-management.io/api/client/addon/informers/externalversions"
	clusterinformers "open-cluster-management.io/api/client/cluster/informers/externalversions"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned"
	workinformers "open-cluster-management.io/api/client/work/informers/externalversions"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

const byDeploymentConfig = "byDeploymentConfig"

// Shared is the part of the store that addon-framework's controllers run on.
type Shared struct {
	WorkClient  workclient.Interface
	AddOnClient addonclient.Interface

	AddOnFactory   addoninformers.SharedInformerFactory
	ClusterFactory clusterinformers.SharedInformerFactory
	// WorkFactory sees only the agents' works.
	WorkFactory workinformers.SharedInformerFactory
	// ConfigFactory has the configs that the framework hashes for OCM. They are unstructured, since
	// a hash does not survive a typed round trip. Of a GitOpsPolicy it has only the name.
	ConfigFactory dynamicinformer.DynamicSharedInformerFactory
}

// nameOnly gives every GitOpsPolicy the same hash. OCM passes a new hash on by rewriting each add-on,
// and the framework each agent's work, although an edit of a policy concerns neither.
func nameOnly(obj any) (any, error) {
	policy, ok := obj.(*unstructured.Unstructured)
	if !ok {
		return obj, nil
	}
	stripped := &unstructured.Unstructured{}
	stripped.SetGroupVersionKind(policy.GroupVersionKind())
	stripped.SetNamespace(policy.GetNamespace())
	stripped.SetName(policy.GetName())
	stripped.SetResourceVersion(policy.GetResourceVersion())
	return stripped, nil
}

// indexByOwnConfig leaves out the add-ons that name no config themselves. OCM copies their hashes from
// the ClusterManagementAddOn, so the framework has nothing to write on them.
func indexByOwnConfig(obj any) ([]string, error) {
	if addOn, ok := obj.(*addonv1beta1.ManagedClusterAddOn); ok && len(addOn.Spec.Configs) == 0 {
		return nil, nil
	}
	return index.IndexAddonByConfig(obj)
}

func indexByDeploymentConfig(obj any) ([]string, error) {
	addOn, ok := obj.(*addonv1beta1.ManagedClusterAddOn)
	if !ok {
		return nil, fmt.Errorf("cannot index a %T by deployment config", obj)
	}
	var keys []string
	for _, config := range resolve.Configs(addOn, resolve.DeploymentConfigs) {
		keys = append(keys, cache.NewObjectName(config.Namespace, config.Name).String())
	}
	return keys, nil
}

// AddOnsUsing returns the add-ons that have an AddOnDeploymentConfig.
func (s *Store) AddOnsUsing(config cache.ObjectName) ([]*addonv1beta1.ManagedClusterAddOn, error) {
	return list[*addonv1beta1.ManagedClusterAddOn](s.AddOns, byDeploymentConfig, config.String())
}
