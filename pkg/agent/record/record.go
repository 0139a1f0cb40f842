// Package record stores the agent's state in annotations on the objects that it manages, so that the state survives
// a restart of the agent and the deletion of the GitOpsInstall.
package record

import (
	"encoding/json"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Annotation is the key of an annotation whose value is a T as JSON.
type Annotation[T any] string

// On reports whether an object has the annotation, readable or not.
func (a Annotation[T]) On(obj metav1.Object) bool {
	_, ok := obj.GetAnnotations()[string(a)]
	return ok
}

// Read returns the annotation's value, or the zero value if the object lacks it. kind names the object in the error.
func (a Annotation[T]) Read(kind string, obj metav1.Object) (T, error) {
	var value, zero T
	if !a.On(obj) {
		return zero, nil
	}
	if err := json.Unmarshal([]byte(obj.GetAnnotations()[string(a)]), &value); err != nil {
		return zero, fmt.Errorf("annotation %s of %s %s cannot be read: %w", a, kind, obj.GetName(), err)
	}
	return value, nil
}

// Lookup is like Read for a record that is safe to lose. If it is missing or unreadable, Lookup returns the zero
// value and false.
func (a Annotation[T]) Lookup(obj metav1.Object) (T, bool) {
	value, err := a.Read("object", obj)
	return value, err == nil && a.On(obj)
}

// Write sets the annotation. It panics if T cannot be encoded as JSON.
func (a Annotation[T]) Write(obj metav1.Object, value T) {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encoding record %s: %v", a, err))
	}
	obj.SetAnnotations(with(obj.GetAnnotations(), string(a), string(encoded)))
}

// Remove deletes the annotation from a typed object.
func (a Annotation[T]) Remove(obj metav1.Object) { delete(obj.GetAnnotations(), string(a)) }

// Labelled is an [Annotation] that comes with a label of the same key, so that a selector can find its objects.
type Labelled[T any] string

// On is [Annotation.On].
func (l Labelled[T]) On(obj metav1.Object) bool { return Annotation[T](l).On(obj) }

// Read is [Annotation.Read].
func (l Labelled[T]) Read(kind string, obj metav1.Object) (T, error) {
	return Annotation[T](l).Read(kind, obj)
}

// Write sets the annotation and the label.
func (l Labelled[T]) Write(obj metav1.Object, value T) {
	Annotation[T](l).Write(obj, value)
	obj.SetLabels(with(obj.GetLabels(), string(l), "true"))
}

// Remove deletes the annotation and the label from a typed object.
func (l Labelled[T]) Remove(obj metav1.Object) {
	Annotation[T](l).Remove(obj)
	delete(obj.GetLabels(), string(l))
}

// Unreadable returns the finding for an error from [Annotation.Read].
func Unreadable(err error) action.Finding {
	return action.NewFinding(action.Blocked, v1alpha1.ReasonUnreadableRecord,
		"%v; correct it, or remove it to forget what was there before the policy", err)
}

func with(old map[string]string, key, value string) map[string]string {
	updated := make(map[string]string, len(old)+1)
	maps.Copy(updated, old)
	updated[key] = value
	return updated
}
