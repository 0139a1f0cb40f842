package action

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Outcome is the severity of a finding. Later values are worse.
type Outcome int

// The outcomes.
const (
	// Met means that the cluster is in the desired state.
	Met Outcome = iota
	// Warning is like Met, with a message that the Ready condition repeats.
	Warning
	// Deferred makes its own condition false but leaves the cluster Compliant, as an unapproved upgrade does.
	Deferred
	// Progressing means that a change is in progress or waiting. It makes the cluster Pending.
	Progressing
	// Unknown means that the state could not be read.
	Unknown
	// Failing makes the cluster NonCompliant, and may clear without a person.
	Failing
	// Blocked is NonCompliant until a person acts, and makes the cluster Stalled.
	Blocked
)

// Compliance returns the state of a cluster, or of an object, whose worst finding has this outcome.
func (o Outcome) Compliance() v1alpha1.Compliance {
	switch {
	case o <= Deferred:
		return v1alpha1.Compliant
	case o == Progressing:
		return v1alpha1.Pending
	}
	return v1alpha1.NonCompliant
}

// Finding is the content of one condition.
type Finding struct {
	Outcome Outcome
	Reason  string
	// Message gives the cause and the fix. It must not contain anything that changes from pass to pass.
	Message string
}

// NewFinding returns a finding with a formatted message.
func NewFinding(outcome Outcome, reason, message string, args ...any) Finding {
	return Finding{Outcome: outcome, Reason: reason, Message: fmt.Sprintf(message, args...)}
}

// Result is the output of a decision. The loop makes the actions in order, stops at the first that fails unless it is
// independent, and then decides again. The findings describe the cluster before the actions.
type Result struct {
	Actions []Action
	// Findings are keyed by condition type. A concern that does not apply has none.
	Findings map[string]Finding
	// Objects are the states of single objects, for the related objects of a GitOpsCompliance.
	Objects []ObjectState
	// RecheckAt is when the decision may change even if no object does. Zero means never.
	RecheckAt time.Time
}

// ObjectState is the worst finding about one object, without its message.
type ObjectState struct {
	Reference v1alpha1.RelatedReference
	Outcome   Outcome
	Reason    string
}

// Reference names an object.
func Reference(kind schema.GroupVersionKind, namespace, name string) v1alpha1.RelatedReference {
	return v1alpha1.RelatedReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Metadata: v1alpha1.RelatedName{Namespace: namespace, Name: name}}
}

// ReferenceTo names an object that knows its kind.
func ReferenceTo(object Object) v1alpha1.RelatedReference {
	return Reference(object.GetObjectKind().GroupVersionKind(), object.GetNamespace(), object.GetName())
}

// Do adds an action, which the condition reports for as long as it is not done.
func (r *Result) Do(condition string, act Action) {
	act.Condition = condition
	r.Actions = append(r.Actions, act)
}

// Report sets a condition's finding, unless it already has one that is at least as bad.
func (r *Result) Report(condition string, finding Finding) {
	if old, ok := r.Findings[condition]; ok && old.Outcome >= finding.Outcome {
		return
	}
	if r.Findings == nil {
		r.Findings = map[string]Finding{}
	}
	r.Findings[condition] = finding
}

// Recheck asks for another pass at t, or earlier. It ignores the zero time.
func (r *Result) Recheck(t time.Time) {
	if !t.IsZero() && (r.RecheckAt.IsZero() || t.Before(r.RecheckAt)) {
		r.RecheckAt = t
	}
}
