// Package foreign declares the few fields that the agent uses of other projects' kinds. Importing their Go modules
// would link gRPC, CEL and all of Argo CD into the agent. The agent writes these kinds only with merge patches, which
// leave the other fields alone.
//
// +kubebuilder:object:generate=true
// +kubebuilder:skip
package foreign

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The CRDs whose presence tells that a cluster has an API.
const (
	SubscriptionCRD        = "subscriptions.operators.coreos.com"
	ApplicationCRD         = "applications.argoproj.io"
	ArgoCDCRD              = "argocds.argoproj.io"
	GitopsServiceCRD       = "gitopsservices.pipelines.openshift.io"
	OperatorPolicyCRD      = "operatorpolicies.policy.open-cluster-management.io"
	ConfigurationPolicyCRD = "configurationpolicies.policy.open-cluster-management.io"
	ClusterExtensionCRD    = "clusterextensions.olm.operatorframework.io"
)

// The kinds that several concerns name.
var (
	ArgoCDKind        = schema.GroupVersionKind{Group: "argoproj.io", Version: "v1beta1", Kind: "ArgoCD"}
	GitopsServiceKind = schema.GroupVersionKind{Group: "pipelines.openshift.io", Version: "v1alpha1", Kind: "GitopsService"}
)

// AddToScheme registers the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	add := func(group, version string, types ...runtime.Object) {
		gv := schema.GroupVersion{Group: group, Version: version}
		scheme.AddKnownTypes(gv, types...)
		metav1.AddToGroupVersion(scheme, gv)
	}
	add("argoproj.io", "v1beta1", &ArgoCD{}, &ArgoCDList{})
	add("argoproj.io", "v1alpha1", &Application{}, &ApplicationList{})
	add("pipelines.openshift.io", "v1alpha1", &GitopsService{}, &GitopsServiceList{})
	add("apiextensions.k8s.io", "v1", &CustomResourceDefinition{}, &CustomResourceDefinitionList{})
	add("packages.operators.coreos.com", "v1", &PackageManifest{}, &PackageManifestList{})
	add("policy.open-cluster-management.io", "v1beta1", &OperatorPolicy{}, &OperatorPolicyList{})
	add("policy.open-cluster-management.io", "v1", &ConfigurationPolicy{}, &ConfigurationPolicyList{})
	add("olm.operatorframework.io", "v1", &ClusterExtension{}, &ClusterExtensionList{})
	return nil
}
