// Package store caches the hub's objects for the manager's loops and for addon-framework's. The
// number of its watches does not grow with the fleet.
package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"open-cluster-management.io/addon-framework/pkg/index"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	addoninformers "open-cluster-management.io/api/client/addon/informers/externalversions"
	clusterinformers "open-cluster-management.io/api/client/cluster/informers/externalversions"
	workinformers "open-cluster-management.io/api/client/work/informers/externalversions"
	workv1informers "open-cluster-management.io/api/client/work/informers/externalversions/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

const (
	// Every change arrives as an event, so a periodic resync would only render the fleet again.
	noResync    = 0
	syncTimeout = 5 * time.Minute
	byPolicy    = "byPolicy"
)

// Store holds the informers. What its methods return is shared, and must be copied before it is changed.
type Store struct {
	// The informers that controllers may take events from.
	Policies, Targets, AddOns, InstallWorks, AgentWorks, Clusters, ClusterSets, Bindings, DeploymentConfigs cache.SharedIndexInformer
	Approvals, Rollouts                                                                                     cache.SharedIndexInformer
	// Admission reads the policy that checks who approves. That is needed once for each approval, so it is not watched.
	Admission admissionclient.AdmissionregistrationV1Interface
	// ConfigMaps are watched only where templates need them.
	ConfigMaps *ConfigMapWatches

	Shared

	policyNames  cache.SharedIndexInformer
	targetClient rest.Interface
}

// New returns a store that has not been started. The scheme must have our kinds.
func New(config *rest.Config, scheme *runtime.Scheme) (*Store, error) {
	kube, kubeErr := kubernetes.NewForConfig(config)
	addOns, addOnErr := tolerantAddOns(config)
	clusters, clusterErr := tolerantClusters(config)
	works, workErr := tolerantWorks(config)
	configs, configErr := dynamic.NewForConfig(config)
	targets, targetErr := targetClient(config, scheme)
	if err := errors.Join(kubeErr, addOnErr, clusterErr, workErr, configErr, targetErr); err != nil {
		return nil, fmt.Errorf("creating clients: %w", err)
	}

	named := func(o *metav1.ListOptions) { o.FieldSelector = nameIs(v1alpha1.AddOnName).String() }
	labelled := func(o *metav1.ListOptions) { o.LabelSelector = addonv1beta1.AddonLabelKey + "=" + v1alpha1.AddOnName }
	s := &Store{
		Policies: dynamicinformer.NewFilteredDynamicInformer(configs, resolve.Policies, metav1.NamespaceAll, noResync, cache.Indexers{}, nil).Informer(),
		Targets:  targetInformer(targets),
		InstallWorks: workv1informers.NewFilteredManifestWorkInformer(works, metav1.NamespaceAll, noResync, cache.Indexers{},
			func(o *metav1.ListOptions) { o.FieldSelector = nameIs(delivery.WorkName).String() }),
		Approvals:    besidePolicyInformer(targets, manifests.Approvals, &v1alpha1.GitOpsApproval{}),
		Rollouts:     besidePolicyInformer(targets, manifests.Rollouts, &v1alpha1.GitOpsRollout{}),
		Admission:    kube.AdmissionregistrationV1(),
		ConfigMaps:   newConfigMapWatches(kube),
		targetClient: targets,
		Shared: Shared{
			WorkClient:     works,
			AddOnClient:    addOns,
			AddOnFactory:   addoninformers.NewSharedInformerFactoryWithOptions(addOns, noResync, addoninformers.WithTweakListOptions(named)),
			ClusterFactory: clusterinformers.NewSharedInformerFactory(clusters, noResync),
			WorkFactory:    workinformers.NewSharedInformerFactoryWithOptions(works, noResync, workinformers.WithTweakListOptions(labelled)),
			ConfigFactory:  dynamicinformer.NewDynamicSharedInformerFactory(configs, noResync),
		},
	}
	s.policyNames = s.ConfigFactory.ForResource(resolve.Policies).Informer()
	s.DeploymentConfigs = s.ConfigFactory.ForResource(resolve.DeploymentConfigs).Informer()
	s.AddOns = s.AddOnFactory.Addon().V1beta1().ManagedClusterAddOns().Informer()
	s.AgentWorks = s.WorkFactory.Work().V1().ManifestWorks().Informer()
	s.Clusters = s.ClusterFactory.Cluster().V1().ManagedClusters().Informer()
	s.ClusterSets = s.ClusterFactory.Cluster().V1beta2().ManagedClusterSets().Informer()
	s.Bindings = s.ClusterFactory.Cluster().V1beta2().ManagedClusterSetBindings().Informer()

	errs := []error{s.addIndexes()}
	for _, informer := range s.informers() {
		errs = append(errs, informer.SetTransform(trim))
	}
	errs = append(errs, s.policyNames.SetTransform(nameOnly), s.AgentWorks.SetTransform(newManifestSharer().trim))
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("setting up informers: %w", err)
	}
	return s, nil
}

func nameIs(name string) fields.Selector { return fields.OneTermEqualSelector("metadata.name", name) }

// addIndexes adds ours, and those that addon-framework expects of informers that it is handed.
func (s *Store) addIndexes() error {
	return errors.Join(
		s.Policies.AddIndexers(cache.Indexers{bySource: indexBySource}),
		s.AddOns.AddIndexers(cache.Indexers{
			byPolicy:                             indexByPolicy,
			index.ManagedClusterAddonByNamespace: index.IndexManagedClusterAddonByNamespace,
			byDeploymentConfig:                   indexByDeploymentConfig,
			index.AddonByConfig:                  indexByOwnConfig,
		}),
		s.AgentWorks.AddIndexers(cache.Indexers{
			index.ManifestWorkByAddon:           index.IndexManifestWorkByAddon,
			index.ManifestWorkByHostedAddon:     index.IndexManifestWorkByHostedAddon,
			index.ManifestWorkHookByHostedAddon: index.IndexManifestWorkHookByHostedAddon,
		}),
		s.AddOnFactory.Addon().V1beta1().ClusterManagementAddOns().Informer().AddIndexers(cache.Indexers{
			index.ClusterManagementAddonByConfig: index.IndexClusterManagementAddonByConfig,
		}),
	)
}

func indexByPolicy(obj any) ([]string, error) {
	addOn, ok := obj.(*addonv1beta1.ManagedClusterAddOn)
	if !ok {
		return nil, fmt.Errorf("cannot index a %T by policy", obj)
	}
	return []string{resolve.PolicyOf(addOn).String()}, nil
}

func (s *Store) informers() []cache.SharedIndexInformer {
	return []cache.SharedIndexInformer{
		s.Policies, s.policyNames, s.Targets, s.AddOns, s.InstallWorks, s.AgentWorks, s.Clusters, s.ClusterSets, s.Bindings, s.DeploymentConfigs,
		s.Approvals, s.Rollouts,
	}
}

// Start fills the store, and keeps it current until the context ends. No controller may run before
// it has returned, or it would decide from a partial view.
func (s *Store) Start(ctx context.Context) error {
	go s.Policies.RunWithContext(ctx)
	go s.Targets.RunWithContext(ctx)
	go s.Approvals.RunWithContext(ctx)
	go s.Rollouts.RunWithContext(ctx)
	go s.InstallWorks.RunWithContext(ctx)
	s.AddOnFactory.Start(ctx.Done())
	s.ClusterFactory.Start(ctx.Done())
	s.WorkFactory.Start(ctx.Done())
	s.ConfigFactory.Start(ctx.Done())

	syncCtx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	for _, informer := range s.informers() {
		if !cache.WaitForCacheSync(syncCtx.Done(), informer.HasSynced) {
			return fmt.Errorf("listing the hub's objects (the log names any list that failed): %w", syncCtx.Err())
		}
	}
	return nil
}
