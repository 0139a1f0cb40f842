package store

import (
	"crypto/sha256"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
)

// trim shrinks an object on its way into a cache.
func trim(obj any) (any, error) {
	if object, ok := obj.(metav1.Object); ok && object.GetManagedFields() != nil {
		object.SetManagedFields(nil)
	}
	switch object := obj.(type) {
	case *clusterv1.ManagedCluster:
		for i := range object.Spec.ManagedClusterClientConfigs {
			object.Spec.ManagedClusterClientConfigs[i].CABundle = nil
		}
	case *workv1.ManifestWork:
		object.Status = feedback.Trim(&object.Status)
	}
	return obj, nil
}

// sharedManifests is how many distinct manifests a manifestSharer remembers. Those that every work
// repeats are always among the most recently seen.
const sharedManifests = 256

// manifestSharer lets the agents' works hold one copy of the CRD and of the roles between them.
type manifestSharer struct{ seen *lru.Cache }

func newManifestSharer() manifestSharer { return manifestSharer{lru.New(sharedManifests)} }

func (s manifestSharer) trim(obj any) (any, error) {
	if work, ok := obj.(*workv1.ManifestWork); ok {
		for i := range work.Spec.Workload.Manifests {
			manifest := &work.Spec.Workload.Manifests[i]
			manifest.Raw = s.share(manifest.Raw)
		}
	}
	return trim(obj)
}

// share returns an earlier copy of the same bytes if there is one.
func (s manifestSharer) share(raw []byte) []byte {
	key := sha256.Sum256(raw)
	cached, _ := s.seen.Get(key)
	if earlier, ok := cached.([]byte); ok {
		return earlier
	}
	s.seen.Add(key, raw)
	return raw
}
