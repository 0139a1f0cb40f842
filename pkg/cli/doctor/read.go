package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/manager"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/preflight"
)

var applicationSetList = schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "ApplicationSetList"}

// readHub reads all that it can. It fails only if the hub cannot be asked anything.
func readHub(ctx context.Context, e *env.Env) (*Hub, error) {
	config, err := e.RESTConfig()
	if err != nil {
		return nil, err
	}
	extensions, err := apiextensionsclient.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the hub: %w", err)
	}
	c, err := e.Client()
	if err != nil {
		return nil, err
	}
	hub := &Hub{OCM: preflight.CheckOCM(extensions.Discovery())}
	if errors.As(hub.OCM, new(*url.Error)) || apierrors.IsUnauthorized(hub.OCM) {
		return nil, hub.OCM
	}
	hub.CRDs = preflight.CheckCRDs(ctx, extensions)

	hub.Managers = tryList(ctx, c, func(l *appsv1.DeploymentList) []appsv1.Deployment { return l.Items }, manager.Deployments)
	flags, err := manager.FlagsAmong(hub.Managers.Value)
	hub.ManagerNamespace = Read[string]{Value: flags.Namespace, Err: cmp.Or(hub.Managers.Err, err)}
	hub.AddOn.Value, hub.AddOn.Err = read.IfExists(ctx, c, client.ObjectKey{Name: v1alpha1.AddOnName}, &addonv1beta1.ClusterManagementAddOn{})
	hub.AddOns = tryList(ctx, c, func(l *addonv1beta1.ManagedClusterAddOnList) []addonv1beta1.ManagedClusterAddOn { return l.Items }, read.OurAddOns)
	hub.Policies = tryList(ctx, c, func(l *v1alpha1.GitOpsPolicyList) []v1alpha1.GitOpsPolicy { return l.Items })
	hub.Clusters = tryList(ctx, c, func(l *clusterv1.ManagedClusterList) []clusterv1.ManagedCluster { return l.Items })
	hub.Sets = tryList(ctx, c, func(l *clusterv1beta2.ManagedClusterSetList) []clusterv1beta2.ManagedClusterSet { return l.Items })
	hub.Bindings = tryList(ctx, c, func(l *clusterv1beta2.ManagedClusterSetBindingList) []clusterv1beta2.ManagedClusterSetBinding {
		return l.Items
	})
	hub.Placements = tryList(ctx, c, func(l *clusterv1beta1.PlacementList) []clusterv1beta1.Placement { return l.Items })
	hub.Decisions = tryList(ctx, c, func(l *clusterv1beta1.PlacementDecisionList) []clusterv1beta1.PlacementDecision { return l.Items })
	hub.AgentWorks, hub.InstallWorks = clustersWithWork(ctx, c, read.AgentWorkName), clustersWithWork(ctx, c, delivery.WorkName)
	hub.ApplicationSets.Value, hub.ApplicationSets.Err = readApplicationSets(ctx, c)
	hub.ArgoCDs = readArgoCDs(ctx, c, hub.ApplicationSets.Value)
	return hub, ctx.Err()
}

func tryList[L any, P interface {
	*L
	client.ObjectList
}, T any](ctx context.Context, c client.Reader, items func(P) []T, options ...client.ListOption) Read[[]T] {
	list := P(new(L))
	err := c.List(ctx, list, options...)
	return Read[[]T]{Value: items(list), Err: err}
}

// clustersWithWork lists only the works' metadata, since the works of a fleet are large.
func clustersWithWork(ctx context.Context, c client.Reader, name string) Read[[]string] {
	var list metav1.PartialObjectMetadataList
	list.APIVersion, list.Kind = workv1.GroupVersion.String(), "ManifestWorkList"
	clusters := Read[[]string]{Err: c.List(ctx, &list, client.MatchingFields{"metadata.name": name})}
	for _, work := range list.Items {
		if work.DeletionTimestamp == nil {
			clusters.Value = append(clusters.Value, work.Namespace)
		}
	}
	return clusters
}

func readApplicationSets(ctx context.Context, c client.Reader) ([]ApplicationSet, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(applicationSetList)
	if err := c.List(ctx, &list); err != nil {
		return nil, err
	}
	var sets []ApplicationSet
	var errs []error
	for _, item := range list.Items {
		// The CRD does not check the generators of a nested matrix, so one may be malformed.
		var set ApplicationSet
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &set); err != nil {
			errs = append(errs, fmt.Errorf("decoding ApplicationSet %s/%s: %w", item.GetNamespace(), item.GetName(), err))
			continue
		}
		sets = append(sets, set)
	}
	return sets, errors.Join(errs...)
}

func readArgoCDs(ctx context.Context, c client.Client, sets []ApplicationSet) map[string]ArgoCD {
	all := map[string]ArgoCD{}
	for _, set := range sets {
		for _, generator := range set.Spec.All() {
			argoCD, known := all[set.Namespace]
			if !known {
				argoCD.ConfigMaps = map[string]Read[*corev1.ConfigMap]{}
				argoCD.Controllers.Value, argoCD.Controllers.Err = readControllers(ctx, c, set.Namespace)
				all[set.Namespace] = argoCD
			}
			if configMap, known := argoCD.ConfigMaps[generator.ConfigMapRef]; !known {
				configMap.Value, configMap.Err = read.IfExists(ctx, c, client.ObjectKey{Namespace: set.Namespace, Name: generator.ConfigMapRef}, &corev1.ConfigMap{})
				argoCD.ConfigMaps[generator.ConfigMapRef] = configMap
			}
		}
	}
	return all
}

// readControllers finds a namespace's ApplicationSet controllers, and asks the hub what they may do.
func readControllers(ctx context.Context, c client.Client, namespace string) ([]Controller, error) {
	var deployments appsv1.DeploymentList
	if err := c.List(ctx, &deployments, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	var controllers []Controller
	for _, deployment := range deployments.Items {
		// The operator, the Helm chart and the plain manifests all use this suffix.
		if !strings.HasSuffix(deployment.Name, "-applicationset-controller") {
			continue
		}
		account := cmp.Or(deployment.Spec.Template.Spec.ServiceAccountName, "default")
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:   "system:serviceaccount:" + namespace + ":" + account,
			Groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace, "system:authenticated"},
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: namespace, Verb: "list", Group: clusterv1beta1.GroupName, Resource: DecisionsResource,
			},
		}}
		if err := c.Create(ctx, review); err != nil {
			return nil, err
		}
		controllers = append(controllers, Controller{ServiceAccount: account, MayList: review.Status.Allowed})
	}
	return controllers, nil
}
