package objects

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/record"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	// emptyValuesAnnotation has an [emptyValues] as JSON.
	emptyValuesAnnotation record.Annotation[emptyValues] = v1alpha1.Group + "/empty-values"
	// rewriteDelay is how long after the agent's write another controller's rewrite still counts as a reaction to it.
	rewriteDelay = time.Minute
)

var emptyValuesPath = fieldpath.MakePathOrDie("metadata", "annotations", string(emptyValuesAnnotation))

// emptyValues records which of an item's empty values, such as false, "" and [], have disappeared from its object.
//
// A controller that rewrites the object through its Go type drops the empty values that are omitempty, and keeps the
// others, such as a false whose default is true. No schema says which are which, and a person may remove either. So
// the agent restores a missing empty value, and accepts its absence only if it disappears again within rewriteDelay.
type emptyValues struct {
	// Restored are the fields that the agent has restored once.
	Restored []string `json:"restored,omitempty"`
	// Dropped are those that disappeared again right away. They were restored one last time, and may now be absent.
	Dropped []string `json:"dropped,omitempty"`
	// At is when this was written.
	At metav1.Time `json:"at"`
}

// emptyValuesOf returns an object's record. An unreadable one counts as empty, and the agent learns its content again.
func emptyValuesOf(live metav1.Object) emptyValues {
	e, _ := emptyValuesAnnotation.Lookup(live)
	return e
}

// recent reports whether the object's controller may not have reacted to the last write yet.
func (e emptyValues) recent(now time.Time) bool { return now.Before(e.At.Add(rewriteDelay)) }

// next returns the record to store with a write that restores the fields in gone.
func (e emptyValues) next(gone []string, now time.Time) emptyValues {
	next := emptyValues{At: metav1.NewTime(now)}
	if e.recent(now) {
		next.Dropped = slices.Clone(e.Dropped)
	}
	for _, field := range except(gone, next.Dropped) {
		if slices.Contains(e.Dropped, field) || e.recent(now) && slices.Contains(e.Restored, field) {
			next.Dropped = append(next.Dropped, field)
		} else {
			next.Restored = append(next.Restored, field)
		}
	}
	return next
}

// writeTo adds the record to a manifest, unless the record is empty.
func (e emptyValues) writeTo(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	if len(e.Restored)+len(e.Dropped) > 0 {
		emptyValuesAnnotation.Write(manifest, e)
	}
	return manifest
}
