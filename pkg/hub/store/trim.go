package store

import (
	"crypto/sha256"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
)

// sharedManifests is how many distinct manifests a trimmer remembers. Those that every work
// repeats are always among the most recently seen.
const sharedManifests = 256

// trimmer shrinks objects on their way into a cache.
type trimmer struct {
	manifests *lru.Cache
	// rules is the one copy of the feedback rules, which every work repeats too.
	rules []workv1.ManifestConfigOption
}

func newTrimmer() trimmer {
	return trimmer{manifests: lru.New(sharedManifests), rules: feedback.Rules(v1alpha1.InstallConditions)}
}

func (t trimmer) trim(obj any) (any, error) {
	if object, ok := obj.(metav1.Object); ok && object.GetManagedFields() != nil {
		object.SetManagedFields(nil)
	}
	switch object := obj.(type) {
	case *clusterv1.ManagedCluster:
		for i := range object.Spec.ManagedClusterClientConfigs {
			object.Spec.ManagedClusterClientConfigs[i].CABundle = nil
		}
	case *workv1.ManifestWork:
		if reflect.DeepEqual(object.Spec.ManifestConfigs, t.rules) {
			object.Spec.ManifestConfigs = t.rules
		}
		object.Status = feedback.Trim(&object.Status)
		for i := range object.Spec.Workload.Manifests {
			manifest := &object.Spec.Workload.Manifests[i]
			manifest.Raw = t.share(manifest.Raw)
		}
	}
	return obj, nil
}

// share returns an earlier copy of the same bytes if there is one, so that the fleet's works hold
// one CRD and one set of roles between them.
func (t trimmer) share(raw []byte) []byte {
	key := sha256.Sum256(raw)
	cached, _ := t.manifests.Get(key)
	if earlier, ok := cached.([]byte); ok {
		return earlier
	}
	t.manifests.Add(key, raw)
	return raw
}
