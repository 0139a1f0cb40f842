package chart_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/ocmapi"
)

const deploymentConfig = "--set=agent.deploymentConfig.agentInstallNamespace=agents"

// hubKinds returns the kinds of a hub that serves the add-on API in those versions.
func hubKinds(addOnAPIs ...ocmapi.AddOnAPI) []string {
	kinds := []string{
		"apps/v1/Deployment", "work.open-cluster-management.io/v1/ManifestWork", "cluster.open-cluster-management.io/v1/ManagedCluster",
		"cluster.open-cluster-management.io/v1beta2/ManagedClusterSet", "cluster.open-cluster-management.io/v1beta2/ManagedClusterSetBinding",
	}
	for _, api := range addOnAPIs {
		for _, kind := range []string{"ClusterManagementAddOn", "ManagedClusterAddOn", "AddOnDeploymentConfig"} {
			kinds = append(kinds, string(api)+"/"+kind)
		}
	}
	return kinds
}

// asArgoCD returns the flags with which Argo CD describes a cluster to Helm: each version, and each kind in it.
func asArgoCD(kinds []string) []string {
	var flags []string
	for _, kind := range kinds {
		flags = append(flags, "--api-versions="+kind[:strings.LastIndex(kind, "/")], "--api-versions="+kind)
	}
	return flags
}

func TestBothAddOnAPIsSayTheSame(t *testing.T) {
	for _, strategy := range []string{"--set=installStrategy=Manual", placements} {
		objects := renderOffline(t, append(asArgoCD(hubKinds(ocmapi.V1alpha1, ocmapi.V1beta1)), strategy, deploymentConfig)...)
		want, wantConfig := one[*addonv1beta1.ClusterManagementAddOn](t, objects), one[*addonv1beta1.AddOnDeploymentConfig](t, objects)
		for name, flags := range map[string][]string{"ACM 2.13": asArgoCD(hubKinds(ocmapi.V1alpha1)), "no cluster": nil} {
			t.Run(name+" "+strategy, func(t *testing.T) {
				objects := renderOffline(t, append(flags, strategy, deploymentConfig)...)
				got := &addonv1beta1.ClusterManagementAddOn{TypeMeta: want.TypeMeta}
				require.NoError(t, addonv1beta1.Convert_v1alpha1_ClusterManagementAddOn_To_v1beta1_ClusterManagementAddOn(
					one[*addonv1alpha1.ClusterManagementAddOn](t, objects), got, nil))
				assert.Equal(t, want.ObjectMeta, got.ObjectMeta)
				assert.Equal(t, want.Spec.InstallStrategy, got.Spec.InstallStrategy)
				assert.ElementsMatch(t, want.Spec.DefaultConfigs, got.Spec.DefaultConfigs)
				assert.Equal(t, wantConfig.Spec.AgentInstallNamespace, one[*addonv1alpha1.AddOnDeploymentConfig](t, objects).Spec.AgentInstallNamespace)
			})
		}
	}
}

func TestAClusterThatLacksAnAPIIsRefused(t *testing.T) {
	const advice = "; the add-on needs a hub with ACM 2.13 (MCE 2.8, OCM 0.15) or newer"
	noSets := slices.DeleteFunc(hubKinds(ocmapi.V1alpha1), func(kind string) bool { return strings.Contains(kind, "/v1beta2/") })
	requireRefused(t, map[string][]string{
		"does not serve ClusterManagementAddOn in addon.open-cluster-management.io/v1alpha1" + advice: asArgoCD(hubKinds()),
		"does not serve ManagedClusterSet in cluster.open-cluster-management.io/v1beta2" + advice:     asArgoCD(noSets),
	})
}
