package controller

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

// configMapView is one policy's view of the ConfigMaps of its namespace. It knows which clusters have read
// each, so that a change reaches only those.
//
// A ConfigMap keeps the value with which it was first read until it is invalidated. Otherwise a cluster could
// be resolved with a new value while the canaries still counted as having passed with the old one.
type configMapView struct {
	watched templates.ConfigMaps
	started time.Time
	synced  bool

	byName map[string]*configMapRead[*corev1.ConfigMap]
	// list is nil until a template lists them.
	list *configMapRead[[]*corev1.ConfigMap]
}

// configMapRead is a value, and the clusters that have read it.
type configMapRead[T any] struct {
	value   T
	readers sets.Set[string]
}

func newConfigMapView(watched templates.ConfigMaps) *configMapView {
	v := &configMapView{watched: watched, started: time.Now()}
	v.reset()
	return v
}

func (v *configMapView) reset() {
	v.byName, v.list = map[string]*configMapRead[*corev1.ConfigMap]{}, nil
}

// noteSynced reports whether the first list has arrived since the last call.
func (v *configMapView) noteSynced() bool {
	if v.synced {
		return false
	}
	v.synced = v.watched.Synced()
	return v.synced
}

// invalidate forgets a ConfigMap that has changed, and returns the clusters that had read it.
func (v *configMapView) invalidate(name string) sets.Set[string] {
	var readers sets.Set[string]
	if read := v.byName[name]; read != nil {
		readers = read.readers
	}
	if v.list != nil {
		readers = readers.Union(v.list.readers)
	}
	delete(v.byName, name)
	v.list = nil
	return readers
}

func (v *configMapView) readBy(cluster string) templates.ConfigMaps {
	return configMapReader{view: v, cluster: cluster}
}

// configMapReader reads a view for one cluster.
type configMapReader struct {
	view    *configMapView
	cluster string
}

func (r configMapReader) Synced() bool { return r.view.synced }

func (r configMapReader) Get(name string) *corev1.ConfigMap {
	read := r.view.byName[name]
	if read == nil {
		read = &configMapRead[*corev1.ConfigMap]{value: r.view.watched.Get(name), readers: sets.New[string]()}
		r.view.byName[name] = read
	}
	read.readers.Insert(r.cluster)
	return read.value
}

func (r configMapReader) List() []*corev1.ConfigMap {
	if r.view.list == nil {
		r.view.list = &configMapRead[[]*corev1.ConfigMap]{value: r.view.watched.List(), readers: sets.New[string]()}
	}
	r.view.list.readers.Insert(r.cluster)
	return r.view.list.value
}
