package foreign

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The ways in which a CRD's objects are converted between its versions.
const (
	NoConversion      = "None"
	WebhookConversion = "Webhook"
)

// CustomResourceDefinition is a CRD without its schemas, which can be a megabyte.
// +kubebuilder:object:root=true
type CustomResourceDefinition struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              CustomResourceDefinitionSpec `json:"spec"`
}

// CustomResourceDefinitionSpec is the part of a CRD's spec that the agent may change.
type CustomResourceDefinitionSpec struct {
	Conversion *Conversion `json:"conversion,omitempty"`
}

// Conversion says how a CRD's objects are converted between its versions.
type Conversion struct {
	Strategy string `json:"strategy"`
	// Webhook is only ever removed, so its fields are not read.
	Webhook *ConversionWebhook `json:"webhook,omitempty"`
}

// ConversionWebhook stands for the settings of a conversion webhook.
type ConversionWebhook struct{}

// CustomResourceDefinitionList is a list of CustomResourceDefinitions.
// +kubebuilder:object:root=true
type CustomResourceDefinitionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []CustomResourceDefinition `json:"items"`
}

// OperatorPolicy is the governance framework's way of managing a Subscription.
// +kubebuilder:object:root=true
type OperatorPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              OperatorPolicySpec   `json:"spec"`
	Status            OperatorPolicyStatus `json:"status,omitzero"`
}

// OperatorPolicySpec says what an OperatorPolicy is about, and whether it acts.
type OperatorPolicySpec struct {
	RemediationAction string             `json:"remediationAction,omitempty"`
	Subscription      PolicySubscription `json:"subscription"`
}

// PolicySubscription is the Subscription that an OperatorPolicy asks for.
type PolicySubscription struct {
	// Name is the package, or a template.
	Name string `json:"name"`
}

// OperatorPolicyStatus is what an OperatorPolicy's templates came to.
type OperatorPolicyStatus struct {
	// ResolvedSubscriptionLabel is the package, a dot and the namespace.
	ResolvedSubscriptionLabel string `json:"resolvedSubscriptionLabel,omitempty"`
}

// OperatorPolicyList is a list of OperatorPolicies.
// +kubebuilder:object:root=true
type OperatorPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OperatorPolicy `json:"items"`
}
