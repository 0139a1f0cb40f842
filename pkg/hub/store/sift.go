package store

import "k8s.io/client-go/tools/cache"

// typedInformer is what a generated informer factory hands out, with its kind of lister.
type typedInformer[L any] interface {
	Informer() cache.SharedIndexInformer
	Lister() L
}

// sift returns an informer with the same cache, whose handlers hear of deletions and of the other
// events that matter. For a creation, before is nil.
func sift[T, L any](source typedInformer[L], matters func(before, after *T) bool) typedInformer[L] {
	return sifted[T, L]{source, siftedEvents[T]{source.Informer(), matters}}
}

type sifted[T, L any] struct {
	typedInformer[L]

	events siftedEvents[T]
}

func (s sifted[T, L]) Informer() cache.SharedIndexInformer { return s.events }

type siftedEvents[T any] struct {
	cache.SharedIndexInformer

	matters func(before, after *T) bool
}

func (s siftedEvents[T]) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	matters := func(before, after any) bool {
		old, _ := before.(*T)
		object, ok := after.(*T)
		return !ok || s.matters(old, object)
	}
	return s.SharedIndexInformer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(object any, initial bool) {
			if matters(nil, object) {
				handler.OnAdd(object, initial)
			}
		},
		UpdateFunc: func(before, after any) {
			if matters(before, after) {
				handler.OnUpdate(before, after)
			}
		},
		DeleteFunc: handler.OnDelete,
	})
}
