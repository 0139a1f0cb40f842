package read

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// IfExists returns nil for an object that does not exist.
func IfExists[T client.Object](ctx context.Context, c client.Reader, key client.ObjectKey, into T) (none T, _ error) {
	switch err := c.Get(ctx, key, into); {
	case apierrors.IsNotFound(err):
		return none, nil
	case err != nil:
		return none, Error(key.Name, err)
	}
	return into, nil
}

// Error says what could not be read, and points out a kubeconfig that is not for a hub.
func Error(what string, err error) error {
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("reading %s: this cluster is not a hub with the add-on; check the context: %w", what, err)
	}
	return fmt.Errorf("reading %s: %w", what, err)
}

// IndexBy returns pointers to the items of a list, by a key.
func IndexBy[K comparable, T any](items []T, key func(*T) K) map[K]*T {
	index := make(map[K]*T, len(items))
	for i := range items {
		index[key(&items[i])] = &items[i]
	}
	return index
}
