package objects

import (
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	// blanksAnnotation holds a [blanks] as JSON.
	blanksAnnotation = v1alpha1.Group + "/empty-values"
	// rewriteDelay is how soon a controller that rewrites an object does so after a write.
	rewriteDelay = time.Minute
)

var blanksPath = fieldpath.MakePathOrDie("metadata", "annotations", blanksAnnotation)

// blanks is what an object remembers of its item's empty values, such as false, "" and [].
//
// A controller that rewrites the object through its Go type drops those that mean the same to it as
// none, and keeps the others, such as a false whose default is true. No schema says which are which,
// and a person may remove either. So the agent puts such a value back, and believes that it is
// dropped only when it keeps going at once.
type blanks struct {
	// Restored are the fields that have been put back once.
	Restored []string `json:"restored,omitempty"`
	// Dropped are those that went again at once. They were put back a last time, and may now be absent.
	Dropped []string `json:"dropped,omitempty"`
	// At is when this was written.
	At metav1.Time `json:"at"`
}

func blanksOf(live metav1.Object) (b blanks) {
	if json.Unmarshal([]byte(live.GetAnnotations()[blanksAnnotation]), &b) != nil {
		// All that is lost with a damaged record is found out again.
		return blanks{}
	}
	return b
}

// fresh reports whether the object's controller may not yet have answered the last write.
func (b blanks) fresh(now time.Time) bool { return now.Before(b.At.Add(rewriteDelay)) }

// next returns the record for a write that puts back the fields that are gone.
func (b blanks) next(gone []string, now time.Time) blanks {
	next := blanks{At: metav1.NewTime(now)}
	if b.fresh(now) {
		next.Dropped = slices.Clone(b.Dropped)
	}
	for _, field := range except(gone, next.Dropped) {
		if slices.Contains(b.Dropped, field) || b.fresh(now) && slices.Contains(b.Restored, field) {
			next.Dropped = append(next.Dropped, field)
		} else {
			next.Restored = append(next.Restored, field)
		}
	}
	return next
}

// on adds the record to a manifest, unless it has nothing to say.
func (b blanks) on(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	if len(b.Restored)+len(b.Dropped) > 0 {
		// Names and a time can always be encoded.
		encoded, _ := json.Marshal(b)
		annotate(manifest, blanksAnnotation, string(encoded))
	}
	return manifest
}
