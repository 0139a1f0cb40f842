package ocm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	widgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
      spec: {group: example.com, scope: Cluster, names: {kind: Widget, plural: widgets},
        versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
	widgetRole = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole,
      metadata: {name: widgets, labels: {open-cluster-management.io/aggregate-to-work: "true"}},
      rules: [{apiGroups: [example.com], resources: [widgets], verbs: ["*"]}]}`
	widget = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: trial}}`
)

func configMap(name string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: local-cluster, name: %s}}", name)
}

// applyWork writes a ManifestWork that has one update strategy for all of its ConfigMaps.
func (h testHub) applyWork(t *testing.T, name, strategy string, manifests ...string) {
	t.Helper()
	require.NoError(t, h.Apply(t.Context(), fmt.Sprintf(`
apiVersion: work.open-cluster-management.io/v1
kind: ManifestWork
metadata: {namespace: local-cluster, name: %s}
spec:
  workload:
    manifests: [%s]
  manifestConfigs:
  - resourceIdentifier: {resource: configmaps, namespace: local-cluster, name: "*"}
    updateStrategy: {type: %s}
`, name, strings.Join(manifests, ", "), strategy)))
}

// expectApplied waits for the status of the work's Applied condition, its generation, and the same for each manifest.
func (h testHub) expectApplied(t *testing.T, name, want string) {
	t.Helper()
	const applied = `.conditions[?(@.type=="Applied")]`
	const pair = "{" + applied + ".status}@{" + applied + ".observedGeneration}"
	h.expect(t, "manifestwork/"+name, "{range .status}"+pair+":{end}{range .status.resourceStatus.manifests[*]} "+pair+"{end}", want)
}

func (h testHub) testSharedObject(t *testing.T) {
	const owners = "[{.metadata.ownerReferences[*].kind}]"
	const one, two = "[AppliedManifestWork]", "[AppliedManifestWork AppliedManifestWork]"
	uid := func() string { return h.kubectl(t, "get", "configmap/shared", "--output=jsonpath={.metadata.uid}") }

	for _, strategy := range []string{"Update", "ServerSideApply"} {
		h.applyWork(t, "first", strategy, configMap("shared"), configMap("first"))
		h.expectApplied(t, "first", "True@1: True@1 True@1")
		created := uid()
		h.applyWork(t, "second", strategy, configMap("shared"), configMap("second"))
		h.expect(t, "configmap/shared", owners, two)

		h.applyWork(t, "first", strategy, configMap("first"))
		h.expectApplied(t, "first", "True@2: True@2")
		h.expect(t, "configmap/shared", owners, one)

		h.applyWork(t, "first", strategy, configMap("shared"), configMap("first"))
		h.expect(t, "configmap/shared", owners, two)
		h.expectApplied(t, "first", "True@3: True@3 True@3")
		h.kubectl(t, "delete", "manifestwork/first", "--timeout=1m")
		h.expect(t, "configmap/shared", owners, one)
		require.Equal(t, created, uid(), strategy)

		h.applyWork(t, "second", strategy, configMap("second"))
		h.kubectl(t, "wait", "--for=delete", "configmap/shared", "--timeout=1m")
		h.kubectl(t, "delete", "manifestwork/second", "--timeout=1m")
	}
}

func (h testHub) testMissingCRD(t *testing.T) {
	h.applyWork(t, "widget", "Update", configMap("dropped"))
	h.expectApplied(t, "widget", "True@1: True@1")
	h.applyWork(t, "widget", "Update", widget, configMap("kept"))
	h.expectApplied(t, "widget", "False@2: False@2 True@2")
	// Nothing is pruned while a kind is unknown.
	h.kubectl(t, "get", "configmap/dropped")

	h.applyWork(t, "widget-kind", "Update", widgetCRD, widgetRole)
	h.expectApplied(t, "widget", "True@2: True@2 True@2")
	h.kubectl(t, "wait", "--for=delete", "configmap/dropped", "--timeout=1m")
}
