// Package fielddiff lists the fields in which two specs differ.
package fielddiff

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Change is one field that differs. From is absent if it is added, and To if it is removed.
type Change struct {
	Path string          `json:"path"`
	From json.RawMessage `json:"from,omitempty"`
	To   json.RawMessage `json:"to,omitempty"`
}

// Compare returns the fields in which the JSON forms of two values differ, sorted by path.
func Compare(root string, before, after any) ([]Change, error) {
	from, err := fields(root, before)
	if err != nil {
		return nil, err
	}
	to, err := fields(root, after)
	if err != nil {
		return nil, err
	}
	all := maps.Clone(from)
	maps.Copy(all, to)
	var changes []Change
	for _, field := range slices.Sorted(maps.Keys(all)) {
		// An object that was or becomes empty is not listed, since the changes of its fields already show that.
		implied := string(all[field]) == "{}" && (from[field] == nil && from.hasBelow(field) || to[field] == nil && to.hasBelow(field))
		if !implied && !bytes.Equal(from[field], to[field]) {
			changes = append(changes, Change{Path: field, From: from[field], To: to[field]})
		}
	}
	return changes, nil
}

// leaves has the JSON of each field by its path.
type leaves map[string]json.RawMessage

func fields(root string, value any) (leaves, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", root, err)
	}
	var decoded any
	if err := utiljson.Unmarshal(encoded, &decoded); err != nil {
		return nil, fmt.Errorf("decoding %s: %w", root, err)
	}
	l := leaves{}
	return l, l.add(root, decoded)
}

func (l leaves) hasBelow(parent string) bool {
	for field := range l {
		if strings.HasPrefix(field, parent+".") || strings.HasPrefix(field, parent+"[") {
			return true
		}
	}
	return false
}

func (l leaves) add(at string, value any) error {
	if children := childrenOf(at, value); len(children) > 0 {
		for suffix, child := range children {
			if err := l.add(at+suffix, child); err != nil {
				return err
			}
		}
		return nil
	}
	if value == nil {
		return nil
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false) // Version ranges are full of < and >.
	err := encoder.Encode(value)
	l[at] = bytes.TrimSpace(encoded.Bytes())
	return err
}

// childrenOf returns the parts of a value, keyed by what each adds to the path. Extra objects are keyed by their
// names, so that a new one does not shift the rest. Any other list is one value.
func childrenOf(at string, value any) map[string]any {
	children := map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if strings.ContainsAny(key, ".[] ") {
				children[fmt.Sprintf("[%q]", key)] = child
			} else {
				children["."+key] = child
			}
		}
	case []any:
		if at != "spec.objects.items" {
			return nil
		}
		for _, item := range value {
			content, _ := item.(map[string]any)
			object := unstructured.Unstructured{Object: content}
			children[fmt.Sprintf("[%s %s]", object.GroupVersionKind().GroupKind(), path.Join(object.GetNamespace(), object.GetName()))] = item
		}
	}
	return children
}
