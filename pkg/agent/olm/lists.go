package olm

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// find returns the first match, or nil.
func find[T any](all []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i]
	}
	return nil
}

// names returns namespace/name for each object.
func names[T metav1.Object](objects []T) []string {
	list := make([]string, len(objects))
	for i, object := range objects {
		list[i] = name(object)
	}
	return list
}

func name(object metav1.Object) string {
	if object.GetNamespace() == "" {
		return object.GetName()
	}
	return object.GetNamespace() + "/" + object.GetName()
}
