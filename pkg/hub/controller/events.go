package controller

import (
	"context"
	"time"

	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

func always(_, _ client.Object) bool { return true }

func specChanged(before, after client.Object) bool {
	return before.GetGeneration() != after.GetGeneration() || before.GetUID() != after.GetUID()
}

// watch queues, after a delay, the keys of each object that is created or deleted, and the keys
// from before and after each update that matters.
func watch[T client.Object, K comparable](
	informer cache.SharedIndexInformer, delay time.Duration, matters func(before, after T) bool, keys func(T) []K,
) source.TypedSource[K] {
	type queue = workqueue.TypedRateLimitingInterface[K]
	add := func(q queue, object T) {
		for _, key := range keys(object) {
			q.AddAfter(key, delay)
		}
	}
	return &source.TypedInformer[T, K]{Informer: informer, Handler: handler.TypedFuncs[T, K]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[T], q queue) { add(q, e.Object) },
		DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[T], q queue) { add(q, e.Object) },
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[T], q queue) {
			if matters(e.ObjectOld, e.ObjectNew) {
				add(q, e.ObjectOld)
				add(q, e.ObjectNew)
			}
		},
	}}
}
