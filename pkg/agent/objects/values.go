package objects

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// resourceLists are the fields that hold quantities by resource name. Elsewhere, 1.10 is not 1.1.
var resourceLists = []string{"requests", "limits", "hard", "capacity", "min", "max", "default", "defaultRequest"}

// likeness compares values that are replaced whole.
type likeness struct {
	// exact takes a field that was not asked for as somebody's addition, and not as a default.
	exact bool
	// lax takes an empty value and an absent one for the same.
	lax bool
}

func (l likeness) same(names []string, want, have any) bool {
	if l.lax && have == nil {
		return blank(want)
	}
	switch want := want.(type) {
	case map[string]any:
		fields, ok := have.(map[string]any)
		for name, child := range want {
			ok = ok && l.same(append(slices.Clip(names), name), child, fields[name])
		}
		for name, child := range fields {
			ok = ok && (!l.exact || want[name] != nil || empty(child) || l.lax && blank(child))
		}
		return ok
	case []any:
		list, ok := have.([]any)
		return ok && slices.EqualFunc(want, list, func(w, h any) bool { return l.same(names, w, h) })
	}
	if value.Equals(value.NewValueInterface(want), value.NewValueInterface(have)) {
		return true
	}
	quantity := len(names) > 1 && (slices.Contains(resourceLists, names[len(names)-2]) || names[len(names)-1] == "sizeLimit")
	return quantity && sameQuantity(want, have) || respelledDuration(want, have)
}

// respelledDuration reports whether have is a duration as a Go program writes it back, such as 3m0s for 3m.
func respelledDuration(want, have any) bool {
	text, _ := want.(string)
	duration, err := time.ParseDuration(text)
	return err == nil && duration.String() == have
}

func sameQuantity(a, b any) bool {
	x, errX := resource.ParseQuantity(fmt.Sprint(a))
	y, errY := resource.ParseQuantity(fmt.Sprint(b))
	return errX == nil && errY == nil && x.Equal(y)
}

func empty(v any) bool {
	switch v := v.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return v == nil
}

// blank reports whether a value holds nothing but what Go's omitempty leaves out.
func blank(v any) bool {
	fields, isMap := v.(map[string]any)
	if !isMap {
		return empty(v) || reflect.ValueOf(v).IsZero()
	}
	for _, child := range fields {
		if !blank(child) {
			return false
		}
	}
	return true
}
