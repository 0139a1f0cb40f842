// Package plan is what the agent's planners return: the writes that enforcing would make, and what
// they found. Planners are pure functions, and neither they nor this package import a client.
package plan

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// CreatedLabel marks the objects that the agent created, as opposed to those that it adopted.
const CreatedLabel = v1alpha1.Group + "/created"

// Created reports whether the agent created an object.
func Created(obj metav1.Object) bool { return obj.GetLabels()[CreatedLabel] == "true" }

// Object is a Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Verb is a kind of write.
type Verb string

// The verbs. Patches and deletions fail if the object has changed since it was read.
const (
	VerbCreate      Verb = "create"
	VerbPatch       Verb = "patch"
	VerbPatchStatus Verb = "patch status"
	VerbDelete      Verb = "delete"
)

// Action is one write.
type Action struct {
	Verb Verb
	// Object is the object as it should be, or the one to delete.
	Object Object
	// Before is the object as it was read. A patch holds the difference, so fields that the
	// agent's types or caches leave out are kept.
	Before Object
	// What completes the sentence "enforce would ...". The same What and content, again and again,
	// is taken for a fight with another writer.
	What string
	// Condition is the type of the condition that reports the action while it is not done.
	Condition string
	// Irreversible actions are only made if they are decided again from live reads.
	Irreversible bool
	// Bookkeeping actions change nothing that a user asked for, so inform does not report them.
	Bookkeeping bool
}

// Create returns an action that creates obj.
func Create(obj Object, what string, args ...any) Action {
	return Action{Verb: VerbCreate, Object: obj, What: fmt.Sprintf(what, args...)}
}

// Patch returns an action that changes before into after, which must be a copy.
func Patch(before, after Object, what string, args ...any) Action {
	return Action{Verb: VerbPatch, Object: after, Before: before, What: fmt.Sprintf(what, args...)}
}

// PatchStatus is like Patch, for the status subresource.
func PatchStatus(before, after Object, what string, args ...any) Action {
	action := Patch(before, after, what, args...)
	action.Verb = VerbPatchStatus
	return action
}

// Delete returns an irreversible action that deletes obj.
func Delete(obj Object, what string, args ...any) Action {
	return Action{Verb: VerbDelete, Object: obj, What: fmt.Sprintf(what, args...), Irreversible: true}
}

// AsIrreversible returns a with Irreversible set.
func (a Action) AsIrreversible() Action {
	a.Irreversible = true
	return a
}

// AsBookkeeping returns a with Bookkeeping set.
func (a Action) AsBookkeeping() Action {
	a.Bookkeeping = true
	return a
}
