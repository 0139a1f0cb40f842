package foreign

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// PolicyClusterLabel names the cluster that a policy is for. A cluster that hosts others has their policies too.
const PolicyClusterLabel = "policy.open-cluster-management.io/cluster-name"

// ConfigurationPolicy is what a ConfigurationPolicy does to Subscriptions. Its templates may be large or secret, so
// they are dropped as it is decoded.
// +kubebuilder:object:root=true
type ConfigurationPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Subscriptions are those that the policy creates, changes or deletes. It is empty for a policy that only informs.
	Subscriptions []SubscriptionRef `json:"-"`
}

// ConfigurationPolicyList is a list of ConfigurationPolicies.
// +kubebuilder:object:root=true
type ConfigurationPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ConfigurationPolicy `json:"items"`
}

// UnmarshalJSON finds the Subscriptions in the policy's templates and status.
func (p *ConfigurationPolicy) UnmarshalJSON(data []byte) error {
	var whole wholePolicy
	if err := json.Unmarshal(data, &whole); err != nil {
		return err
	}
	*p = ConfigurationPolicy{TypeMeta: whole.TypeMeta, ObjectMeta: whole.Metadata.objectMeta()}
	if strings.EqualFold(whole.Spec.RemediationAction, "enforce") {
		p.Subscriptions = whole.subscriptions()
	}
	if cluster := whole.Metadata.Labels[PolicyClusterLabel]; cluster != "" && len(p.Subscriptions) > 0 {
		p.Labels = map[string]string{PolicyClusterLabel: cluster}
	}
	return nil
}

// Unchanged reports whether an update has left all that the agent reads as it was. A policy's status may be written at
// each evaluation.
func (p *ConfigurationPolicy) Unchanged(before any) bool {
	old, ok := before.(*ConfigurationPolicy)
	return ok && slices.Equal(old.Subscriptions, p.Subscriptions) && old.Labels[PolicyClusterLabel] == p.Labels[PolicyClusterLabel]
}

// +kubebuilder:object:generate=false
type wholePolicy struct {
	metav1.TypeMeta
	Metadata struct {
		watchedMeta
		Generation int64             `json:"generation"`
		Labels     map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		RemediationAction string            `json:"remediationAction"`
		Templates         []json.RawMessage `json:"object-templates"`
		Raw               string            `json:"object-templates-raw"`
	} `json:"spec"`
	Status struct {
		LastEvaluatedGeneration int64 `json:"lastEvaluatedGeneration"`
		RelatedObjects          []struct {
			Object policyObject `json:"object"`
		} `json:"relatedObjects"`
	} `json:"status"`
}

// +kubebuilder:object:generate=false
type objectTemplate struct {
	ComplianceType string       `json:"complianceType"`
	ObjectSelector *struct{}    `json:"objectSelector"`
	Object         policyObject `json:"objectDefinition"`
}

// +kubebuilder:object:generate=false
type policyObject struct {
	metav1.TypeMeta
	Metadata struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"metadata"`
	Spec *struct {
		Package string `json:"name"`
	} `json:"spec"`
}

func (o *policyObject) isSubscription() bool {
	return isSubscription(o.GroupVersionKind().Group, o.Kind)
}

func (o *policyObject) ref() SubscriptionRef {
	return SubscriptionRef{Namespace: o.Metadata.Namespace, Name: o.Metadata.Name}
}

// subscriptions returns the Subscriptions that the policy writes when it is enforced. The status supplies the names
// that only the policy's controller can work out, from Go templates and selectors.
func (w *wholePolicy) subscriptions() (written []SubscriptionRef) {
	templates, conditional := w.templates()
	writers := slices.DeleteFunc(slices.Clone(templates), objectTemplate.onlyChecks)
	current := w.Status.LastEvaluatedGeneration == w.Metadata.Generation
	for _, t := range writers {
		ref := t.Object.ref()
		// A branch or a namespaceSelector may leave this cluster's Subscription out, which the status shows once it is current.
		if ref.Unconfirmed = conditional || ref.Namespace == ""; ref.Unconfirmed && current {
			continue
		}
		if t.Object.Spec != nil && !strings.EqualFold(t.ComplianceType, "mustnothave") {
			ref.Package = t.Object.Spec.Package
		}
		written = append(written, ref)
	}
	for _, related := range w.Status.RelatedObjects {
		ref := related.Object.ref()
		if related.Object.isSubscription() && (len(templates) == 0 || slices.ContainsFunc(writers, func(t objectTemplate) bool { return t.mayName(ref.Name) })) {
			written = append(written, ref)
		}
	}
	return written
}

// mayName reports whether the template is for an object of that name, or could be once it is resolved.
func (t objectTemplate) mayName(name string) bool {
	own := t.Object.Metadata.Name
	return own == "" || own == name || strings.Contains(own, "{{") || strings.Contains(own, unresolved)
}

// onlyChecks reports whether enforcing the template leaves every Subscription's spec alone: it picks out no object, or
// asks only for metadata or a status.
func (t objectTemplate) onlyChecks() bool {
	return t.Object.Metadata.Name == "" && t.ObjectSelector == nil || strings.EqualFold(t.ComplianceType, "musthave") && t.Object.Spec == nil
}

var (
	templateAction = regexp.MustCompile(`(?s){{.*?}}`)
	// unresolvedLine is a line that had nothing but actions, such as an if or an end.
	unresolvedLine = regexp.MustCompile(`(?m)^[ \t]*(` + unresolved + `[ \t]*)+$`)
)

// unresolved replaces a Go template's action. It is valid YAML, and not valid in a name.
const unresolved = "_UNRESOLVED_"

// templates returns the policy's templates for Subscriptions, and whether Go templates decide which of them apply.
// It skips what it cannot parse, since an error would keep the agent from reading any policy.
func (w *wholePolicy) templates() (templates []objectTemplate, conditional bool) {
	all := w.Spec.Templates
	if strings.Contains(w.Spec.Raw, subscriptionKind) {
		plain := unresolvedLine.ReplaceAllString(templateAction.ReplaceAllString(w.Spec.Raw, unresolved), "")
		var raw []json.RawMessage
		if yaml.Unmarshal([]byte(plain), &raw) == nil {
			all, conditional = raw, plain != w.Spec.Raw
		}
	}
	for _, encoded := range all {
		var t objectTemplate
		if json.Unmarshal(encoded, &t) == nil && t.Object.isSubscription() {
			templates = append(templates, t)
		}
	}
	return templates, conditional
}
