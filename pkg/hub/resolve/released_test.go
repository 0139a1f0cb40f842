package resolve_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

// readReleased reads an object as a release stored it, and checks that no field of it is lost.
func readReleased[T any](t *testing.T, name string) *T {
	t.Helper()
	stored, err := os.ReadFile(filepath.Join("testdata", "released", name))
	require.NoError(t, err)
	object := new(T)
	require.NoError(t, yaml.UnmarshalStrict(stored, object))
	again, err := yaml.Marshal(object)
	require.NoError(t, err)
	assert.YAMLEq(t, string(stored), string(again))
	return object
}

// A changed revision would send a whole fleet through a rollout when the manager is upgraded. If
// this test fails, fix the code: the files and the revisions here never change.
func TestWhatAReleaseStoredKeepsItsRevision(t *testing.T) {
	cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: "c1", Labels: map[string]string{"region": "eu"}}}
	cluster.Spec.ManagedClusterClientConfigs = []clusterv1.ClientConfig{{URL: "https://c1.example.com:6443"}}
	for revision, policy := range map[string]*v1alpha1.GitOpsPolicy{
		"84bf5a319e865225": {},
		"77b1de2b26e05ef8": readReleased[v1alpha1.GitOpsPolicy](t, "policy.yaml"),
	} {
		install, err := resolve.NewResolver(&policy.ObjectMeta, &policy.Spec, resolve.DefaultObjectRules()).Resolve(cluster, nil)
		require.NoError(t, err)
		assert.Equal(t, revision, install.Revision)
	}

	target := readReleased[v1alpha1.GitOpsTarget](t, "target.yaml")
	for _, install := range []*v1alpha1.GitOpsInstallSpec{target.Spec.Install, &readReleased[v1alpha1.GitOpsInstall](t, "install.yaml").Spec} {
		digest, err := install.Digest()
		require.NoError(t, err)
		assert.Equal(t, install.Revision, digest)
	}
}
