package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"open-cluster-management.io/addon-framework/pkg/utils"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

func TestAnEditOfAPolicyChangesNothingForOCM(t *testing.T) {
	seen := func(generation int64, channel string) *unstructured.Unstructured {
		policy := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"channel": channel}}}
		policy.SetName("prod")
		policy.SetGeneration(generation)
		stripped, err := nameOnly(policy)
		require.NoError(t, err)
		return stripped.(*unstructured.Unstructured)
	}
	assert.Equal(t, seen(1, "stable"), seen(2, "latest"))
	hash, err := utils.GetSpecHash(seen(1, "stable"))
	require.NoError(t, err)
	assert.NotEmpty(t, hash, "OCM takes an empty hash for a config that is missing")
}

func TestAddOnsAreIndexedByTheirConfigs(t *testing.T) {
	addOn := &addonv1beta1.ManagedClusterAddOn{}
	addOn.Status.ConfigReferences = []addonv1beta1.ConfigReference{{
		ConfigGroupResource: addonv1beta1.ConfigGroupResource{Group: resolve.DeploymentConfigs.Group, Resource: resolve.DeploymentConfigs.Resource},
		DesiredConfig:       &addonv1beta1.ConfigSpecHash{ConfigReferent: addonv1beta1.ConfigReferent{Namespace: "ns", Name: "proxy"}},
	}}
	keys, err := indexByDeploymentConfig(addOn)
	require.NoError(t, err)
	assert.Equal(t, []string{"ns/proxy"}, keys)

	keys, err = indexByOwnConfig(addOn)
	require.NoError(t, err)
	assert.Empty(t, keys, "the config comes from the ClusterManagementAddOn")

	addOn.Spec.Configs = make([]addonv1beta1.AddOnConfig, 1)
	keys, err = indexByOwnConfig(addOn)
	require.NoError(t, err)
	assert.Len(t, keys, 1)
}
