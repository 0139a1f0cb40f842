// Package sliceutil has the slice function that the standard library lacks.
package sliceutil

// Filter returns a new slice of the items for which keep is true, or nil if there are none.
func Filter[S ~[]T, T any](all S, keep func(T) bool) S {
	var kept S
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
