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
