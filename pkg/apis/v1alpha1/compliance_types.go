package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// GitOpsCompliance is a template of OCM's Policy framework. Put it in a Policy's policy-templates, and
// the cluster's agent reports on it. It changes nothing on the cluster, and neither does deleting it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Require",type=string,JSONPath=`.spec.require`
// +kubebuilder:printcolumn:name="Compliant",type=string,JSONPath=`.status.compliant`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
type GitOpsCompliance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to report on.
	// +optional
	Spec GitOpsComplianceSpec `json:"spec,omitzero"`

	// Status is the agent's report.
	// +optional
	Status GitOpsComplianceStatus `json:"status,omitzero"`
}

// GitOpsComplianceSpec says what to report on.
type GitOpsComplianceSpec struct {
	// Require is Ready (the default) or Installed. Ready is Compliant while the cluster is as its
	// GitOpsPolicy asks. Installed is Compliant from the operator's first start until its removal, so
	// other Policies can depend on it.
	// +optional
	Require Requirement `json:"require,omitempty"`

	// Severity is shown in ACM's Governance view.
	// +optional
	Severity Severity `json:"severity,omitempty"`

	// RemediationAction has no effect. The Policy framework writes its Policy's value here.
	// +optional
	// +kubebuilder:validation:Enum=inform;enforce;Inform;Enforce;InformOnly
	RemediationAction string `json:"remediationAction,omitempty"`
}

// Requirement is what a GitOpsCompliance requires of its cluster.
// +kubebuilder:validation:Enum=Ready;Installed
type Requirement string

// The requirements.
const (
	RequireReady     Requirement = "Ready"
	RequireInstalled Requirement = "Installed"
)

// The reasons that only a GitOpsCompliance has. It also repeats those of the GitOpsInstall and of the hub.
const (
	ReasonNoSpec       = "NoSpec"
	ReasonAgentStopped = "AgentStopped"
)

// GitOpsComplianceStatus is the agent's report, in the form that the Policy framework and ACM's console read.
type GitOpsComplianceStatus struct {
	// Compliant is Compliant, NonCompliant or Pending.
	// +optional
	Compliant Compliance `json:"compliant,omitempty"`

	// Reason is the cause, in one word.
	// +optional
	Reason string `json:"reason,omitempty"`

	// History has the last 10 messages, newest first. The framework takes the Policy's state from the newest.
	// +optional
	// +listType=atomic
	History []ComplianceEvent `json:"history,omitempty"`

	// RelatedObjects are the objects that the state rests on.
	// +optional
	// +listType=atomic
	RelatedObjects []RelatedObject `json:"relatedObjects,omitempty"`

	// ObservedGeneration is the generation that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// ComplianceEvent is one entry of a GitOpsCompliance's history.
type ComplianceEvent struct {
	// LastTimestamp is when the agent reported it.
	LastTimestamp metav1.MicroTime `json:"lastTimestamp"`

	// Message is the state, a semicolon, the cause and the fix.
	Message string `json:"message"`
}

// RelatedObject is the state of one object on the cluster.
type RelatedObject struct {
	// Object names it.
	Object RelatedReference `json:"object"`

	// Compliant is Compliant, NonCompliant or Pending.
	Compliant Compliance `json:"compliant"`

	// Reason describes its state.
	Reason string `json:"reason"`

	// Properties is set while the object differs from the policy.
	// +optional
	Properties RelatedProperties `json:"properties,omitzero"`
}

// RelatedReference names an object, which may not exist.
type RelatedReference struct {
	// APIVersion of the object.
	APIVersion string `json:"apiVersion"`
	// Kind of the object.
	Kind string `json:"kind"`
	// Metadata has its name and namespace.
	Metadata RelatedName `json:"metadata"`
}

// RelatedName is an object's name and namespace.
type RelatedName struct {
	// Name of the object.
	Name string `json:"name"`
	// Namespace of the object, if its kind has one.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// RelatedProperties says how an object differs from the policy.
type RelatedProperties struct {
	// Diff has a line for each write that enforcing would make. It names the fields that differ, and
	// leaves out the values of an extra object and of the Subscription's config.
	// +optional
	Diff string `json:"diff,omitempty"`
}

// GitOpsComplianceList is a list of GitOpsCompliances.
// +kubebuilder:object:root=true
type GitOpsComplianceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GitOpsCompliance `json:"items"`
}
