package agent

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/knownkinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
)

func TestADeletionThatAFinalizerDelaysHasSucceeded(t *testing.T) {
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		requests = append(requests, request.Method+" "+request.URL.Path)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject"}`)
	}))
	defer server.Close()
	r := newTestReconciler(t, interceptor.Funcs{})
	var err error
	r.client, err = client.New(&rest.Config{Host: server.URL}, client.Options{Scheme: r.client.Scheme(), Mapper: knownkinds.Mapper{}})
	require.NoError(t, err)

	project := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "shop"}}
	project.SetGroupVersionKind(olm.Operands["appprojects.argoproj.io"])
	require.False(t, r.client.Scheme().Recognizes(project.GroupVersionKind()), "the test needs a kind that the scheme lacks")
	require.NoError(t, r.write(t.Context(), action.Delete(project, "delete it")))
	assert.Equal(t, []string{"DELETE /apis/argoproj.io/v1alpha1/namespaces/team/appprojects/shop"}, requests)
}

func TestAPatchOfAWorkloadKeepsWhatTheCacheDrops(t *testing.T) {
	stored := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "a"}}
	stored.Spec.Template.Spec.Containers = []corev1.Container{{
		Name: "main", WorkingDir: "/app", Env: []corev1.EnvVar{{Name: "THEIRS", Value: "1"}, {Name: argocd.PolicyEnv, Value: "sync"}},
	}}
	r := newTestReconciler(t, interceptor.Funcs{}, stored)
	want := stored.Spec.Template.Spec.DeepCopy().Containers
	want[0].Env[1].Value = "create-only"

	require.NoError(t, r.client.Get(t.Context(), client.ObjectKeyFromObject(stored), stored))
	trim(stored)
	after := stored.DeepCopy()
	after.Spec.Template.Spec.Containers[0].Env[1].Value = "create-only"
	require.NoError(t, r.write(t.Context(), action.Patch(stored, after, "change it")))
	require.NoError(t, r.client.Get(t.Context(), client.ObjectKeyFromObject(stored), stored))
	assert.Equal(t, want, stored.Spec.Template.Spec.Containers)
}
