package store

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

func TestAnUndecodableStatusStopsNoInformer(t *testing.T) {
	kinds := map[string]string{"manifestworks": "ManifestWork", "managedclusteraddons": "ManagedClusterAddOn", "managedclusters": "ManagedCluster"}
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := strings.Split(r.URL.Path, "/") // /apis/GROUP/VERSION/RESOURCE
		header := fmt.Sprintf(`"apiVersion": "%s/%s", "kind": "%s`, path[2], path[3], kinds[path[4]])
		object := func(name string) string {
			return fmt.Sprintf(`{%s", "metadata": {"name": %q, "resourceVersion": "1"}, "status": {"conditions": [{"lastTransitionTime": "2026-01-01t00:00:00z"}]}}`, header, name)
		}
		w.Header().Set("Content-Type", "application/json")
		switch query := r.URL.Query(); {
		case query.Has("sendInitialEvents"):
			w.WriteHeader(http.StatusBadRequest) // The informer then lists.
		case query.Has("watch"):
			_, _ = fmt.Fprintf(w, `{"type": "ADDED", "object": %s}`, object("watched"))
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			_, _ = fmt.Fprintf(w, `{%sList", "metadata": {"resourceVersion": "1"}, "items": [%s]}`, header, object("listed"))
		}
	}))
	t.Cleanup(hub.Close)
	s, err := New(&rest.Config{Host: hub.URL}, runtime.NewScheme())
	require.NoError(t, err)

	for _, informer := range []cache.SharedIndexInformer{s.AgentWorks, s.AddOns, s.Clusters} {
		go informer.RunWithContext(t.Context())
		require.Eventually(t, func() bool { return len(informer.GetStore().ListKeys()) == 2 }, time.Minute, 10*time.Millisecond)
	}
}
