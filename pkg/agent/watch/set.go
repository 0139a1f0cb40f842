package watch

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
)

const (
	pollInterval = 2 * time.Millisecond
	syncTimeout  = 30 * time.Second
	writeTimeout = 2 * time.Second
	quietPeriod  = 100 * time.Millisecond
	quietTimeout = 500 * time.Millisecond
)

// Set is the informers of one controller. Only that controller's single worker may use it.
type Set struct {
	client    client.WithWatch
	trim      func(client.Object)
	changed   func()
	informers map[source]*informer
	// lastChange is nil until an informer has seen an object.
	lastChange atomic.Pointer[time.Time]
}

type informer struct {
	cache.SharedIndexInformer
	stop context.CancelFunc
	used bool
	// failure is the last error of the informer's list or watch.
	failure atomic.Pointer[error]
}

// NewSet returns an empty set. It calls trim on each object that it reads, to drop unused fields, and calls changed
// whenever a watched object changes.
func NewSet(c client.WithWatch, trim func(client.Object), changed func()) *Set {
	return &Set{client: c, trim: trim, changed: changed, informers: map[source]*informer{}}
}

// Cached returns a reader that answers from informers, starting them as needed.
func (s *Set) Cached() read.Reader { return reader{set: s} }

// Live returns a reader that asks the API server.
func (s *Set) Live() read.Reader { return reader{set: s, live: true} }

// Sweep stops the informers that have not been read since the last sweep.
func (s *Set) Sweep() {
	for src, inf := range s.informers {
		if !inf.used {
			inf.stop()
			delete(s.informers, src)
		}
		inf.used = false
	}
}

// Prefetch starts the informer for a query without waiting for it. Any failure is reported by the next read.
func (s *Set) Prefetch(ctx context.Context, prototype client.Object, q read.Query) {
	if src, err := s.source(prototype, q); err == nil {
		_, _ = s.informer(ctx, src, prototype)
	}
}

// AwaitWrite waits, briefly, until the informers show a write that has just been made, so that the
// next decision does not repeat it. If they are slow, the repeat fails on its resourceVersion.
func (s *Set) AwaitWrite(ctx context.Context, written client.Object, deleted bool) {
	kind, err := s.client.GroupVersionKindFor(written)
	if err != nil {
		return
	}
	_ = wait.PollUntilContextTimeout(ctx, pollInterval, writeTimeout, true, func(context.Context) (bool, error) {
		for src, inf := range s.informers {
			if src.kind == kind && inf.HasSynced() && !inf.shows(written, deleted || !matches(src.Query, written)) {
				return false, nil
			}
		}
		return true, nil
	})
}

// AwaitQuiet waits, briefly, until no watched object has changed for quietPeriod.
func (s *Set) AwaitQuiet(ctx context.Context) {
	_ = wait.PollUntilContextTimeout(ctx, pollInterval, quietTimeout, true, func(context.Context) (bool, error) {
		last := s.lastChange.Load()
		return last == nil || time.Since(*last) >= quietPeriod, nil
	})
}

func (s *Set) noteChange() {
	s.lastChange.Store(new(time.Now()))
	s.changed()
}

func (inf *informer) shows(written client.Object, gone bool) bool {
	item, _, _ := inf.GetStore().Get(written)
	stored, exists := item.(client.Object)
	switch {
	case !exists:
		return gone
	case gone:
		return stored.GetUID() != written.GetUID() || stored.GetDeletionTimestamp() != nil
	}
	order, err := resourceversion.CompareResourceVersion(stored.GetResourceVersion(), written.GetResourceVersion())
	return err != nil || order >= 0
}

// informer returns the informer of a source, and starts it if need be.
func (s *Set) informer(ctx context.Context, src source, prototype client.Object) (inf *informer, err error) {
	if inf = s.informers[src]; inf == nil {
		if inf, err = s.start(ctx, src, prototype); err != nil {
			return nil, err
		}
		s.informers[src] = inf
	}
	return inf, nil
}

func (s *Set) cached(ctx context.Context, prototype client.Object, q read.Query) ([]read.Object, error) {
	src, err := s.source(prototype, q)
	if err != nil {
		return nil, err
	}
	inf, err := s.informer(ctx, src, prototype)
	if err != nil {
		return nil, err
	}
	inf.used = true
	if err := inf.awaitSync(ctx); err != nil {
		return nil, fmt.Errorf("watching %s objects: %w", src.kind.Kind, err)
	}
	var objects []read.Object
	for _, item := range inf.GetStore().List() {
		if object, ok := item.(client.Object); ok {
			objects = append(objects, object)
		}
	}
	return objects, nil
}

func (s *Set) filtered(ctx context.Context, prototype client.Object, q read.Query) ([]read.Object, error) {
	objects, err := s.cached(ctx, prototype, read.Query{})
	return slices.DeleteFunc(objects, func(object read.Object) bool { return !matches(q, object) }), err
}

func (s *Set) start(ctx context.Context, src source, prototype client.Object) (*informer, error) {
	inf := &informer{SharedIndexInformer: cache.NewSharedIndexInformer(src.listWatch(s.client), prototype, 0, cache.Indexers{})}
	if err := inf.SetTransform(func(item any) (any, error) {
		if object, ok := item.(client.Object); ok {
			s.prepare(src, object)
		}
		return item, nil
	}); err != nil {
		return nil, err
	}
	if err := inf.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *cache.Reflector, err error) {
		inf.failure.Store(&err)
		cache.DefaultWatchErrorHandler(ctx, r, err)
	}); err != nil {
		return nil, err
	}
	if _, err := inf.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { s.noteChange() },
		UpdateFunc: func(before, after any) {
			if object, ok := after.(interface{ Unchanged(before any) bool }); !ok || !object.Unchanged(before) {
				s.noteChange()
			}
		},
		DeleteFunc: func(any) { s.noteChange() },
	}); err != nil {
		return nil, err
	}
	// The informer outlives the pass that starts it.
	ctx, inf.stop = context.WithCancel(context.WithoutCancel(ctx))
	go inf.RunWithContext(ctx)
	return inf, nil
}

// prepare trims a freshly read object. A metadata-only object also gets its kind, which a write needs.
func (s *Set) prepare(src source, object client.Object) {
	if partial, ok := object.(*metav1.PartialObjectMetadata); ok {
		partial.SetGroupVersionKind(src.kind)
	}
	s.trim(object)
}

// awaitSync waits for the informer's first list, and returns at the first error. The informer keeps trying, so a later
// pass may succeed.
func (inf *informer) awaitSync(ctx context.Context) error {
	if inf.HasSynced() {
		return nil
	}
	return wait.PollUntilContextTimeout(ctx, pollInterval, syncTimeout, true, func(context.Context) (bool, error) {
		if failure := inf.failure.Load(); failure != nil {
			return false, *failure
		}
		return inf.HasSynced(), nil
	})
}

func (s *Set) fetch(ctx context.Context, prototype client.Object, q read.Query) ([]read.Object, error) {
	src, err := s.source(prototype, q)
	if err != nil {
		return nil, err
	}
	list, err := src.listWatch(s.client).ListWithContext(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing %s objects: %w", src.kind.Kind, err)
	}
	var objects []read.Object
	err = meta.EachListItem(list, func(item runtime.Object) error {
		if object, ok := item.(client.Object); ok {
			s.prepare(src, object)
			objects = append(objects, object)
		}
		return nil
	})
	return objects, err
}
