package ocm_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
)

const (
	addOnManifests = `
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {namespace: default, name: global}
spec: {clusterSet: global}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {namespace: default, name: all}
spec:
  tolerations: [{key: cluster.open-cluster-management.io/unreachable, operator: Exists}]
---
apiVersion: addon.open-cluster-management.io/v1beta1
kind: ClusterManagementAddOn
metadata: {name: trial}
spec:
  installStrategy:
    type: Placements
    placements:
    - {namespace: default, name: all, configs: [{group: "", resource: configmaps, namespace: default, name: trial}]}
`
	workManifest = `
apiVersion: work.open-cluster-management.io/v1
kind: ManifestWork
metadata: {namespace: local-cluster, name: trial}
spec:
  workload:
    manifests:
    - {apiVersion: cluster.open-cluster-management.io/v1alpha1, kind: ClusterClaim, metadata: {name: trial}, spec: {value: first}}
  manifestConfigs:
  - resourceIdentifier: {group: cluster.open-cluster-management.io, resource: clusterclaims, name: trial}
    feedbackScrapeType: Watch
    feedbackRules: [{type: JSONPaths, jsonPaths: [{name: value, path: .spec.value}]}]
`
	claimRole = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trial
  labels: {open-cluster-management.io/aggregate-to-work: "true"}
rules:
- {apiGroups: [cluster.open-cluster-management.io], resources: [clusterclaims], verbs: [get, list, watch, create, update, delete]}
`
	addOn = "managedclusteraddon/trial"
	work  = "manifestwork/trial"
)

// TestOCM is what the stand-in and the real controllers must agree on. It needs no add-on manager:
// the test writes the config hashes itself.
func TestOCM(t *testing.T) {
	hub, managed := startSelfManagedHub(t)
	require.NoError(t, hub.Apply(t.Context(), addOnManifests))

	t.Run("the work agent needs a role for a custom resource", func(t *testing.T) {
		require.NoError(t, hub.Apply(t.Context(), workManifest))
		hub.expect(t, work, `{.status.resourceStatus.manifests[0].conditions[?(@.type=="Applied")].message}`, "forbidden")
		require.NoError(t, hub.Apply(t.Context(), claimRole))
		const feedback = "{.status.resourceStatus.manifests[0].statusFeedback.values[0].fieldValue.string}"
		hub.expect(t, work, feedback, "first")
		hub.kubectl(t, "patch", "clusterclaim/trial", "--type=merge", `--patch={"spec":{"value":"second"}}`)
		hub.expect(t, work, feedback, "second")

		hub.kubectl(t, "delete", work, "--timeout=1m")
		require.Empty(t, hub.kubectl(t, "get", "clusterclaims", "--output=name"))
	})

	t.Run("an object stays until its last work drops it", hub.testSharedObject)
	t.Run("a manifest is retried until its CRD exists", hub.testMissingCRD)

	t.Run("a held cluster keeps its hash", func(t *testing.T) {
		const hash = "{.status.configReferences[0].desiredConfig.specHash}"
		hub.setHash(t, "old")
		hub.expect(t, addOn, hash, "old")
		require.NoError(t, managed.Hold(t.Context()))
		hub.setHash(t, "new")
		hub.expect(t, addOn, `{.status.conditions[?(@.type=="Configured")].status} `+hash, "False old")
		require.NoError(t, managed.Release(t.Context()))
		hub.expect(t, addOn, `{.status.conditions[?(@.type=="Configured")].status} `+hash, "True new")
	})

	t.Run("an offline cluster is tainted and its add-ons are kept Unknown", func(t *testing.T) {
		const reason = `{.status.conditions[?(@.type=="Available")].reason}`
		require.NoError(t, managed.GoOffline(t.Context()))
		hub.expect(t, "managedcluster/local-cluster", "{.spec.taints[*].key}", "unreachable")
		hub.expect(t, addOn, reason, "ManagedClusterLeaseUpdateStopped")
		hub.kubectl(t, "patch", addOn, "--subresource=status", "--type=merge", `--patch={"status":{"conditions":[`+
			`{"type":"Available","status":"True","reason":"Mine","message":"","lastTransitionTime":"2020-01-01T00:00:00Z"}]}}`)
		hub.expect(t, addOn, reason, "ManagedClusterLeaseUpdateStopped")
		require.NoError(t, managed.GoOnline(t.Context()))
		hub.expect(t, "managedcluster/local-cluster", "[{.spec.taints[*].key}]", "[]")
	})
}

// testHub adds assertions to a cluster. Its commands run in local-cluster's namespace.
type testHub struct{ *kube.Cluster }

func startSelfManagedHub(t *testing.T) (testHub, *ocm.Cluster) {
	t.Helper()
	ctx, dir := t.Context(), t.TempDir()
	crds, err := ocm.WriteCRDs(ctx, t.TempDir())
	require.NoError(t, err)
	etcd, err := kube.StartEtcd(ctx, dir)
	require.NoError(t, err)
	t.Cleanup(etcd.Stop)
	cluster, err := kube.Start(ctx, etcd, kube.Options{
		Name: "hub", Dir: filepath.Join(dir, "hub"), Controllers: true,
		CRDPaths: []string{crds.Hub, crds.Managed}, AddToScheme: []func(*runtime.Scheme) error{ocm.AddToScheme},
	})
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	hub, err := ocm.Start(ctx, cluster)
	require.NoError(t, err)
	t.Cleanup(hub.Stop)
	managed, err := hub.Join(ctx, cluster, ocm.JoinOptions{Name: ocm.LocalCluster})
	require.NoError(t, err)
	return testHub{cluster}, managed
}

func (h testHub) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := h.Kubectl(t.Context(), append(args, "--namespace="+ocm.LocalCluster)...)
	require.NoError(t, err)
	return out
}

// expect waits until a JSONPath template's output for an object contains some text.
func (h testHub) expect(t *testing.T, object, template, want string) {
	t.Helper()
	require.NoError(t, kube.Await(t.Context(), time.Minute, object+" "+template, func(ctx context.Context) error {
		got, err := h.Kubectl(ctx, "get", object, "--namespace="+ocm.LocalCluster, "--output=jsonpath="+template)
		if err == nil && !strings.Contains(got, want) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	}))
}

// setHash does what an add-on's own manager does when its config changes.
func (h testHub) setHash(t *testing.T, hash string) {
	t.Helper()
	const cma = "clustermanagementaddon/trial"
	h.expect(t, cma, "{.status.installProgressions[0].configReferences[0].desiredConfig.name}", "trial")
	h.kubectl(t, "patch", cma, "--subresource=status", "--type=json", fmt.Sprintf(
		`--patch=[{"op":"add","path":"/status/installProgressions/0/configReferences/0/desiredConfig/specHash","value":%q}]`, hash))
}
