package ocmapi

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	addonclient "open-cluster-management.io/api/client/addon/clientset/versioned"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The strings of these tests write ALPHA and BETA for the two values of apiVersion.
var versions = strings.NewReplacer("ALPHA", string(V1alpha1), "BETA", string(V1beta1))

func serve(t *testing.T, handler http.HandlerFunc) *rest.Config {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL, Timeout: time.Minute, QPS: -1}
}

func reply(w http.ResponseWriter, body string) {
	_, _ = io.WriteString(w, versions.Replace(body))
	w.(http.Flusher).Flush()
}

func TestAdaptConvertsBothWays(t *testing.T) {
	const (
		management = "/apis/BETA/clustermanagementaddons/a"
		addOn      = "/apis/BETA/namespaces/clustermanagementaddons/managedclusteraddons/a/status"
		owner      = `{"apiVersion":"%s","kind":"ManagedClusterAddOn","name":"a","uid":"1","controller":true}`
	)
	work := func(version string) string {
		return `{"metadata":{"ownerReferences":[` + fmt.Sprintf(owner, version) + `]},"spec":{"workload":{"manifests":[` +
			`{"apiVersion":"BETA","metadata":{"ownerReferences":[` + fmt.Sprintf(owner, "ALPHA") + `]}}]}}}`
	}
	// The server must get what is stored. It sends that back, and the client must get what it sent, unless back is set.
	for name, tt := range map[string]struct{ path, sent, stored, back string }{
		"default configs": {
			path:   management,
			sent:   `{"apiVersion":"BETA","spec":{"addOnMeta":{},"defaultConfigs":[{"group":"g","resource":"r","namespace":"n","name":"c"}]}}`,
			stored: `{"apiVersion":"ALPHA","spec":{"addOnMeta":{},"supportedConfigs":[{"group":"g","resource":"r","defaultConfig":{"namespace":"n","name":"c"}}]}}`,
		},
		"a patch of their hashes": {
			path:   management + "/status",
			sent:   `{"metadata":{"resourceVersion":"7"},"status":{"defaultConfigReferences":[{"resource":"r"}]}}`,
			stored: `{"metadata":{"resourceVersion":"7"},"status":{"defaultconfigReferences":[{"resource":"r"}]}}`,
		},
		"a patch that removes": {
			path: management, sent: `{"spec":{"defaultConfigs":null},"status":null}`, stored: `{"spec":{"supportedConfigs":null},"status":null}`,
		},
		"config references get their names": {
			path: addOn,
			sent: `{"status":{"configReferences":[{"group":"g","resource":"r","desiredConfig":{"name":"c","specHash":"h"}}]}}`,
			stored: `{"status":{"configReferences":[{"group":"g","resource":"r","name":"c","desiredConfig":{"name":"c","specHash":"h"},
				"lastObservedGeneration":0,"lastAppliedConfig":null}]}}`,
			back: `{"status":{"configReferences":[{"group":"g","resource":"r","name":"c","desiredConfig":{"name":"c","specHash":"h"},
				"lastObservedGeneration":0,"lastAppliedConfig":null}]}}`,
		},
		"registrations": {
			path:   addOn,
			sent:   `{"status":{"registrations":[{"type":"customSigner","customSigner":{"signerName":"s","subject":{"user":"u"}}}]}}`,
			stored: `{"status":{"registrations":[{"signerName":"s","subject":{"user":"u"}}]}}`,
		},
		"a status that Go's types cannot hold": {
			path:   addOn,
			sent:   `{"status":{"conditions":[{"lastTransitionTime":"2026-01-01t00:00:00z","observedGeneration":1e30}]}}`,
			stored: `{"status":{"conditions":[{"lastTransitionTime":"2026-01-01t00:00:00z","observedGeneration":1e30}]}}`,
		},
		"a deployment config keeps its spec, and so its hash": {
			path:   "/apis/BETA/namespaces/n/addondeploymentconfigs/a",
			sent:   `{"apiVersion":"BETA","spec":{"agentInstallNamespace":""}}`,
			stored: `{"apiVersion":"ALPHA","spec":{"agentInstallNamespace":""}}`,
		},
		"a work's owner, but not its manifests": {
			path: "/apis/work.open-cluster-management.io/v1/namespaces/n/manifestworks/w", sent: work("BETA"), stored: work("ALPHA"),
		},
		"another API":              {path: "/api/v1/namespaces/n/configmaps/c", sent: work("BETA"), stored: work("BETA")},
		"a hub behind a base path": {path: "/proxy" + addOn, sent: `{"apiVersion":"BETA"}`, stored: `{"apiVersion":"ALPHA"}`},
	} {
		t.Run(name, func(t *testing.T) {
			config := serve(t, func(w http.ResponseWriter, r *http.Request) {
				body, err := io.ReadAll(r.Body)
				assert.NoError(t, err)
				assert.Equal(t, strings.ReplaceAll(tt.path, "BETA", string(V1alpha1)), r.URL.Path)
				assert.JSONEq(t, versions.Replace(tt.stored), string(body))
				reply(w, tt.stored)
			})
			c, err := rest.HTTPClientFor(Adapt(config, V1alpha1))
			require.NoError(t, err)
			req, err := http.NewRequestWithContext(t.Context(), http.MethodPatch, config.Host+versions.Replace(tt.path), strings.NewReader(versions.Replace(tt.sent)))
			require.NoError(t, err)
			resp, err := c.Do(req)
			require.NoError(t, err)
			body, err := io.ReadAll(resp.Body)
			require.NoError(t, err)
			require.NoError(t, resp.Body.Close())
			if tt.back == "" {
				tt.back = tt.sent
			}
			assert.JSONEq(t, versions.Replace(tt.back), string(body))
		})
	}
}

const storedManagement = `{"apiVersion":"ALPHA","kind":"ClusterManagementAddOn","metadata":{"name":"a"},
	"spec":{"supportedConfigs":[{"resource":"r","defaultConfig":{"name":"c"}}]}}`

func requireConverted(t *testing.T, object runtime.Object) {
	t.Helper()
	require.IsType(t, &addonv1beta1.ClusterManagementAddOn{}, object)
	configs := object.(*addonv1beta1.ClusterManagementAddOn).Spec.DefaultConfigs
	require.Len(t, configs, 1)
	require.Equal(t, "c", configs[0].Name)
}

func TestAWatchGetsEachEventAsItComes(t *testing.T) {
	ended := make(chan struct{})
	config := serve(t, func(w http.ResponseWriter, r *http.Request) {
		reply(w, `{"type":"ADDED","object":`+storedManagement+`}`)
		reply(w, `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}}`)
		<-r.Context().Done()
		close(ended)
	})
	watcher, err := addonclient.NewForConfigOrDie(Adapt(config, V1alpha1)).AddonV1beta1().ClusterManagementAddOns().Watch(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	requireConverted(t, (<-watcher.ResultChan()).Object)
	assert.True(t, apierrors.IsResourceExpired(apierrors.FromObject((<-watcher.ResultChan()).Object)))
	watcher.Stop()
	select {
	case <-ended:
	case <-time.After(config.Timeout / 2):
		t.Fatal("stopping the watch left its request open")
	}
}

func TestControllerRuntimeFindsTheKindsAndLists(t *testing.T) {
	config := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/api", "/apis":
			assert.NotContains(t, r.Header.Get("Accept"), "apidiscovery", "aggregated discovery would say that there is no v1beta1")
			reply(w, `{}`)
		case v1alpha1Path:
			reply(w, `{"groupVersion":"ALPHA","resources":[{"name":"clustermanagementaddons","kind":"ClusterManagementAddOn"}]}`)
		case v1alpha1Path + "/clustermanagementaddons":
			reply(w, `{"apiVersion":"ALPHA","items":[`+storedManagement+","+storedManagement+`],"kind":"ClusterManagementAddOnList","metadata":{"resourceVersion":"7"}}`)
		default:
			http.NotFound(w, r)
		}
	})
	scheme := runtime.NewScheme()
	require.NoError(t, addonv1beta1.Install(scheme))
	c, err := client.New(Adapt(config, V1alpha1), client.Options{Scheme: scheme})
	require.NoError(t, err)
	var list addonv1beta1.ClusterManagementAddOnList
	require.NoError(t, c.List(t.Context(), &list))
	require.Len(t, list.Items, 2)
	requireConverted(t, &list.Items[1])
	assert.Equal(t, "7", list.ResourceVersion)
	assert.True(t, apierrors.IsNotFound(c.Get(t.Context(), client.ObjectKey{Name: "b"}, &list.Items[0])))
}

// A list that passed for complete would make the manager forget the clusters that it lacks.
func TestAResponseThatIsCutShortIsAnError(t *testing.T) {
	whole := versions.Replace(`{"apiVersion":"ALPHA","items":[` + storedManagement + `],"metadata":{}}`)
	require.NoError(t, toV1beta1.stream(clusterManagementAddOns, strings.NewReader(whole), io.Discard))
	for length := 1; length < len(whole); length++ {
		assert.Error(t, toV1beta1.stream(clusterManagementAddOns, strings.NewReader(whole[:length]), io.Discard), whole[:length])
	}
}

func TestAJSONPatchIsRefused(t *testing.T) {
	config := Adapt(serve(t, func(http.ResponseWriter, *http.Request) { assert.Fail(t, "the patch was sent unconverted") }), V1alpha1)
	_, err := workclient.NewForConfigOrDie(config).WorkV1().ManifestWorks("n").
		Patch(t.Context(), "w", types.JSONPatchType, []byte(`[{"op":"remove","path":"/metadata/ownerReferences"}]`), metav1.PatchOptions{})
	assert.ErrorContains(t, err, "converting the request")
}

func TestAHubWithV1beta1IsNotAdapted(t *testing.T) {
	assert.Nil(t, Adapt(&rest.Config{}, V1beta1).WrapTransport)
}
