// Package addon deploys the agents with addon-framework. It renders each cluster's agent, with the
// image in the cluster's GitOpsTarget, and runs the framework's controllers that write the result
// into a ManifestWork. That work changes only with the release or the deployment config.
package addon

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"open-cluster-management.io/addon-framework/pkg/agent"
	"open-cluster-management.io/addon-framework/pkg/utils"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

// Source is the cached state that the add-on renders from. Its methods return nil for an object
// that does not exist.
type Source interface {
	Target(cluster string) *v1alpha1.GitOpsTarget
	AgentWorksOf(addOn *addonv1beta1.ManagedClusterAddOn) []*workv1.ManifestWork
	DeploymentConfig(ref addonv1beta1.ConfigReferent) (config *addonv1beta1.AddOnDeploymentConfig, specHash string, err error)
}

// AddOn implements addon-framework's AgentAddon.
type AddOn struct {
	source  Source
	kinds   kinds.List
	options agent.AgentAddonOptions
}

// New returns the add-on, whose agent may manage objects of those kinds. watchFeedback says
// whether the hub lets a work ask for feedback as it changes.
func New(source Source, allowed kinds.List, watchFeedback bool) *AddOn {
	return &AddOn{source: source, kinds: allowed, options: agent.AgentAddonOptions{
		AddonName: v1alpha1.AddOnName,
		// The manager writes Available itself. With no Registration, the agent gets no hub credentials.
		HealthProber:                    &agent.HealthProber{Type: agent.HealthProberTypeNone},
		SupportedConfigGVRs:             resolve.ConfigTypes,
		ManifestConfigs:                 feedback.AgentRules(watchFeedback),
		AgentDeployTriggerClusterFilter: utils.ClusterImageRegistriesAnnotationChanged,
	}}
}

// GetAgentAddonOptions describes the add-on to the framework.
func (a *AddOn) GetAgentAddonOptions() agent.AgentAddonOptions { return a.options }

// Manifests returns the content of an agent's ManifestWork. When it returns nothing, or an error,
// the framework leaves any existing work as it is.
func (a *AddOn) Manifests(_ context.Context, cluster *clusterv1.ManagedCluster, addOn *addonv1beta1.ManagedClusterAddOn) ([]runtime.Object, error) {
	target := a.source.Target(cluster.Name)
	if target == nil || target.Spec.Install == nil || target.Spec.AgentImage == "" || target.Spec.AddOnUID != addOn.UID {
		return nil, nil
	}
	if delivery.HandingOver(a.source.AgentWorksOf(addOn)) {
		// To replace that work now would delete the GitOpsInstall.
		return nil, nil
	}
	config, admitted, err := a.deploymentConfig(addOn)
	if err != nil || !admitted {
		return nil, err
	}
	mirrored, err := mirroredImage(target.Spec.AgentImage, config, cluster)
	if err != nil {
		return nil, err
	}
	return render(config, target.Spec.AgentImage, mirrored, a.kinds)
}

// deploymentConfig returns the add-on's AddOnDeploymentConfig, which is empty if it has none, and
// whether OCM has admitted the cluster to its present spec.
func (a *AddOn) deploymentConfig(addOn *addonv1beta1.ManagedClusterAddOn) (*addonv1beta1.AddOnDeploymentConfigSpec, bool, error) {
	refs := resolve.Configs(addOn, resolve.DeploymentConfigs)
	if len(refs) == 0 {
		return &addonv1beta1.AddOnDeploymentConfigSpec{}, true, nil
	}
	if len(refs) > 1 {
		return nil, false, errors.New("the add-on has more than one AddOnDeploymentConfig: keep one in its configs")
	}
	ref := refs[0]
	config, hash, err := a.source.DeploymentConfig(ref.ConfigReferent)
	if err != nil {
		return nil, false, err
	}
	if config == nil {
		return nil, false, fmt.Errorf("there is no AddOnDeploymentConfig %s/%s: create it, or remove it from the add-on's configs", ref.Namespace, ref.Name)
	}
	return &config.Spec, hash == ref.SpecHash, nil
}
