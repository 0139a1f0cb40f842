package delivery_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/gitrepo"
)

const bootstrapExample = examples + "/bootstrap/"

// TestTheBootstrapExample has a fleet of its own, since it starts from a cluster with no operator.
func TestTheBootstrapExample(t *testing.T) {
	ctx := t.Context()
	f := fleet.StartForTest(t, fleet.Options{Clusters: []fleet.ClusterSpec{{Name: cluster, Set: "dev", ArgoCD: true}}})
	s := &story{Fleet: f, local: f.Cluster(cluster)}
	defer func() {
		if t.Failed() {
			t.Log(s.Hub.Dump(ctx, "gitopsinstalls", "gitopstargets", "applications.argoproj.io"))
		}
	}()
	repo, err := gitrepo.New(ctx, filepath.Join(f.Dir, "git"))
	require.NoError(t, err)
	files, err := gitrepo.Read(bootstrapExample+"repository", "")
	require.NoError(t, err)
	_, err = repo.Commit(ctx, "bootstrap", files)
	require.NoError(t, err)
	example, err := os.ReadFile(bootstrapExample + "values.yaml")
	require.NoError(t, err)
	values := filepath.Join(f.Dir, "values.yaml")
	content := strings.NewReplacer("https://git.example.com/platform/fleet.git", repo.URL,
		"  allowedKinds:\n", "  allowedKinds:\n    - ExternalSecret.external-secrets.io\n").Replace(string(example))
	require.NoError(t, os.WriteFile(values, []byte(content), 0o600))

	t.Log("The cluster waits for its claims, and then gets the whole bootstrap.")
	require.NoError(t, f.InstallChart(ctx, "--values="+values))
	awaitTarget := func(checks ...fleet.Check[v1alpha1.GitOpsTarget]) {
		t.Helper()
		_, err := f.AwaitTarget(ctx, cluster, checks...)
		require.NoError(t, err)
	}
	awaitTarget(fleet.Because(v1alpha1.ReasonTemplateFailed))
	s.claim(t, []clusterv1.ManagedClusterClaim{
		{Name: "consoleurl.cluster.open-cluster-management.io", Value: "https://console-openshift-console.apps.east.example.com"},
		{Name: "version.openshift.io", Value: "4.19.3"},
	})
	awaitTarget(fleet.Is(v1alpha1.Compliant), fleet.Installed(fleet.LatestVersion))
	require.NoError(t, s.local.AwaitApplication(ctx, client.ObjectKey{Namespace: argoCD, Name: "cluster-bootstrap"}, fleet.SyncedAndHealthy))

	get := func(namespace, object, path string) string {
		return s.kubectl(t, "get", object, "-n", namespace, "-o=jsonpath={"+path+"}")
	}
	assert.Equal(t, "100000", get("default", "priorityclass/platform", ".value"))
	assert.Equal(t, "argocd.apps.east.example.com", get(argoCD, "route/"+argoCD+"-server", ".spec.host"))
	assert.Equal(t, cluster, get(argoCD, "configmap/argocd-cm", `.data.ui\.bannercontent`))
	assert.Equal(t, "4.19.3", get(v1alpha1.DefaultOperatorNamespace, "configmap/"+v1alpha1.ClusterInfoName, ".data.openshiftVersion"))
	assert.Contains(t, get("team-a", "deployment/team-a-applicationset-controller", ".spec.template.spec.containers[0].env"), "create-update")
	assert.Equal(t, "yes", s.kubectl(t, "auth", "can-i", "create", "applications.argoproj.io", "-n", "team-a", "--as=ann", "--as-group=team-a"))

	t.Log("An ExternalSecret waits for its CRD, and keeps the templates that are not the hub's.")
	s.addExternalSecret(t)
	awaitTarget(fleet.Because(v1alpha1.ReasonWaitingToApply))
	require.NoError(t, s.Hub.Apply(ctx, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: externalsecrets.external-secrets.io}
spec:
  group: external-secrets.io
  names: {kind: ExternalSecret, plural: externalsecrets}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`))
	awaitTarget(fleet.Is(v1alpha1.Compliant))
	assert.Equal(t, "clusters/"+cluster+"/git", get(argoCD, "externalsecret/fleet-repository", ".spec.dataFrom[0].extract.key"))
	assert.Equal(t, "{{ .password }}", get(argoCD, "externalsecret/fleet-repository", ".spec.target.template.data.password"))

	t.Log("The rights come from the policy: Argo CD loses them when the binding is dropped.")
	canCreate := func() string {
		out, _ := s.Hub.Kubectl(ctx, "auth", "can-i", "create", "priorityclasses", asApplicationController)
		return out
	}
	assert.Contains(t, canCreate(), "yes")
	s.kubectl(t, "patch", "gitopspolicy", "dev", "-n", "dev-apps", "--type=json", "-p",
		`[{"op": "test", "path": "/spec/objects/items/1/kind", "value": "ClusterRoleBinding"}, {"op": "remove", "path": "/spec/objects/items/1"}]`)
	s.kubectl(t, "wait", "clusterrolebinding/gitops-bootstrap", "--for=delete", "--timeout=2m")
	assert.NotContains(t, canCreate(), "yes")
}

// claim gives the cluster its claims. OCM's real agent copies them to the hub, and for the stand-in the test does.
func (s *story) claim(t *testing.T, claims []clusterv1.ManagedClusterClaim) {
	for _, c := range claims {
		require.NoError(t, s.Hub.Apply(t.Context(), fmt.Sprintf(
			"apiVersion: cluster.open-cluster-management.io/v1alpha1\nkind: ClusterClaim\nmetadata: {name: %s}\nspec: {value: %q}", c.Name, c.Value)))
	}
	encoded, err := json.Marshal(claims)
	require.NoError(t, err)
	s.kubectl(t, "patch", "managedcluster", cluster, "--subresource=status", "--type=merge", "-p", fmt.Sprintf(`{"status": {"clusterClaims": %s}}`, encoded))
}

func (s *story) addExternalSecret(t *testing.T) {
	manifest, err := os.ReadFile(bootstrapExample + "external-secret.yaml")
	require.NoError(t, err)
	item, err := yaml.YAMLToJSON(manifest)
	require.NoError(t, err)
	s.kubectl(t, "patch", "gitopspolicy", "dev", "-n", "dev-apps", "--type=json", "-p", fmt.Sprintf(`[{"op": "add", "path": "/spec/objects/items/-", "value": %s}]`, item))
}
