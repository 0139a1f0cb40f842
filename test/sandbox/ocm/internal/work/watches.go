package work

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	workv1 "open-cluster-management.io/api/work/v1"
	ctrl "sigs.k8s.io/controller-runtime"
)

type watchedObject struct {
	workv1.ResourceIdentifier
	version string
}

// watches is a source of events for the status loop: it wakes a work when one of its watched objects changes.
// Only that loop's one worker may call add and stop.
type watches struct {
	objects dynamic.Interface
	running map[ctrl.Request]map[watchedObject]context.CancelFunc
	start   func(ctrl.Request, watchedObject) context.CancelFunc
}

func newWatches(objects dynamic.Interface) *watches {
	return &watches{objects: objects, running: map[ctrl.Request]map[watchedObject]context.CancelFunc{}}
}

// Start implements source.Source.
func (w *watches) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	w.start = func(work ctrl.Request, obj watchedObject) context.CancelFunc {
		resource := schema.GroupVersionResource{Group: obj.Group, Version: obj.version, Resource: obj.Resource}
		informer := dynamicinformer.NewFilteredDynamicInformer(w.objects, resource, obj.Namespace, 0, nil, func(o *metav1.ListOptions) {
			o.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, obj.Name).String()
		}).Informer()
		// Only an informer that has been stopped refuses a handler.
		_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { queue.Add(work) },
			UpdateFunc: func(_, _ any) { queue.Add(work) },
			DeleteFunc: func(any) { queue.Add(work) },
		})
		ctx, cancel := context.WithCancel(ctx)
		go informer.RunWithContext(ctx)
		return cancel
	}
	return nil
}

// add watches the objects for as long as the work exists.
func (w *watches) add(work ctrl.Request, objects sets.Set[watchedObject]) {
	if w.running[work] == nil {
		w.running[work] = map[watchedObject]context.CancelFunc{}
	}
	for obj := range objects {
		if w.running[work][obj] == nil {
			w.running[work][obj] = w.start(work, obj)
		}
	}
}

func (w *watches) stop(work ctrl.Request) {
	for _, cancel := range w.running[work] {
		cancel()
	}
	delete(w.running, work)
}
