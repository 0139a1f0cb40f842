package env

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestOneClustersStatusFailsNoRead(t *testing.T) {
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if path.Base(r.URL.Path) == "bad" {
			_, _ = io.WriteString(w, `{"apiVersion": "cluster.open-cluster-management.io/v1", "kind": "ManagedCluster",
				"metadata": {"name": "bad"}, "spec": {"hubAcceptsClient": true}, "status": {"conditions": [{"lastTransitionTime": "2026-01-01t00:00:00z"}]}}`)
			return
		}
		_, _ = io.WriteString(w, `{"apiVersion": "cluster.open-cluster-management.io/v1", "kind": "ManagedClusterList", "items": [
			{"metadata": {"name": "bad"}, "status": {"conditions": [{"lastTransitionTime": "2026-01-01t00:00:00z"}]}},
			{"metadata": {"name": "good"}, "status": {"conditions": [{"lastTransitionTime": "2026-01-01T00:00:00Z"}]}}]}`)
	}))
	defer hub.Close()
	scheme, mapper := runtime.NewScheme(), meta.NewDefaultRESTMapper(nil)
	require.NoError(t, clusterv1.Install(scheme))
	mapper.Add(schema.GroupVersion(clusterv1.GroupVersion).WithKind("ManagedCluster"), meta.RESTScopeRoot)
	c, err := client.NewWithWatch(&rest.Config{Host: hub.URL}, client.Options{Scheme: scheme, Mapper: mapper})
	require.NoError(t, err)

	var clusters clusterv1.ManagedClusterList
	require.Error(t, c.List(t.Context(), &clusters))
	require.NoError(t, tolerantClient{c}.List(t.Context(), &clusters))
	require.Len(t, clusters.Items, 2)
	assert.Empty(t, clusters.Items[0].Status.Conditions)
	assert.Len(t, clusters.Items[1].Status.Conditions, 1)

	var bad clusterv1.ManagedCluster
	require.Error(t, c.Get(t.Context(), client.ObjectKey{Name: "bad"}, &bad))
	require.NoError(t, tolerantClient{c}.Get(t.Context(), client.ObjectKey{Name: "bad"}, &bad))
	assert.True(t, bad.Spec.HubAcceptsClient)
	assert.Empty(t, bad.Status.Conditions)
}
