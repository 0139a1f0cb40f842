// Package knownkinds is a fixed table of the kinds that the agent reads. It lets the agent use them without API
// discovery, which costs requests and lags behind a new CRD.
package knownkinds

import (
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// CRD is the kind of a CustomResourceDefinition.
var CRD = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

// Kind is a kind whose version, plural and scope are the same on every cluster that has it.
type Kind struct {
	Version string
	scope   meta.RESTScope
	// Custom is true for a kind that a cluster has only if its CRD is installed.
	Custom bool
}

// table has the kinds that the agent reads for itself, and those that are allowed for items by default.
var table = func() map[schema.GroupKind]Kind {
	known := map[schema.GroupKind]Kind{}
	add := func(api schema.GroupVersion, scope meta.RESTScope, custom bool, kinds ...string) {
		for _, kind := range kinds {
			known[api.WithKind(kind).GroupKind()] = Kind{api.Version, scope, custom}
		}
	}
	api := func(group, version string) schema.GroupVersion {
		return schema.GroupVersion{Group: group, Version: version}
	}
	const builtIn, custom = false, true
	cluster, namespace := meta.RESTScopeRoot, meta.RESTScopeNamespace

	add(corev1.SchemeGroupVersion, cluster, builtIn, "Namespace", "Node")
	add(corev1.SchemeGroupVersion, namespace, builtIn, "ConfigMap", "Pod")
	add(appsv1.SchemeGroupVersion, namespace, builtIn, "Deployment", "StatefulSet")
	add(CRD.GroupVersion(), cluster, builtIn, CRD.Kind)
	add(api("packages.operators.coreos.com", "v1"), namespace, builtIn, "PackageManifest")
	add(api(v1alpha1.Group, "v1alpha1"), cluster, custom, "GitOpsInstall")
	add(operatorsv1.SchemeGroupVersion, namespace, custom, "OperatorGroup")
	add(operatorsv1alpha1.SchemeGroupVersion, namespace, custom, "Subscription", "InstallPlan", "ClusterServiceVersion", "CatalogSource")
	add(api("argoproj.io", "v1beta1"), namespace, custom, "ArgoCD")
	add(api("argoproj.io", "v1alpha1"), namespace, custom, "Application", "ApplicationSet", "AppProject")
	add(api("pipelines.openshift.io", "v1alpha1"), cluster, custom, "GitopsService")
	add(api("policy.open-cluster-management.io", "v1beta1"), namespace, custom, "OperatorPolicy")
	add(api("policy.open-cluster-management.io", "v1"), namespace, custom, "ConfigurationPolicy")
	add(api("olm.operatorframework.io", "v1"), cluster, custom, "ClusterExtension")
	add(api("config.openshift.io", "v1"), cluster, custom, "Scheduler")
	add(api("autoscaling.openshift.io", "v1"), cluster, custom, "ClusterAutoscaler")
	return known
}()

// Lookup returns a known kind, and reports whether it is one.
func Lookup(kind schema.GroupKind) (Kind, bool) {
	known, ok := table[kind]
	return known, ok
}

// Mapper is a RESTMapper that maps the known kinds without discovery.
type Mapper struct{ meta.RESTMapper }

// RESTMapping passes any other kind or version to the embedded mapper.
func (m Mapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	known, ok := table[kind]
	if !ok || len(versions) != 1 || versions[0] != known.Version {
		return m.RESTMapper.RESTMapping(kind, versions...)
	}
	versioned := kind.WithVersion(known.Version)
	resource, _ := meta.UnsafeGuessKindToResource(versioned)
	return &meta.RESTMapping{Resource: resource, GroupVersionKind: versioned, Scope: known.scope}, nil
}
