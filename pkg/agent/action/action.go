// Package action defines the output of the agent's decisions: the writes that enforcing would make, and the findings
// for the status conditions.
package action

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

// The verbs. Patches, applies and deletions fail if the object has changed since it was read.
const (
	VerbCreate      Verb = "create"
	VerbPatch       Verb = "patch"
	VerbPatchStatus Verb = "patch status"
	VerbApply       Verb = "apply"
	VerbDelete      Verb = "delete"
)

// Action is one write.
type Action struct {
	Verb Verb
	// Object is the object as it should be, or the one to delete.
	Object Object
	// Before is the object as it was read. A patch contains only the difference, so fields that the agent's types or
	// caches leave out are kept.
	Before Object
	// What completes the sentence "enforce would ...". An action that keeps recurring with the same What and content
	// is taken as a fight with another writer.
	What string
	// Condition is the type of the condition that reports the action while it is not done.
	Condition string
	// Irreversible actions are made only if a second decision, from live reads, also returns them.
	Irreversible bool
	// Bookkeeping actions change nothing that a user asked for, so inform does not report them.
	Bookkeeping bool
	// Cleanup actions tidy up what the agent stored for its own use, and are made even in inform mode.
	Cleanup bool
	// Unconditional patches and deletions are made even if the object has changed since it was read.
	// They are for what only the agent writes, on objects that OLM may rewrite many times a second.
	Unconditional bool
	// Independent actions do not stop the later actions if they fail.
	Independent bool
	// Manager is the field manager of an apply.
	Manager string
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
	act := Patch(before, after, what, args...)
	act.Verb = VerbPatchStatus
	return act
}

// Apply returns a forced server-side apply of a manifest. live is the object as it was read, or nil to create an
// object that must not exist yet.
func Apply(live metav1.Object, manifest *unstructured.Unstructured, manager, what string, args ...any) Action {
	manifest = manifest.DeepCopy()
	// The API server ignores the resourceVersion on a create. No existing object has this one, so an update would
	// conflict.
	manifest.SetResourceVersion("1")
	if live != nil {
		manifest.SetUID(live.GetUID())
		manifest.SetResourceVersion(live.GetResourceVersion())
	}
	return Action{Verb: VerbApply, Object: manifest, Manager: manager, What: fmt.Sprintf(what, args...)}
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
