// Package record keeps what the agent must remember on the objects that it manages, so that it
// outlives both the agent and the GitOpsInstall.
package record

import (
	"encoding/json"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Key names both the annotation that holds a T as JSON, and the label by which to find the object.
type Key[T any] string

// On reports whether an object has a record, readable or not.
func (k Key[T]) On(obj metav1.Object) bool {
	_, ok := obj.GetAnnotations()[string(k)]
	return ok
}

// Read returns an object's record, or the zero value if it has none.
func (k Key[T]) Read(kind string, obj metav1.Object) (T, error) {
	var value T
	if !k.On(obj) {
		return value, nil
	}
	if err := json.Unmarshal([]byte(obj.GetAnnotations()[string(k)]), &value); err != nil {
		return value, fmt.Errorf("annotation %s of %s %s cannot be read: %w", k, kind, obj.GetName(), err)
	}
	return value, nil
}

// Write gives an object a record. It panics if T is not a type that JSON can hold.
func (k Key[T]) Write(obj metav1.Object, value T) {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encoding record %s: %v", k, err))
	}
	obj.SetAnnotations(with(obj.GetAnnotations(), string(k), string(encoded)))
	obj.SetLabels(with(obj.GetLabels(), string(k), "true"))
}

// Remove takes the record off an object.
func (k Key[T]) Remove(obj metav1.Object) {
	delete(obj.GetAnnotations(), string(k))
	delete(obj.GetLabels(), string(k))
}

// Unreadable returns the finding for an error from [Key.Read].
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
