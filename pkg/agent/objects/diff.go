package objects

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// comparison finds the fields that applying a manifest would change, without asking the API server.
//
// Whoever changes or removes a field takes it over from its field manager. So if this same manifest was applied last,
// a field that the agent still owns is correct, however the server has defaulted or normalised it. Any other field is
// compared by value. The managed fields also show which lists are merged by key.
type comparison struct {
	owners
	// applied is true if the manifest is the one that was last applied.
	applied bool
	// typed is true for a built-in kind, whose empty values the server does not store.
	typed bool
	// emptyEqualsAbsent treats an empty value and an absent one as equal.
	emptyEqualsAbsent bool
	// declared are the manifest's fields.
	declared *fieldpath.Set
	differ   []string
}

// difference is how an object differs from its manifest.
type difference struct {
	// fields are the names of those that differ.
	fields []string
	// blank are those of the fields that differ only in being empty on one side and absent on the other. Only a custom
	// resource has any: for built-in kinds, the API server itself drops empty values.
	blank []string
	// applied is true if the manifest is the one that was last applied.
	applied bool
}

func compare(manifest, live *unstructured.Unstructured, api API) difference {
	c := comparison{owners: ownersOf(live), typed: !api.Custom}
	c.applied = live.GetAnnotations()[digestAnnotation] == digest(manifest.Object) && c.ours.Has(digestPath)
	d := difference{fields: c.run(manifest, live), applied: c.applied}
	if api.Custom && len(d.fields) > 0 {
		c.emptyEqualsAbsent = true
		d.blank = except(d.fields, c.run(manifest, live))
	}
	return d
}

func (c *comparison) run(manifest, live *unstructured.Unstructured) []string {
	c.declared, c.differ = fieldpath.NewSet(createdPath, digestPath, emptyValuesPath, permissionPath), nil
	c.walk(nil, manifest.Object, live.Object)
	if !c.applied {
		// Fields that were removed from the manifest, and that no other manager owns, would be deleted by an apply.
		c.ours.Leaves().Difference(c.declared).Difference(c.theirs).Iterate(func(path fieldpath.Path) {
			if below(c.theirs, path).Empty() {
				c.report(path)
			}
		})
	}
	return slices.Compact(slices.Sorted(slices.Values(c.differ)))
}

func except(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func intersection(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(others, name) })
}

func (c *comparison) walk(path fieldpath.Path, want, have any) {
	c.declared.Insert(path)
	switch want := want.(type) {
	case map[string]any:
		fields, isMap := have.(map[string]any)
		before := len(c.differ)
		for name, child := range want {
			c.walk(extend(path, fieldpath.PathElement{FieldName: &name}), child, fields[name])
		}
		if !isMap && isZeroValue(want) && len(c.differ) > before {
			// Report the missing map, not its fields. Its presence may matter even if its empty values do not.
			c.differ = c.differ[:before]
			c.report(path)
		}
		if isMap || len(want) > 0 {
			return
		}
	case []any:
		if elements := c.elements(path); len(elements) > 0 {
			list, _ := have.([]any)
			c.merged(path, elements, want, list)
			return
		}
	}
	switch {
	case c.applied && c.ours.Has(path):
	case have == nil && c.typed && empty(want):
	case !(valueComparer{exact: c.applied, emptyEqualsAbsent: c.emptyEqualsAbsent}).same(fieldNames(path), want, have):
		c.report(path)
	}
}

// merged compares a list that is merged by key, to which others may add entries. elements are the keys in its managed
// fields.
func (c *comparison) merged(path fieldpath.Path, elements []fieldpath.PathElement, want, have []any) {
	for _, entry := range want {
		i := slices.IndexFunc(elements, func(e fieldpath.PathElement) bool { return identifiesEntry(e, entry) })
		if i >= 0 {
			if j := slices.IndexFunc(have, func(h any) bool { return identifiesEntry(elements[i], h) }); j >= 0 {
				c.walk(extend(path, elements[i]), entry, have[j])
				continue
			}
		}
		if !slices.ContainsFunc(have, func(h any) bool {
			return valueComparer{emptyEqualsAbsent: c.emptyEqualsAbsent}.same(fieldNames(path), entry, h)
		}) {
			c.report(path)
		}
	}
}

// elements returns the managed entries of a list, ours first. An atomic list has none.
func (c *comparison) elements(path fieldpath.Path) (elements []fieldpath.PathElement) {
	add := func(e fieldpath.PathElement) { elements = append(elements, e) }
	for _, set := range []*fieldpath.Set{below(c.ours, path), below(c.theirs, path)} {
		set.Members.Iterate(add)
		set.Children.Iterate(add)
	}
	return elements
}

// identifiesEntry reports whether a path element identifies a list entry. The entry may omit parts of its key that
// have defaults.
func identifiesEntry(element fieldpath.PathElement, entry any) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(entry))
	}
	fields, isMap := entry.(map[string]any)
	return isMap && element.Key != nil && !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		given, ok := fields[key.Name]
		return ok && !value.Equals(key.Value, value.NewValueInterface(given))
	})
}

func (c *comparison) report(path fieldpath.Path) {
	// Only field names are reported. The keys of list entries are values, which do not belong in a status.
	c.differ = append(c.differ, strings.Join(fieldNames(path), "."))
}

func fieldNames(path fieldpath.Path) (names []string) {
	for _, element := range path {
		if element.FieldName != nil {
			names = append(names, *element.FieldName)
		}
	}
	return names
}

func extend(path fieldpath.Path, element fieldpath.PathElement) fieldpath.Path {
	return append(slices.Clip(path), element)
}

func below(set *fieldpath.Set, path fieldpath.Path) *fieldpath.Set {
	for _, element := range path {
		set = set.WithPrefix(element)
	}
	return set
}
