package objects

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	// Manager is the field manager that applies the items. The agent's other writes use a different one.
	Manager = "gitops-policy-objects"
	// CreatedForItemLabel marks the objects that the agent created for an item. Its value is a digest of the object's
	// ID, so it is not valid on a copy of the object.
	CreatedForItemLabel = v1alpha1.Group + "/created-object"
	// digestAnnotation has a digest of the manifest that was last applied.
	digestAnnotation = v1alpha1.Group + "/applied"
)

var (
	createdPath = fieldpath.MakePathOrDie("metadata", "labels", CreatedForItemLabel)
	digestPath  = fieldpath.MakePathOrDie("metadata", "annotations", digestAnnotation)
)

// created reports whether the agent created an object for an item. Anyone can write the label, so the managed fields
// must also show that [Manager] wrote it.
func created(obj action.Object) bool {
	return obj.GetLabels()[CreatedForItemLabel] == digest(IDOf(obj)) && ownersOf(obj).ours.Has(createdPath)
}

// withMetadata returns a copy of an item's manifest with the agent's label and annotations.
func (d *decider) withMetadata(item *Item, manifest *unstructured.Unstructured) *unstructured.Unstructured {
	result := manifest.DeepCopy()
	result.SetAnnotations(labels.Merge(result.GetAnnotations(), labels.Set{digestAnnotation: digest(manifest.Object)}))
	if item.Live == nil || created(item.Live) {
		result.SetLabels(labels.Merge(result.GetLabels(), labels.Set{CreatedForItemLabel: digest(IDOf(manifest))}))
		permissionKey.Write(result, d.permissionFor(item))
	}
	return result
}

func digest(value any) string {
	// Both an ID and what was decoded from JSON can be encoded.
	encoded, _ := json.Marshal(value)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}

// owners are the fields of an object that [Manager] has applied, and those that others have written.
type owners struct{ ours, theirs *fieldpath.Set }

func ownersOf(obj metav1.Object) owners {
	o := owners{fieldpath.NewSet(), fieldpath.NewSet()}
	for _, entry := range obj.GetManagedFields() {
		fields := fieldpath.NewSet()
		switch {
		case entry.FieldsV1 == nil || fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil:
			// An entry that cannot be read gives its fields no owner, so they are compared by value.
		case entry.Manager == Manager && entry.Operation == metav1.ManagedFieldsOperationApply:
			o.ours = o.ours.Union(fields)
		default:
			o.theirs = o.theirs.Union(fields)
		}
	}
	return o
}
