package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// object is a manifest of any kind.
type object = map[string]any

func textAt(o object, path ...string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(o, path...)
	switch value := value.(type) {
	case string:
		return value
	case json.Number:
		return value.String()
	}
	return ""
}

func nameOf(o object) string      { return textAt(o, "metadata", "name") }
func namespaceOf(o object) string { return textAt(o, "metadata", "namespace") }

func kindOf(o object) schema.GroupKind {
	return schema.FromAPIVersionAndKind(textAt(o, "apiVersion"), textAt(o, "kind")).GroupKind()
}

func describe(o object) string { return strings.TrimSpace(textAt(o, "kind") + " " + nameOf(o)) }

// ignored is the type of a field that is dropped without a note, such as a status.
type ignored struct{}

// UnmarshalJSON accepts anything.
func (*ignored) UnmarshalJSON([]byte) error { return nil }

// header is the part of a manifest that every kind has.
type header struct {
	APIVersion ignored `json:"apiVersion"`
	Kind       ignored `json:"kind"`
	Status     ignored `json:"status"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
}

// decode fills a struct, and returns remarks on the fields that the struct lacks, so that none is dropped silently.
// Such a field may have been a limit, so it makes the policy inform, unless it is metadata. A number or a boolean
// in a string field is taken as it is spelled.
func decode(o origin, value, into any) (remarks []remark, err error) {
	var unknown []string
	if value, err = conform(value, reflect.TypeOf(into), "", &unknown); err == nil {
		err = recode(value, into)
	}
	if err != nil {
		return nil, o.errorf("%v", err)
	}
	isMetadata := func(path string) bool { return strings.HasPrefix(path, "metadata.") }
	// The server's own fields, and the annotations that become the chart's governance values, are no loss.
	if metadata := sliceutil.Filter(unknown, func(path string) bool {
		return isMetadata(path) && strings.Contains(path, "[") && !strings.Contains(path, "["+policyGroup+"/")
	}); len(metadata) > 0 {
		remarks = append(remarks, o.remark(Detail, "left out: %s", strings.Join(metadata, ", ")))
	}
	if unknown = slices.DeleteFunc(unknown, isMetadata); len(unknown) > 0 {
		remarks = append(remarks, o.remark(NotConverted, "%s", strings.Join(unknown, ", ")),
			o.remark(Informs, "%s is not converted, and may be a limit", unknown[0]))
	}
	return remarks, nil
}

func recode(from, into any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// conform returns a copy of value that fits a type, and collects the paths of what it left out.
func conform(value any, t reflect.Type, path string, unknown *[]string) (any, error) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if value == nil || t.Kind() == reflect.Interface {
		return value, nil
	}
	_, custom := reflect.New(t).Interface().(json.Unmarshaler)
	switch typed := value.(type) {
	case object:
		if !custom && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map) {
			return conformFields(typed, t, path, unknown)
		}
	case []any:
		if !custom && t.Kind() == reflect.Slice {
			list := make([]any, len(typed))
			for i, element := range typed {
				var err error
				if list[i], err = conform(element, t.Elem(), fmt.Sprintf("%s[%d]", path, i), unknown); err != nil {
					return nil, err
				}
			}
			return list, nil
		}
	default:
		if t.Kind() == reflect.String {
			return fmt.Sprint(value), nil
		}
	}
	if err := recode(value, reflect.New(t).Interface()); err != nil {
		if text, _ := value.(string); strings.Contains(text, "{{") {
			return nil, fmt.Errorf("%s cannot hold a template, since it is not text", path)
		}
		if custom {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return nil, fmt.Errorf("%s must be %s", strings.TrimSpace("the value "+path), shape(t))
	}
	return value, nil
}

func conformFields(fields object, t reflect.Type, path string, unknown *[]string) (any, error) {
	kept := object{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		path := strings.TrimPrefix(path+"."+name, ".")
		var err error
		if fieldType := typeOfField(t, name); fieldType == nil {
			*unknown = append(*unknown, nonEmptyPaths(fields[name], path)...)
		} else if kept[name], err = conform(fields[name], fieldType, path, unknown); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// nonEmptyPaths returns the path of a field, or of each of its keys if it is the labels or annotations.
// It returns none for null, or for an empty mapping or list.
func nonEmptyPaths(value any, path string) []string {
	fields, isMapping := value.(object)
	if list, isList := value.([]any); value == nil || isList && len(list) == 0 || isMapping && len(fields) == 0 {
		return nil
	}
	if !isMapping || path != "metadata.labels" && path != "metadata.annotations" {
		return []string{path}
	}
	var paths []string
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		paths = append(paths, path+"["+key+"]")
	}
	return paths
}

func typeOfField(t reflect.Type, name string) reflect.Type {
	if t.Kind() == reflect.Map {
		return t.Elem()
	}
	for _, field := range reflect.VisibleFields(t) {
		if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag == name && tag != "" {
			return field.Type
		}
	}
	return nil
}

func shape(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "a mapping"
	case reflect.Slice:
		return "a list"
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false, without quotes"
	default:
		return "a whole number"
	}
}

const keyPrefix = "a key of "

// rewriteText returns a copy of decoded JSON with each string replaced. A nil result removes it. It passes each key
// too, with the path "a key of PATH": a nil result removes the field, and any other is ignored.
func rewriteText(value any, path string, replace func(path, text string) any) any {
	switch value := value.(type) {
	case string:
		return replace(path, value)
	case []any:
		list := []any{}
		for i, element := range value {
			if element := rewriteText(element, fmt.Sprintf("%s[%d]", path, i), replace); element != nil {
				list = append(list, element)
			}
		}
		return list
	case object:
		fields := object{}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if replace(keyPrefix+cmp.Or(path, "the object"), name) == nil {
				continue
			}
			if field := rewriteText(value[name], strings.TrimPrefix(path+"."+name, "."), replace); field != nil {
				fields[name] = field
			}
		}
		return fields
	}
	return value
}
