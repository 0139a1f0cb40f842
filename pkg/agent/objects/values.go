package objects

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// resourceLists are the fields that map resource names to quantities. Only there are values compared as quantities:
// elsewhere, "1.10" differs from "1.1".
var resourceLists = []string{"requests", "limits", "hard", "capacity", "min", "max", "default", "defaultRequest"}

// valueComparer compares atomic values, which an apply replaces whole.
type valueComparer struct {
	// exact treats an extra field as somebody's addition, and so as a difference, instead of as a default.
	exact bool
	// emptyEqualsAbsent treats an empty value and an absent one as equal.
	emptyEqualsAbsent bool
}

func (c valueComparer) same(names []string, want, have any) bool {
	if c.emptyEqualsAbsent && have == nil {
		return isZeroValue(want)
	}
	switch want := want.(type) {
	case map[string]any:
		fields, ok := have.(map[string]any)
		for name, child := range want {
			ok = ok && c.same(append(slices.Clip(names), name), child, fields[name])
		}
		for name, child := range fields {
			ok = ok && (!c.exact || want[name] != nil || empty(child) || c.emptyEqualsAbsent && isZeroValue(child))
		}
		return ok
	case []any:
		list, ok := have.([]any)
		return ok && slices.EqualFunc(want, list, func(w, h any) bool { return c.same(names, w, h) })
	}
	if value.Equals(value.NewValueInterface(want), value.NewValueInterface(have)) {
		return true
	}
	quantity := len(names) > 1 && (slices.Contains(resourceLists, names[len(names)-2]) || names[len(names)-1] == "sizeLimit")
	return quantity && sameQuantity(want, have) || sameDuration(want, have)
}

// sameDuration reports whether have is want as a Go program writes it back, such as 3m0s for 3m.
func sameDuration(want, have any) bool {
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

// isZeroValue reports whether a value consists only of what Go's omitempty leaves out.
func isZeroValue(v any) bool {
	fields, isMap := v.(map[string]any)
	if !isMap {
		return empty(v) || reflect.ValueOf(v).IsZero()
	}
	for _, child := range fields {
		if !isZeroValue(child) {
			return false
		}
	}
	return true
}
