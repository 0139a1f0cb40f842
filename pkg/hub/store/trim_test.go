package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"
)

func TestWorksShareEqualManifests(t *testing.T) {
	trimmer := newManifestSharer()
	cached := func(content string) []byte {
		work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "any"}}}}
		work.Spec.Workload.Manifests = []workv1.Manifest{{RawExtension: runtime.RawExtension{Raw: []byte(content)}}}
		_, err := trimmer.trim(work)
		require.NoError(t, err)
		assert.Empty(t, work.ManagedFields)
		raw := work.Spec.Workload.Manifests[0].Raw
		assert.Equal(t, content, string(raw))
		return raw
	}
	first := cached("role")
	cached("install")
	assert.Same(t, &first[0], &cached("role")[0])
}

func TestAWorksOversizedStatusIsNotCached(t *testing.T) {
	work := &workv1.ManifestWork{}
	work.Status.ResourceStatus.Manifests = make([]workv1.ManifestCondition, 1000)
	_, err := trim(work)
	require.NoError(t, err)
	assert.Empty(t, work.Status.ResourceStatus.Manifests)
}
