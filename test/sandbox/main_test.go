package sandbox_test

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

const timeout = 90 * time.Second

var (
	pods          = schema.FromAPIVersionAndKind("v1", "Pod")
	namespaces    = schema.FromAPIVersionAndKind("v1", "Namespace")
	deployments   = schema.FromAPIVersionAndKind("apps/v1", "Deployment")
	statefulSets  = schema.FromAPIVersionAndKind("apps/v1", "StatefulSet")
	subscriptions = schema.FromAPIVersionAndKind("operators.coreos.com/v1alpha1", "Subscription")
	plans         = schema.FromAPIVersionAndKind("operators.coreos.com/v1alpha1", "InstallPlan")
	csvs          = schema.FromAPIVersionAndKind("operators.coreos.com/v1alpha1", "ClusterServiceVersion")
	argoCDs       = schema.FromAPIVersionAndKind("argoproj.io/v1beta1", "ArgoCD")
)

// TestMain doubles as the program that testPrograms has the kubelet run.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "agent" {
		os.Exit(m.Run())
	}
	flags := flag.NewFlagSet("agent", flag.ExitOnError)
	address := flags.String("health-probe-bind-address", "", "")
	flags.String("kubeconfig", "", "")
	flags.String("namespace", "", "")
	if err := flags.Parse(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
	log.Print(os.Args)
	log.Fatal(http.ListenAndServe(*address, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
}

// cluster adds assertions to a sandbox cluster.
type cluster struct{ *sandbox.Cluster }

func startCluster(t *testing.T, opts sandbox.ClusterOptions) cluster {
	t.Helper()
	box, err := sandbox.New(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(box.Stop)
	c, err := box.StartCluster(t.Context(), opts)
	require.NoError(t, err)
	return cluster{c}
}

// run runs a subtest, and resets the cluster after it.
func (c cluster) run(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Cleanup(func() {
			if t.Failed() {
				t.Log(c.Dump(t.Context()))
			}
			start := time.Now()
			require.NoError(t, c.Reset(context.WithoutCancel(t.Context())))
			t.Logf("reset in %s", time.Since(start))
		})
		test(t)
	})
}

func (c cluster) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := c.Kubectl(t.Context(), args...)
	require.NoError(t, err)
	return out
}

// expect waits until a JSONPath of a kind's objects in a namespace has a value.
func (c cluster) expect(t *testing.T, kind schema.GroupVersionKind, namespace, path, want string) {
	t.Helper()
	template := jsonpath.New(path).AllowMissingKeys(true)
	require.NoError(t, template.Parse(path))
	await(t, kind.Kind+" "+path, func(ctx context.Context) error {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		if err := c.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return err
		}
		var got strings.Builder
		if err := template.Execute(&got, list.UnstructuredContent()); err != nil {
			return err
		}
		if got.String() != want {
			return fmt.Errorf("got %q, want %q", got.String(), want)
		}
		return nil
	})
}

func await(t *testing.T, what string, check func(context.Context) error) {
	t.Helper()
	require.NoError(t, kube.Await(t.Context(), timeout, what, check))
}
