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
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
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
	c.run(t, "catalog", c.testCatalog)
	c.run(t, "admission", c.testAdmission)
	c.run(t, "clean after reset", c.testClean)
}

func (c cluster) subscribe(t *testing.T, pkg, approval string) {
	t.Helper()
	require.NoError(t, c.Apply(t.Context(), fmt.Sprintf(subscription, pkg, approval, c.OLM.OperatorsNamespace, c.OLM.CatalogNamespace)))
}

func (c cluster) testGitOps(t *testing.T) {
	ctx := t.Context()
	require.NoError(t, c.Kubelet.AddNodes(ctx, kubelet.Infra("infra-1")))
	require.NoError(t, c.OLM.Publish(ctx, olm.RedHatCatalog(olm.GitOps(olm.Chain("latest", "1.14.0")))))
	c.subscribe(t, olm.GitOpsPackage, "Manual")
	approve := func() {
		c.expect(t, plans, operators, `{.items[?(@.spec.approved==false)].status.phase}`, "RequiresApproval")
		name := c.kubectl(t, "get", "installplan", "-n", operators, "-o", `jsonpath={.items[?(@.spec.approved==false)].metadata.name}`)
		c.kubectl(t, "patch", "installplan", "-n", operators, name, "--type=merge", "-p", `{"spec":{"approved":true}}`)
	}
	approve()
	c.expect(t, csvs, operators, "{.items[*].status.phase}", "Succeeded")
	c.expect(t, deployments, gitops, "{.items[*].status.readyReplicas}", "1 1 1 1 1 1")

	t.Log("outside changes are undone")
	c.kubectl(t, "patch", "deployment", "-n", gitops, "openshift-gitops-server", "-p",
		`{"spec":{"template":{"metadata":{"annotations":{"example.com/a":"b","kubectl.kubernetes.io/restartedAt":"now"}}}}}`)
	c.expect(t, deployments, gitops, "{.items[*].spec.template.metadata.annotations}", `{"kubectl.kubernetes.io/restartedAt":"now"}`)
	c.kubectl(t, "patch", "argocd", "-n", gitops, gitops, "--type=merge", "-p", `{"spec":{"nodePlacement":{"tolerations":[{"operator":"Exists"}]}}}`)
	c.expect(t, argoCDs, gitops, "{.items[*].spec.nodePlacement}", "")

	t.Log("runOnInfra goes to the templates when released, and to the namespace when newest")
	const annotation = `{.items[*].metadata.annotations.openshift\.io/node-selector}`
	c.kubectl(t, "patch", "gitopsservice", "cluster", "--type=merge", "-p", `{"spec":{"runOnInfra":true}}`)
	c.expect(t, pods, gitops, "{.items[*].spec.nodeName}", "infra-1 infra-1 infra-1 infra-1 infra-1 infra-1 infra-1")
	c.expect(t, namespaces, "", annotation, "")
	c.OpenShift.SetBehaviour(openshift.Newest)
	c.expect(t, namespaces, "", annotation, kubelet.InfraLabel+"=")
	c.expect(t, argoCDs, gitops, "{.items[*].spec.nodePlacement}", "")

	t.Log("a release breaks Argo CD, and the next one mends it")
	c.Kubelet.Break(olm.ArgoCDImage("1.14.1"))
	require.NoError(t, c.OLM.Publish(ctx, olm.RedHatCatalog(olm.GitOps(olm.Chain("latest", "1.14.0", "1.14.1", "1.14.2")))))
	approve()
	const controller = `{.items[?(@.metadata.name=="openshift-gitops-application-controller-0")].status.containerStatuses[0]['image','ready']}`
	c.expect(t, pods, gitops, controller, olm.ArgoCDImage("1.14.1")+" false")
	approve()
	c.expect(t, pods, gitops, controller, olm.ArgoCDImage("1.14.2")+" true")
	c.expect(t, csvs, operators, "{.items[*].status.phase}", "Succeeded")
	require.NoError(t, c.AwaitQuiet(ctx, 2*time.Second, timeout))

	t.Log("a deleted GitopsService takes Argo CD with it, until the operator restarts")
	c.kubectl(t, "delete", "gitopsservice", "cluster")
	c.expect(t, pods, gitops, "{.items[*].metadata.name}", "")
	c.kubectl(t, "delete", "pods", "--all", "-n", operators)
	c.expect(t, argoCDs, gitops, "{.items[*].status.phase}", "Available")

	c.kubectl(t, "patch", "subscription", "-n", operators, olm.GitOpsPackage, "--type=merge", "-p",
		`{"spec":{"config":{"env":[{"name":"DISABLE_DEFAULT_ARGOCD_INSTANCE","value":"true"}]}}}`)
	c.expect(t, deployments, gitops, "{.items[*].status.readyReplicas}", "1 1")
}

func (c cluster) testCommunity(t *testing.T) {
	require.NoError(t, c.OLM.Publish(t.Context(), olm.RedHatCatalog(olm.ArgoCD("0.18.0"))))
	c.subscribe(t, olm.ArgoCDPackage, "Automatic")
	c.expect(t, csvs, c.OLM.OperatorsNamespace, "{.items[*].status.phase}", "Succeeded")
	require.NoError(t, c.Apply(t.Context(), `
apiVersion: argoproj.io/v1beta1
kind: ArgoCD
metadata: {namespace: default, name: own}
spec: {ha: {enabled: true}, applicationSet: {env: [{name: A, value: b}]}}`))
	c.expect(t, statefulSets, "default", `{.items[?(@.metadata.name=="own-redis-ha-server")].status.readyReplicas}`, "3")
	c.expect(t, deployments, "default", "{.items[*].spec.template.spec.containers[0].env[*].value}", "b")
	require.NoError(t, c.AwaitQuiet(t.Context(), time.Second, timeout))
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
	require.NotContains(t, c.kubectl(t, "get", "crds,clusterroles", "-o", "name"), "argo")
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
