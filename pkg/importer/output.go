package importer

import (
	"bytes"
	"fmt"
	"maps"

	"sigs.k8s.io/yaml"
)

// Manifests returns the objects to apply to the hub, as YAML documents.
func (r *Result) Manifests() ([]byte, error) {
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
	var documents [][]byte
	for _, typed := range all {
		var o object
		if err := recode(typed, &o); err != nil {
			return nil, fmt.Errorf("encoding the output: %w", err)
		}
		delete(o, "status")
		if kindOf(o) == placementKind {
			dropEmpty(o["spec"])
		}
		document, err := yaml.Marshal(o)
		if err != nil {
			return nil, fmt.Errorf("encoding %s: %w", describe(o), err)
		}
		documents = append(documents, document)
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

const valuesHead = `installStrategy: Placements
# This turns off the chart's own dev and prod. Remove it if you use the chart's environments.
environments: []
`

// Values returns the chart's values that attach the Placements, or nil if there are none. The
// ClusterManagementAddOn belongs to the chart, so an upgrade would undo a patch to it.
func (r *Result) Values() ([]byte, error) {
	if len(r.Attachments) == 0 {
		return nil, nil
	}
	type attachment struct {
		Policy string `json:"policy"`
	}
	placements := map[string]attachment{}
	for key, policy := range r.Attachments {
		placements[key.String()] = attachment{policy}
	}
	encoded, err := yaml.Marshal(object{"placements": placements})
	if err != nil {
		return nil, fmt.Errorf("encoding the chart's values: %w", err)
	}
	return append([]byte(valuesHead), encoded...), nil
}
