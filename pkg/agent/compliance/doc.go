// Package compliance reports on each GitOpsCompliance, the template through which the cluster's state reaches OCM's
// Policy framework. Unlike the other concerns it runs after the GitOpsInstall's status is known, and it writes only
// the status of those templates.
//
// +kubebuilder:skip
package compliance

import "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"

// The CRDs of the template, and of the framework.
const (
	CRD       = "gitopscompliances." + v1alpha1.Group
	PolicyCRD = "policies." + policyGroup
)
