package compliance

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/json"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	policyGroup = "policy.open-cluster-management.io"
	// repeatDelay is how long a new message of the framework stands before the agent answers it.
	repeatDelay = 10 * time.Second
)

// AddToScheme registers [Policy].
func AddToScheme(scheme *runtime.Scheme) error {
	api := schema.GroupVersion{Group: policyGroup, Version: "v1"}
	scheme.AddKnownTypes(api, &Policy{}, &PolicyList{})
	metav1.AddToGroupVersion(scheme, api)
	return nil
}

// Policy is what the agent reads of the Policy that owns a GitOpsCompliance.
// +kubebuilder:object:root=true
type Policy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              PolicySpec   `json:"spec"`
	Status            PolicyStatus `json:"status"`
}

// PolicySpec lists a Policy's templates.
// +kubebuilder:object:generate=true
type PolicySpec struct {
	Templates []PolicyTemplate `json:"policy-templates"`
}

// PolicyTemplate is a template of any kind.
// +kubebuilder:object:generate=true
type PolicyTemplate struct {
	Definition runtime.RawExtension `json:"objectDefinition"`
}

// PolicyStatus has the messages about each template.
// +kubebuilder:object:generate=true
type PolicyStatus struct {
	Details []TemplateDetails `json:"details"`
}

// TemplateDetails has the framework's own messages about a template and the template's, newest first.
// +kubebuilder:object:generate=true
type TemplateDetails struct {
	Template v1alpha1.RelatedName `json:"templateMeta"`
	History  []PolicyEvent        `json:"history"`
}

// PolicyEvent is one message.
// +kubebuilder:object:generate=true
type PolicyEvent struct {
	LastTimestamp metav1.Time `json:"lastTimestamp"`
	Message       string      `json:"message"`
}

// PolicyList is a list of Policies.
// +kubebuilder:object:root=true
type PolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Policy `json:"items"`
}

// history returns the messages about a template, newest first. The Policy may be nil.
func (p *Policy) history(template string) []PolicyEvent {
	if p != nil {
		for _, details := range p.Status.Details {
			if details.Template.Name == template {
				return details.History
			}
		}
	}
	return nil
}

// lastReport returns the newest message about a template that is not the framework's own, or "".
func (p *Policy) lastReport(template string) string {
	for _, event := range p.history(template) {
		if !strings.Contains(event.Message, "; template-error;") && !strings.Contains(event.Message, "; Dependencies were not satisfied") {
			return event.Message
		}
	}
	return ""
}

// repeatAt returns when the agent should repeat its newest message, or the zero time.
//
// A Policy shows the newest message about a template, and that may be the framework's own: an error, or a dependency
// that was not met. The framework does not take its message back, and asks only its own kinds to report again.
func (p *Policy) repeatAt(template *v1alpha1.GitOpsCompliance) time.Time {
	if p == nil || len(template.Status.History) == 0 || !p.asksFor(template) {
		return time.Time{}
	}
	history, ours := p.history(template.Name), template.Status.History[0]
	if len(history) == 0 {
		return time.Time{}
	}
	shown := history[0]
	// The Policy's times are cut to seconds.
	if shown.Message == strings.TrimSpace(ours.Message) || shown.LastTimestamp.Add(time.Second).Before(ours.LastTimestamp.Time) {
		return time.Time{}
	}
	// The framework repeats an error that lasts, so each answer to the same one comes later.
	delay := repeatDelay
	for _, earlier := range history[1:] {
		if earlier.Message == shown.Message {
			delay *= 4
		}
	}
	return shown.LastTimestamp.Add(delay)
}

// asksFor reports whether the template is what the Policy says. If not, the framework has failed to update it, and its
// error must stand.
func (p *Policy) asksFor(template *v1alpha1.GitOpsCompliance) bool {
	return slices.ContainsFunc(p.Spec.Templates, func(t PolicyTemplate) bool {
		var wanted v1alpha1.GitOpsCompliance
		unknownFields, err := json.UnmarshalStrict(t.Definition.Raw, &wanted)
		return err == nil && len(unknownFields) == 0 && wanted.Name == template.Name &&
			wanted.Spec.Require == template.Spec.Require && wanted.Spec.Severity == template.Spec.Severity
	})
}
