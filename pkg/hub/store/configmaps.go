package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

// ConfigMapWatches has one informer for each namespace in which a policy's templates read the hub.
type ConfigMapWatches struct {
	client kubernetes.Interface

	mu         sync.Mutex
	ctx        context.Context
	changed    func(policy v1alpha1.PolicyReference, configMap string)
	namespaces map[string]*ConfigMaps
}

// ConfigMaps is the ConfigMaps of one namespace.
type ConfigMaps struct {
	namespace string
	informer  cache.SharedIndexInformer
	stop      context.CancelFunc
	// readers has the names of policies, and is guarded by the lock of the ConfigMapWatches.
	readers sets.Set[string]
}

func newConfigMapWatches(client kubernetes.Interface) *ConfigMapWatches {
	return &ConfigMapWatches{client: client, namespaces: map[string]*ConfigMaps{}}
}

// Start must be called before Acquire. Until the context ends, a change to a ConfigMap calls changed
// for each policy that has acquired its namespace.
func (w *ConfigMapWatches) Start(ctx context.Context, changed func(policy v1alpha1.PolicyReference, configMap string)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ctx, w.changed = ctx, changed
}

// Acquire returns the ConfigMaps of a policy's namespace, without waiting for them to be listed.
func (w *ConfigMapWatches) Acquire(policy v1alpha1.PolicyReference) (templates.ConfigMaps, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.namespaces[policy.Namespace]
	if c == nil {
		var err error
		if c, err = w.watch(policy.Namespace); err != nil {
			return nil, fmt.Errorf("watching the ConfigMaps of namespace %s: %w", policy.Namespace, err)
		}
		w.namespaces[policy.Namespace] = c
	}
	c.readers.Insert(policy.Name)
	return c, nil
}

// Release undoes Acquire, if it was called. A namespace's watch ends with its last reader.
func (w *ConfigMapWatches) Release(policy v1alpha1.PolicyReference) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if c := w.namespaces[policy.Namespace]; c != nil && c.readers.Delete(policy.Name).Len() == 0 {
		c.stop()
		delete(w.namespaces, policy.Namespace)
	}
}

// Acquired reports whether a policy is a reader.
func (w *ConfigMapWatches) Acquired(policy v1alpha1.PolicyReference) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.namespaces[policy.Namespace]
	return c != nil && c.readers.Has(policy.Name)
}

func (w *ConfigMapWatches) watch(namespace string) (*ConfigMaps, error) {
	c := &ConfigMaps{
		namespace: namespace,
		informer:  coreinformers.NewConfigMapInformer(w.client, namespace, noResync, cache.Indexers{}),
		readers:   sets.New[string](),
	}
	notify := func(obj any) {
		// The only error is for a value that is no object.
		configMap, _ := cache.DeletionHandlingObjectToName(obj)
		w.mu.Lock()
		defer w.mu.Unlock()
		for name := range c.readers {
			w.changed(v1alpha1.PolicyReference{Namespace: namespace, Name: name}, configMap.Name)
		}
	}
	if err := c.informer.SetTransform(trim); err != nil {
		return nil, err
	}
	handler := cache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, after any) { notify(after) }}
	if _, err := c.informer.AddEventHandler(handler); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(w.ctx)
	c.stop = stop
	go c.informer.RunWithContext(ctx)
	return c, nil
}

// Synced reports whether the ConfigMaps have been listed.
func (c *ConfigMaps) Synced() bool { return c.informer.HasSynced() }

// Get returns a ConfigMap, or nil.
func (c *ConfigMaps) Get(name string) *corev1.ConfigMap {
	return get[corev1.ConfigMap](c.informer, c.namespace, name)
}

// List returns the ConfigMaps by name.
func (c *ConfigMaps) List() []*corev1.ConfigMap {
	var all []*corev1.ConfigMap
	for _, item := range c.informer.GetStore().List() {
		if configMap, ok := item.(*corev1.ConfigMap); ok {
			all = append(all, configMap)
		}
	}
	slices.SortFunc(all, func(a, b *corev1.ConfigMap) int { return cmp.Compare(a.Name, b.Name) })
	return all
}
