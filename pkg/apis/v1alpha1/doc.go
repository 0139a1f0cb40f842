// Package v1alpha1 is the API of the add-on: the GitOpsPolicy that an admin writes on the hub, the
// GitOpsTarget that records what one cluster was sent and what it reported, and the GitOpsInstall that
// the agent acts on. A GitOpsApproval is a person's approval of a change, and a GitOpsRollout is its record.
// A GitOpsCompliance reports a cluster's state to OCM's Policy framework.
//
// The CRDs set no defaults. A cluster's revision is a digest of its spec, so a default added by a
// later release would look like an edit to the whole fleet. Accessors such as
// [OperatorSpec.PackageName] apply the defaults instead.
//
// +kubebuilder:object:generate=true
// +groupName=gitops.open-cluster-management.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// Group is the API group, and the prefix of every label and annotation that the add-on owns.
	Group = "gitops.open-cluster-management.io"
	// AddOnName is the name of the ClusterManagementAddOn and of each ManagedClusterAddOn.
	AddOnName = "gitops-policy"
	// InstallName is the name of the only GitOpsInstall of a cluster.
	InstallName = "cluster"
)

// GroupVersion is the group and version of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: Group, Version: "v1alpha1"}

// AddToScheme registers the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&GitOpsPolicy{}, &GitOpsPolicyList{},
		&GitOpsTarget{}, &GitOpsTargetList{},
		&GitOpsInstall{}, &GitOpsInstallList{},
		&GitOpsApproval{}, &GitOpsApprovalList{},
		&GitOpsRollout{}, &GitOpsRolloutList{},
		&GitOpsCompliance{}, &GitOpsComplianceList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
