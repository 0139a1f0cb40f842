// Package read is the interface through which the agent's concerns read the cluster. Package watch implements it.
package read

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is a Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Query narrows a list. The zero value selects every object of a kind.
type Query struct {
	Namespace string
	Name      string
	// Labels is a label selector.
	Labels string
	// Node selects the pods of one node. It is only for live reads.
	Node string
	// PageSize, if set, makes an informer list in pages of that size. It is only for cached reads.
	PageSize int64
}

// Reader lists objects, either from informers or live from the API server. The objects are shared, so copy
// one before changing it.
type Reader interface {
	// Objects lists the objects of the prototype's kind and Go type, sorted by namespace and name.
	Objects(ctx context.Context, prototype Object, q Query) ([]Object, error)
	// IsLive reports whether the reader asks the API server.
	IsLive() bool
	// Cached returns a reader that uses informers, for objects that need not be fresh even before an irreversible action.
	Cached() Reader
	// Live returns a reader that asks the API server, for objects that are not worth a watch.
	Live() Reader
	// Wide returns a reader whose queries share one informer for all objects of the kind. It does not affect live reads.
	Wide() Reader
}

// pointer is satisfied by a pointer to an API type.
type pointer[T any] interface {
	*T
	Object
}

// List lists the objects of a Go type.
func List[T any, P pointer[T]](ctx context.Context, r Reader, q Query) ([]*T, error) {
	return listAs[T](ctx, r, P(new(T)), q)
}

// Get returns the named object, or nil if there is none.
func Get[T any, P pointer[T]](ctx context.Context, r Reader, namespace, name string) (*T, error) {
	objects, err := List[T, P](ctx, r, Query{Namespace: namespace, Name: name})
	if len(objects) == 0 {
		return nil, err
	}
	return objects[0], err
}

// Metadata lists only the metadata of the objects of a kind.
func Metadata(ctx context.Context, r Reader, kind schema.GroupVersionKind, q Query) ([]*metav1.PartialObjectMetadata, error) {
	prototype := &metav1.PartialObjectMetadata{}
	prototype.SetGroupVersionKind(kind)
	return listAs[metav1.PartialObjectMetadata](ctx, r, prototype, q)
}

// Unstructured lists the objects of a kind with all their fields but the status.
func Unstructured(ctx context.Context, r Reader, kind schema.GroupVersionKind, q Query) ([]*unstructured.Unstructured, error) {
	prototype := &unstructured.Unstructured{}
	prototype.SetGroupVersionKind(kind)
	return listAs[unstructured.Unstructured](ctx, r, prototype, q)
}

func listAs[T any, P pointer[T]](ctx context.Context, r Reader, prototype P, q Query) ([]*T, error) {
	objects, err := r.Objects(ctx, prototype, q)
	typed := make([]*T, 0, len(objects))
	for _, object := range objects {
		if p, ok := object.(P); ok {
			typed = append(typed, p)
		}
	}
	return typed, err
}
