package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// GitOpsPolicy says how GitOps is installed on the clusters whose add-on has it as its config.
// Whoever may write one is in effect cluster-admin on those clusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Remediation",type=string,JSONPath=`.spec.remediationAction`
// +kubebuilder:printcolumn:name="Compliant",type=string,JSONPath=`.status.compliant`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GitOpsPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the state that the policy's clusters should be in.
	// +optional
	Spec GitOpsPolicySpec `json:"spec"`

	// Status sums up the policy's clusters.
	// +optional
	Status GitOpsPolicyStatus `json:"status,omitzero"`
}

// GitOpsPolicySpec is the state that a policy's clusters should be in. Every field is optional.
type GitOpsPolicySpec struct {
	Settings `json:",inline"`

	// ClusterInfo adds to the cluster-gitops-info ConfigMap.
	// +optional
	ClusterInfo ClusterInfo `json:"clusterInfo,omitzero"`
}

// GitOpsPolicyStatus sums up a policy's clusters. Its size does not grow with the fleet.
type GitOpsPolicyStatus struct {
	// Compliant is the worst state of any of the clusters.
	// +optional
	Compliant Compliance `json:"compliant,omitempty"`

	// ObservedGeneration is the generation that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions follow kstatus.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// GitOpsPolicyList is a list of GitOpsPolicies.
// +kubebuilder:object:root=true
type GitOpsPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GitOpsPolicy `json:"items"`
}
