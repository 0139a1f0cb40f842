package sandbox_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/openshift"
)

const (
	operators = "openshift-operators"
	gitops    = openshift.GitOpsNamespace

	subscription = `
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {namespace: %[3]s, name: %[1]s}
spec: {name: %[1]s, installPlanApproval: %[2]s, source: redhat-operators, sourceNamespace: %[4]s}
`
)

func TestOpenShiftCluster(t *testing.T) {
	c := startCluster(t, sandbox.ClusterOptions{Name: "managed", OLM: true, OpenShift: true})
	c.run(t, "GitOps", c.testGitOps)
	c.run(t, "hollow GitOps", c.testHollowGitOps)
	c.run(t, "catalog", c.testCatalog)
	c.run(t, "admission", c.testAdmission)
	c.run(t, "clean after reset", c.testClean)
}

func (c cluster) subscribe(t *testing.T, pkg, approval string) {
	t.Helper()
	require.NoError(t, c.Apply(t.Context(), fmt.Sprintf(subscription, pkg, approval, c.OLM.OperatorsNamespace, c.OLM.CatalogNamespace)))
}

func (c cluster) testCatalog(t *testing.T) {
	ctx := t.Context()
	app := olm.Neighbour("app", "1.0.0").WithRelease("1.0.0", func(r *olm.Release) {
		r.RequiredPackages = []olm.Requirement{{Package: "library", Range: ">=1.0.0"}}
		r.Manifests, r.Deprecated = olm.InvalidManifest, "too old"
	})
	library := olm.Package{Name: "library", Deprecated: "unloved", Channels: []olm.Channel{olm.Jump("stable", "1.0.0", "1.1.0+0.17.p")}}
	catalog := olm.RedHatCatalog(app, library)
	require.NoError(t, c.OLM.Publish(ctx, catalog))
	require.NoError(t, c.OLM.Disconnect(ctx, catalog))
	require.NoError(t, c.OLM.Publish(ctx, catalog))
	require.Equal(t, "library.v1.1.0-0.17.p", c.kubectl(t, "get", "packagemanifests", "--field-selector=metadata.name=library",
		"--selector=catalog=redhat-operators", "-o", "jsonpath={.items[*].status.channels[*].currentCSV}"))

	c.subscribe(t, "app", "Automatic")
	c.expect(t, plans, operators, `{.items[?(@.spec.generation==1)].status.phase}`, "Failed")
	c.expect(t, subscriptions, operators, `{.items[?(@.spec.name=="app")].status.currentCSV}`, "app.v1.0.0")
	require.Contains(t, c.kubectl(t, "get", "installplans", "-n", operators, "-o", "yaml"), "library.v1.1.0-0.17.p")
	require.NoError(t, c.OLM.SetPackageAPI(ctx, olm.PackageAPIAbsent))
	require.NoError(t, c.OLM.SetPackageAPI(ctx, olm.PackageAPIFailing))
}

func (c cluster) testAdmission(t *testing.T) {
	const own, alpha = openshift.NodeSelectorAnnotation, openshift.AlphaNodeSelectorAnnotation
	type set = map[string]string
	require.NoError(t, c.OpenShift.SetDefaultNodeSelector(t.Context(), "default=yes"))
	for i, test := range []struct {
		annotations, pod, want set
		node, refusal          string
	}{
		{want: set{"default": "yes"}},
		{annotations: set{own: ""}},
		{annotations: set{own: "a=1,b=,a=2"}, pod: set{"c": "3"}, want: set{"a": "2", "b": "", "c": "3"}},
		{annotations: set{own: "a=1", alpha: ""}},
		{annotations: set{own: "a=1", alpha: "b=2"}, want: set{"b": "2"}},
		{annotations: set{own: "a=1"}, pod: set{"a": "2"}, refusal: "conflicts"},
		{annotations: set{own: "a=1"}, node: "worker-1", refusal: "does not match"},
		{annotations: set{own: "a=1,"}, refusal: "unable to parse"},
		{annotations: set{own: "a!=1"}, refusal: "unable to parse"},
	} {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "case-" + strconv.Itoa(i), Annotations: test.annotations}}
		require.NoError(t, c.Client.Create(t.Context(), namespace))
		await(t, "the ServiceAccount", func(ctx context.Context) error {
			return c.Client.Get(ctx, client.ObjectKey{Namespace: namespace.Name, Name: "default"}, &corev1.ServiceAccount{})
		})
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "pod"},
			Spec:       corev1.PodSpec{NodeName: test.node, NodeSelector: test.pod, Containers: []corev1.Container{{Name: "c", Image: "i"}}},
		}
		if err := c.Client.Create(t.Context(), pod); test.refusal != "" {
			require.ErrorContains(t, err, test.refusal, test.annotations)
		} else {
			require.NoError(t, err, test.annotations)
			require.Equal(t, test.want, pod.Spec.NodeSelector, test.annotations)
		}
	}
}

func (c cluster) testClean(t *testing.T) {
	require.Equal(t, "default kube-node-lease kube-public kube-system olm openshift-marketplace openshift-operators worker-1 worker-2 worker-3",
		c.kubectl(t, "get", "namespaces,nodes,csv,subscriptions,installplans,catalogsources,operators,packagemanifests", "-A",
			"-o", "jsonpath={.items[*].metadata.name}"))
	c.expect(t, pods, "", "{.items[*].metadata.name}", "")
	require.NotRegexp(t, "argo|gitops", c.kubectl(t, "get", "crds,clusterroles,clusterrolebindings,consolelinks,consoleplugins", "-o", "name"))
	require.NoError(t, c.AwaitQuiet(t.Context(), time.Second, timeout))

	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for i := 0; ctx.Err() == nil; i++ {
			_ = c.Apply(ctx, fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: %s, name: noisy}\ndata: {a: x%d}", operators, i))
			time.Sleep(50 * time.Millisecond)
		}
	}()
	err := c.AwaitQuiet(ctx, 3*time.Second, 6*time.Second)
	cancel()
	<-stopped
	require.ErrorContains(t, err, "configmaps openshift-operators/noisy")
}
