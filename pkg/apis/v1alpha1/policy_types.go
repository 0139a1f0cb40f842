package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// GitOpsPolicy says how GitOps is installed on the clusters whose add-on has it as its config.
// Whoever may write one is in effect cluster-admin on those clusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Remediation",type=string,JSONPath=`.spec.remediationAction`
// +kubebuilder:printcolumn:name="Compliant",type=string,JSONPath=`.status.compliant`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.clusters.total`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.clusters.compliant`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Severity",type=string,JSONPath=`.spec.severity`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Rollout",type=string,JSONPath=`.status.rollout.state`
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

	// Rollout stages each change. When it is absent, every cluster takes a change at once.
	// +optional
	Rollout *Rollout `json:"rollout,omitempty"`

	// Freezes are spans of time in which clusters keep their spec, and begin nothing disruptive. A change of them
	// reaches every cluster at once.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Freezes []Freeze `json:"freezes,omitempty"`

	// HistoryLimit is how many GitOpsRollouts the manager keeps for the policy, and how many changes of version, and of
	// revision, it keeps for each cluster. Defaults to 20.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	HistoryLimit *int32 `json:"historyLimit,omitempty"`
}

// Staged returns the part of the spec that a rollout stages. It shares memory with the spec.
func (s *GitOpsPolicySpec) Staged() GitOpsPolicySpec {
	staged := GitOpsPolicySpec{Settings: s.Settings, ClusterInfo: s.ClusterInfo}
	staged.Operator.MinVersion = ""
	return staged
}

// GitOpsPolicyStatus sums up a policy's clusters. Its size does not grow with the fleet.
type GitOpsPolicyStatus struct {
	// Compliant is the worst state of any of the clusters: NonCompliant, then Unknown, then Pending.
	// It is absent while no cluster follows the policy.
	// +optional
	Compliant Compliance `json:"compliant,omitempty"`

	// Clusters counts the clusters by state.
	// +optional
	Clusters ClusterCounts `json:"clusters"`

	// Versions counts the clusters by the operator version that they last reported, for the 16 most
	// common versions.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Versions []VersionCount `json:"versions,omitempty"`

	// NeedsAttention lists up to 10 of the clusters that are not Compliant, worst first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	NeedsAttention []ClusterState `json:"needsAttention,omitempty"`

	// ApprovedVersions has the highest patch of each minor version that a GitOpsApproval lets the clusters take. It is
	// empty if upgradeApproval is Automatic.
	// +optional
	// +listType=atomic
	ApprovedVersions []string `json:"approvedVersions,omitempty"`

	// Rollout is present if the policy has one.
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`

	// ObservedGeneration is the generation that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions follow kstatus.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// The caps on the lists of a [GitOpsPolicyStatus].
const (
	MaxVersionCounts  = 16
	MaxNeedsAttention = 10
)

// ClusterCounts counts a policy's clusters by state.
type ClusterCounts struct {
	// Total is the number of clusters that follow the policy.
	Total int32 `json:"total"`
	// Compliant is the number that are as the policy asks.
	Compliant int32 `json:"compliant"`
	// NonCompliant is the number that are not.
	NonCompliant int32 `json:"nonCompliant"`
	// Pending is the number on which a change is in progress or waiting.
	Pending int32 `json:"pending"`
	// Unknown is the number whose report is missing, outdated or invalid.
	Unknown int32 `json:"unknown"`
}

// VersionCount says how many clusters run one version of the operator.
type VersionCount struct {
	// Version of the operator.
	Version string `json:"version"`
	// Clusters is the number of clusters that last reported it.
	Clusters int32 `json:"clusters"`
}

// ClusterState is the state of one cluster, and the cause.
type ClusterState struct {
	// Name of the ManagedCluster.
	Name string `json:"name"`
	// Compliant is the cluster's state.
	Compliant Compliance `json:"compliant"`
	// Reason is the cause, in one word.
	Reason string `json:"reason"`
	// Message is the cause, and the fix if there is one.
	// +optional
	Message string `json:"message,omitempty"`
}

// GitOpsPolicyList is a list of GitOpsPolicies.
// +kubebuilder:object:root=true
type GitOpsPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GitOpsPolicy `json:"items"`
}
