package importer

import (
	"bytes"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// Objects returns the objects to apply to the hub, without the fields that are not set.
func (r *Result) Objects() ([]map[string]any, error) {
	var all []any
	for _, p := range r.Policies {
		all = append(all, p)
	}
	for _, b := range r.SetBindings {
		all = append(all, b)
	}
	for _, p := range r.Placements {
		all = append(all, p)
	}
	var objects []object
	if err := recode(all, &objects); err != nil {
		return nil, fmt.Errorf("encoding the output: %w", err)
	}
	for _, o := range objects {
		delete(o, "status")
		if kindOf(o) == placementKind {
			// OCM's type prints 0 when this is not set, in place of the API's default.
			if groupSize := []string{"spec", "decisionStrategy", "groupStrategy", "clustersPerDecisionGroup"}; textAt(o, groupSize...) == "0" {
				unstructured.RemoveNestedField(o, groupSize...)
			}
			dropEmpty(o["spec"])
		}
	}
	return objects, nil
}

// Manifests returns the objects as YAML documents.
func (r *Result) Manifests() ([]byte, error) {
	objects, err := r.Objects()
	if err != nil {
		return nil, err
	}
	documents := make([][]byte, len(objects))
	for i, o := range objects {
		if documents[i], err = yaml.Marshal(o); err != nil {
			return nil, fmt.Errorf("encoding %s: %w", describe(o), err)
		}
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

// dropEmpty removes the empty mappings that OCM's types print for fields that are not set.
func dropEmpty(value any) (empty bool) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			dropEmpty(element)
		}
	case object:
		maps.DeleteFunc(value, func(_ string, field any) bool { return dropEmpty(field) })
		return len(value) == 0
	}
	return value == nil
}
