package importer

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// identity names an object.
type identity struct {
	kind            schema.GroupKind
	namespace, name string
}

func identityOf(o object) identity { return identity{kindOf(o), namespaceOf(o), nameOf(o)} }

// mergeParts returns what two musthave templates for one object make together. It fails if they set a field to
// different values, since they would then undo each other. It changes neither.
func mergeParts(a, b any, path string) (any, error) {
	fieldsA, isMapA := a.(object)
	fieldsB, isMapB := b.(object)
	listA, isListA := a.([]any)
	listB, isListB := b.([]any)
	switch {
	case a == nil || reflect.DeepEqual(a, b):
		return b, nil
	case isMapA && isMapB:
		merged := object{}
		maps.Copy(merged, fieldsA)
		for _, name := range slices.Sorted(maps.Keys(fieldsB)) {
			var err error
			if merged[name], err = mergeParts(fieldsA[name], fieldsB[name], strings.TrimPrefix(path+"."+name, ".")); err != nil {
				return nil, err
			}
		}
		return merged, nil
	case isListA && isListB:
		return mergeLists(listA, listB, path)
	}
	return nil, fmt.Errorf("another template for the same object gives %s a different value", path)
}

// mergeLists adds the entries of b that a lacks. Variables and volumes of one name are the same entry.
func mergeLists(a, b []any, path string) (merged []any, err error) {
	merged = slices.Clone(a)
	byName := strings.HasSuffix(path, ".env") || strings.HasSuffix(path, ".volumes")
	for _, entry := range b {
		i := slices.IndexFunc(merged, func(other any) bool {
			x, _ := entry.(object)
			y, _ := other.(object)
			return reflect.DeepEqual(entry, other) || byName && textAt(x, "name") != "" && textAt(x, "name") == textAt(y, "name")
		})
		if i < 0 {
			merged = append(merged, entry)
		} else if merged[i], err = mergeParts(merged[i], entry, fmt.Sprintf("%s[%d]", path, i)); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

// replacedLists returns the paths of an object's outermost lists, which musthave adds to and the agent replaces. It leaves
// out the finalizers, to which the agent adds too.
func replacedLists(value any, path string) (paths []string) {
	switch value := value.(type) {
	case []any:
		if path != "metadata.finalizers" {
			paths = []string{path}
		}
	case string:
		// A template that gives YAML may give a list.
		if hasHubTemplate(value) && strings.Contains(value, "toLiteral") {
			paths = []string{path}
		}
	case object:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			paths = append(paths, replacedLists(value[name], strings.TrimPrefix(path+"."+name, "."))...)
		}
	}
	return paths
}
