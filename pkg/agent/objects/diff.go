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
// Whoever changes or removes a field takes it from its manager. So a field that is still ours after
// this very manifest was applied is as it should be, however the server has defaulted or rewritten
// it. Any other field is compared by value. The managed fields also tell which lists are merged.
type comparison struct {
	owners
	// applied is true if the manifest is the one that was last applied.
	applied bool
	// typed is true if the server does not store empty values.
	typed bool
	// lax takes an empty value and an absent one for the same.
	lax bool
	// declared are the manifest's fields.
	declared *fieldpath.Set
	differ   []string
}

// difference is how an object differs from its manifest.
type difference struct {
	// fields are the names of those that differ.
	fields []string
	// blank are those of them where all the difference is between an empty value and none. Only a
	// custom resource has any: for the other kinds, the API server itself drops what means nothing.
	blank []string
	// applied is true if the manifest is the one that was last applied.
	applied bool
}

func compare(manifest, live *unstructured.Unstructured, api API) difference {
	c := comparison{owners: ownersOf(live), typed: !api.Custom}
	c.applied = live.GetAnnotations()[digestAnnotation] == digest(manifest.Object) && c.ours.Has(digestPath)
	d := difference{fields: c.run(manifest, live), applied: c.applied}
	if api.Custom && len(d.fields) > 0 {
		c.lax = true
		d.blank = except(d.fields, c.run(manifest, live))
	}
	return d
}

func (c *comparison) run(manifest, live *unstructured.Unstructured) []string {
	c.declared, c.differ = fieldpath.NewSet(createdPath, digestPath, blanksPath, permissionPath), nil
	c.walk(nil, manifest.Object, live.Object)
	if !c.applied {
		// These were dropped from the manifest, and nobody else holds them.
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
		if !isMap && blank(want) && len(c.differ) > before {
			// The map may mean something by being there, even if its empty values may be absent.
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
	case !(likeness{exact: c.applied, lax: c.lax}).same(fieldNames(path), want, have):
		c.report(path)
	}
}

// merged compares a list to which others may add. Elements are how its managers address its entries.
func (c *comparison) merged(path fieldpath.Path, elements []fieldpath.PathElement, want, have []any) {
	for _, entry := range want {
		i := slices.IndexFunc(elements, func(e fieldpath.PathElement) bool { return addresses(e, entry) })
		if i >= 0 {
			if j := slices.IndexFunc(have, func(h any) bool { return addresses(elements[i], h) }); j >= 0 {
				c.walk(extend(path, elements[i]), entry, have[j])
				continue
			}
		}
		if !slices.ContainsFunc(have, func(h any) bool { return likeness{lax: c.lax}.same(fieldNames(path), entry, h) }) {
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

// addresses reports whether a path element stands for a list's entry, which may leave a part of its
// key to be defaulted.
func addresses(element fieldpath.PathElement, entry any) bool {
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
	// The keys of a list's entries are values, so they are left out.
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
