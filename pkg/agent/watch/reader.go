// Package watch implements [read.Reader] with informers that start on the first read, and stop when they are no longer
// read. What the agent must watch depends on the policy and on the operator's namespace, so a cache that is configured
// at start-up would have to contain the whole cluster.
package watch

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Query narrows a list. The zero value asks for every object of a kind.
type Query struct {
	Namespace string
	Name      string
	// Labels is a label selector.
	Labels string
	// Node asks for the pods of one node. It is only for live reads.
	Node string
}

// Reader lists objects, from informers or live. The objects are shared: copy one to change it.
type Reader struct {
	set  *Set
	live bool
	wide bool
}

// Cached returns a reader for what need not be fresh, even before an irreversible action.
func (r Reader) Cached() Reader { return Reader{set: r.set} }

// Live returns a reader for what is not worth a watch.
func (r Reader) Live() Reader { return Reader{set: r.set, live: true} }

// IsLive reports whether the reader asks the API server.
func (r Reader) IsLive() bool { return r.live }

// Wide returns a reader whose queries share one informer, of every object of the kind. Live reads
// stay narrow.
func (r Reader) Wide() Reader {
	r.wide = true
	return r
}

// Objects lists the objects of the prototype's kind and Go type, sorted by namespace and name.
func (r Reader) Objects(ctx context.Context, prototype client.Object, q Query) ([]client.Object, error) {
	list := r.set.cached
	if r.live {
		list = r.set.fetch
	} else if r.wide {
		list = r.set.filtered
	}
	objects, err := list(ctx, prototype, q)
	slices.SortFunc(objects, func(a, b client.Object) int {
		if a.GetNamespace() == b.GetNamespace() {
			return strings.Compare(a.GetName(), b.GetName())
		}
		return strings.Compare(client.ObjectKeyFromObject(a).String(), client.ObjectKeyFromObject(b).String())
	})
	return objects, err
}

// pointer is satisfied by a pointer to an API type.
type pointer[T any] interface {
	*T
	client.Object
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
