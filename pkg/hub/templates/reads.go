package templates

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
)

// ErrNotSynced is the cause of an error if a template needs ConfigMaps that have not been listed.
var ErrNotSynced = errors.New("the ConfigMaps of the policy's namespace have not been listed yet")

// ConfigMaps is the ConfigMaps of one namespace. One that changes must be replaced, as an informer
// does, and never changed in place.
type ConfigMaps interface {
	// Synced is false until they have been listed.
	Synced() bool
	// Get returns one, or nil.
	Get(name string) *corev1.ConfigMap
	// List returns all, by name. It is called for each cluster, so it should return the same slice
	// until one changes. Callers do not change the slice.
	List() []*corev1.ConfigMap
}

// Listed returns the [ConfigMaps] of a caller that has listed them itself.
func Listed(configMaps []corev1.ConfigMap) ConfigMaps {
	all := make(listed, len(configMaps))
	for i := range configMaps {
		all[i] = &configMaps[i]
	}
	slices.SortFunc(all, func(a, b *corev1.ConfigMap) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// listed is sorted by name.
type listed []*corev1.ConfigMap

func (l listed) Synced() bool { return true }

func (l listed) List() []*corev1.ConfigMap { return l }

func (l listed) Get(name string) *corev1.ConfigMap {
	if i, found := slices.BinarySearchFunc(l, name, func(c *corev1.ConfigMap, name string) int { return cmp.Compare(c.Name, name) }); found {
		return l[i]
	}
	return nil
}

// Reads is what one resolution read from the hub. The zero value has read nothing.
type Reads struct {
	// unchanged has a test for each thing that was read.
	unchanged map[subject]func(Inputs) bool
}

// subject identifies something that can be read.
type subject struct {
	name, key                         string
	keyed, list, sync, cluster, claim bool
}

// add keeps the first read of a subject, so that a change in the middle of a run is noticed later.
func (r *Reads) add(s subject, unchanged func(Inputs) bool) {
	if r.unchanged == nil {
		r.unchanged = map[subject]func(Inputs) bool{}
	}
	if r.unchanged[s] == nil {
		r.unchanged[s] = unchanged
	}
}

// Unchanged reports whether the same reads would give the same answers now.
func (r Reads) Unchanged(in Inputs) bool {
	for _, unchanged := range r.unchanged {
		if !unchanged(in) {
			return false
		}
	}
	return true
}

func sameCluster(visible, cluster *clusterv1.ManagedCluster) bool {
	return reflect.DeepEqual(visible, visibleCluster(cluster))
}
