package addon

import "k8s.io/client-go/tools/cache"

// typedInformer is what a generated informer factory hands out, with its kind of lister.
type typedInformer[L any] interface {
	Informer() cache.SharedIndexInformer
	Lister() L
}

// filterEvents returns an informer with the same cache, whose handlers hear of deletions and of the other
// events that matter. For a creation, before is nil.
func filterEvents[T, L any](source typedInformer[L], matters func(before, after *T) bool) typedInformer[L] {
	return filtered[T, L]{source, filteredEvents[T]{source.Informer(), matters}}
}

type filtered[T, L any] struct {
	typedInformer[L]

	events filteredEvents[T]
}

func (s filtered[T, L]) Informer() cache.SharedIndexInformer { return s.events }

type filteredEvents[T any] struct {
	cache.SharedIndexInformer

	matters func(before, after *T) bool
}

func (s filteredEvents[T]) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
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
