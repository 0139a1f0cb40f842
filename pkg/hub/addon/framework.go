package addon

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	"open-cluster-management.io/addon-framework/pkg/addonmanager/controllers/addonconfig"
	"open-cluster-management.io/addon-framework/pkg/addonmanager/controllers/agentdeploy"
	"open-cluster-management.io/addon-framework/pkg/addonmanager/controllers/cmaconfig"
	"open-cluster-management.io/addon-framework/pkg/agent"
	"open-cluster-management.io/addon-framework/pkg/utils"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
)

// frameworkWorkers is how many clusters each of addon-framework's controllers works on at a time.
const frameworkWorkers = 8

// Run runs addon-framework's controllers on a started store, until the context ends. The function
// that it returns has a cluster's agent rendered again.
//
// The framework's own manager would give each controller one worker, wake it for every event, and
// add three controllers for hub credentials, which the agent does not have.
func Run(ctx context.Context, s *store.Store, addOn agent.AgentAddon) (redeploy func(cluster string), err error) {
	agents := map[string]agent.AgentAddon{v1alpha1.AddOnName: addOn}
	configs := map[schema.GroupVersionResource]bool{}
	for _, config := range addOn.GetAgentAddonOptions().SupportedConfigGVRs {
		configs[config] = true
	}
	ours, informers := utils.FilterByAddonName(agents), s.AddOnFactory.Addon().V1beta1()
	addOns, works := informers.ManagedClusterAddOns(), s.WorkFactory.Work().V1().ManifestWorks()

	deploy := agentdeploy.NewAddonDeployController(workClient{s.WorkClient, works.Lister()}, s.AddOnClient, s.ClusterFactory.Cluster().V1().ManagedClusters(),
		filterEvents(addOns, addOnAffectsWork), filterEvents(works, workAffectsDeploy), agents, utils.AllowAllAddOns)
	hashOwn := addonconfig.NewAddonConfigController(s.AddOnClient, filterEvents(addOns, namesOwnConfigs),
		informers.ClusterManagementAddOns(), s.ConfigFactory, configs, ours)
	hashShared := cmaconfig.NewCMAConfigController(s.AddOnClient, informers.ClusterManagementAddOns(), s.ConfigFactory, configs, ours)

	queue := deploy.SyncContext().Queue()
	redeploy = func(cluster string) { queue.Add(cache.NewObjectName(cluster, v1alpha1.AddOnName).String()) }
	redeployUsers := func(config any) {
		// Both calls fail only for what is no object, or no index.
		name, _ := cache.DeletionHandlingObjectToName(config)
		users, _ := s.AddOnsUsing(name)
		for _, user := range users {
			redeploy(user.Namespace)
		}
	}
	// A config that is edited and put back changes no hash, but nothing was rendered in between.
	_, err = s.DeploymentConfigs.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: redeployUsers, DeleteFunc: redeployUsers, UpdateFunc: func(_, after any) { redeployUsers(after) },
	})
	if err != nil {
		return nil, fmt.Errorf("watching AddOnDeploymentConfigs: %w", err)
	}
	go deploy.Run(ctx, frameworkWorkers)
	go hashOwn.Run(ctx, frameworkWorkers)
	go hashShared.Run(ctx, 1)
	return redeploy, nil
}

// namesOwnConfigs picks the add-ons whose hashes the framework has to write. OCM copies the others'
// from the ClusterManagementAddOn.
func namesOwnConfigs(_, addOn *addonv1beta1.ManagedClusterAddOn) bool {
	return len(addOn.Spec.Configs) > 0
}

// addOnAffectsWork leaves out the status writes that the framework does not read, such as the manager's own.
func addOnAffectsWork(before, after *addonv1beta1.ManagedClusterAddOn) bool {
	if before == nil {
		return true
	}
	sameCondition := func(conditionType string) bool {
		return equality.Semantic.DeepEqual(meta.FindStatusCondition(before.Status.Conditions, conditionType),
			meta.FindStatusCondition(after.Status.Conditions, conditionType))
	}
	return !sameMetadata(before, after) || before.Status.HealthCheck != after.Status.HealthCheck ||
		!slices.Equal(resolve.Configs(before, resolve.Policies), resolve.Configs(after, resolve.Policies)) ||
		!slices.Equal(resolve.Configs(before, resolve.DeploymentConfigs), resolve.Configs(after, resolve.DeploymentConfigs)) ||
		!sameCondition(addonv1beta1.ManagedClusterAddOnRegistrationApplied) || !sameCondition(addonv1beta1.ManagedClusterAddOnManifestApplied)
}

// workAffectsDeploy leaves out feedback, and the creation of a work, which is the framework's own doing. Of a work's
// status, the framework reads only whether it was applied.
func workAffectsDeploy(before, after *workv1.ManifestWork) bool {
	applied := func(work *workv1.ManifestWork) metav1.ConditionStatus {
		if condition := meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied); condition != nil {
			return condition.Status
		}
		return ""
	}
	if before == nil {
		return applied(after) != ""
	}
	return !sameMetadata(before, after) || applied(before) != applied(after)
}

func sameMetadata(a, b metav1.Object) bool {
	return a.GetUID() == b.GetUID() && a.GetGeneration() == b.GetGeneration() &&
		maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations()) &&
		equality.Semantic.DeepEqual(a.GetOwnerReferences(), b.GetOwnerReferences())
}
