package controller

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// replacedVersions has, for one kind of object in the clusters' namespaces, the resourceVersion that the last write
// replaced. While the cache still shows that version, another write could only conflict. The event of the last
// write brings another pass. It is safe for concurrent use.
type replacedVersions struct{ byCluster sync.Map }

// note records a write. One that changed nothing has no event, and is left out.
func (v *replacedVersions) note(before, after metav1.Object) {
	if before.GetResourceVersion() != after.GetResourceVersion() {
		v.byCluster.Store(before.GetNamespace(), before.GetResourceVersion())
	}
}

// behind reports whether the cached version of a cluster's object has been replaced.
func (v *replacedVersions) behind(cluster, cached string) bool {
	if replaced, found := v.byCluster.Load(cluster); found && replaced == cached {
		return true
	}
	v.byCluster.Delete(cluster)
	return false
}

// versionOf returns an object's resourceVersion, or "" for nil.
func versionOf[T any, P interface {
	*T
	metav1.Object
}](object P) string {
	if object == nil {
		return ""
	}
	return object.GetResourceVersion()
}

// clearManagedFields makes an update remove an object's managedFields, which the API server then stops keeping.
// They serve server-side apply, which nobody uses on the objects that the manager owns, and they make each write dearer.
func clearManagedFields(object *metav1.ObjectMeta) {
	object.ManagedFields = []metav1.ManagedFieldsEntry{{}}
}
