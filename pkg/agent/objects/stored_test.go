package objects

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// TestStoredAnnotations pins the annotations that are stored on clusters.
func TestStoredAnnotations(t *testing.T) {
	annotations := map[string]string{
		"gitops.open-cluster-management.io/prune-permission": `{"policy":"fleet/prod","prune":true,"cascade":true}`,
		"gitops.open-cluster-management.io/empty-values":     `{"restored":["spec.a"],"dropped":["spec.b"],"at":"2026-01-02T03:04:05Z"}`,
	}
	stored, written := &metav1.ObjectMeta{Annotations: annotations}, &unstructured.Unstructured{}
	granted, found := permissionKey.Lookup(stored)
	require.True(t, found)
	assert.Equal(t, permission{Policy: "fleet/prod", Prune: true, Cascade: true}, granted)
	permissionKey.Write(written, granted)
	emptyValuesOf(stored).writeTo(written)
	assert.Equal(t, annotations, written.GetAnnotations())
	assert.Empty(t, written.GetLabels())

	annotations[PermissionAnnotation] = `{"prune":true,"policy":1}`
	granted, found = permissionKey.Lookup(stored)
	assert.False(t, found)
	assert.Zero(t, granted, "a damaged permission allows nothing")
}
