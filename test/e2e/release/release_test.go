// Package release_test takes a fleet through the life of the packaged chart: install, upgrade and uninstall.
//
// `make test-release` runs it on programs that were installed outside the checkout.
package release_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	firstRelease, nextRelease = "1.0.0", "1.1.0-rc.1"

	values     = "--values=testdata/values.yaml"
	repository = "registry.example.com/gitops-policy-addon"
)

var (
	devPolicy  = client.ObjectKey{Namespace: "dev-apps", Name: "dev"}
	prodPolicy = client.ObjectKey{Namespace: "prod-apps", Name: "prod"}
)

type story struct {
	*fleet.Fleet
	// prod is the hub itself.
	dev, prod *fleet.Cluster
	// versions holds the version of the operator that each cluster should have by now.
	versions map[*fleet.Cluster]string
}

func TestThePackagedChart(t *testing.T) {
	s := start(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"helm install brings the operator to each cluster", s.install},
		{"dev takes a new operator and prod holds it", s.newOperator},
		{"helm upgrade replaces the programs and nothing else", s.upgrade},
		{"the plugin has the new programs upgrade prod", s.approve},
		{"helm uninstall leaves the operators and nothing terminating", s.uninstall},
	} {
		if !t.Run(step.name, step.run) {
			t.Log(s.Hub.Dump(t.Context(), "gitopspolicies", "gitopstargets", "managedclusteraddons"))
			t.FailNow()
		}
	}
}

func start(t *testing.T) *story {
	dir, err := os.MkdirTemp("", "gitops-release-")
	require.NoError(t, err)
	t.Log("The logs are in", dir, "until the test has passed.")
	t.Cleanup(func() {
		if !t.Failed() {
			require.NoError(t, os.RemoveAll(dir))
		}
	})
	f, err := fleet.Start(t.Context(), fleet.Options{Dir: dir, Clusters: []fleet.ClusterSpec{
		{Name: "dev-1", Set: "dev"},
		{Name: ocm.LocalCluster, Set: "prod"},
	}})
	require.NoError(t, err)
	t.Cleanup(f.Stop)
	return &story{Fleet: f, dev: f.Clusters[0], prod: f.Clusters[1], versions: map[*fleet.Cluster]string{}}
}

func (s *story) install(t *testing.T) {
	require.NoError(t, s.InstallChartFrom(t.Context(), packageChart(t, firstRelease), values))
	s.versions[s.dev], s.versions[s.prod] = fleet.LatestVersion, fleet.PinnedVersion
	s.awaitCompliant(t)
	s.awaitPrograms(t, firstRelease, nil)
}

func (s *story) newOperator(t *testing.T) {
	require.NoError(t, s.Publish(t.Context(), fleet.NextCatalog()))
	s.versions[s.dev] = fleet.NextLatestVersion
	_, err := s.AwaitTarget(t.Context(), s.prod.Name, fleet.Offered(fleet.NextPinnedVersion))
	require.NoError(t, err)
	s.awaitCompliant(t)
	require.NoError(t, s.dev.AwaitArgoCDOn(t.Context(), v1alpha1.InfraNodeLabel))
}

func (s *story) upgrade(t *testing.T) {
	ctx := t.Context()
	objects, given := s.settledObjects(t), s.given(t)
	leaders := s.awaitPrograms(t, firstRelease, nil)

	chart := packageChart(t, nextRelease)
	crds, err := s.Hub.Helm(ctx, "show", "crds", chart)
	require.NoError(t, err)
	require.NoError(t, s.Hub.Apply(ctx, crds))
	require.NoError(t, s.InstallChartFrom(ctx, chart, values))
	s.awaitPrograms(t, nextRelease, leaders)
	// The new manager has acted, or the agents would be the old ones. This shows that they have too.
	for _, c := range s.Clusters {
		requireRepair(t, c)
	}
	s.awaitCompliant(t)

	assert.Equal(t, objects, s.settledObjects(t))
	assert.Equal(t, given, s.given(t))
}

// requireRepair spoils a cluster's cluster-gitops-info, and waits for its agent to mend it.
func requireRepair(t *testing.T, c *fleet.Cluster) {
	t.Helper()
	key := client.ObjectKey{Namespace: v1alpha1.DefaultOperatorNamespace, Name: "cluster-gitops-info"}
	_, err := c.Kubectl(t.Context(), "patch", "configmap", key.Name, "--namespace", key.Namespace, `--patch={"data":{"clusterName":"spoilt"}}`)
	require.NoError(t, err)
	_, err = fleet.Await(t.Context(), c.Client, key, func(info *corev1.ConfigMap) error {
		return fleet.Expect("clusterName", info.Data["clusterName"], c.Name)
	})
	require.NoError(t, err)
}

func (s *story) approve(t *testing.T) {
	s.plugin(t, "approve", prodPolicy.String(), "--version", fleet.NextPinnedVersion)
	s.versions[s.prod] = fleet.NextPinnedVersion
	s.awaitCompliant(t)
	s.plugin(t, "wait", prodPolicy.String())
}

// plugin runs kubectl-gitops from outside the checkout, and requires it to succeed.
func (s *story) plugin(t *testing.T, args ...string) {
	t.Helper()
	path, err := tools.Program(t.Context(), "kubectl-gitops")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), fleet.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "KUBECONFIG=" + s.Hub.Kubeconfig}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func (s *story) uninstall(t *testing.T) {
	ctx := t.Context()
	objects := s.settledObjects(t)
	require.NoError(t, s.UninstallChart(ctx))
	require.NoError(t, fleet.AwaitGone[addonv1beta1.ClusterManagementAddOn](ctx, s.Hub.Client, client.ObjectKey{Name: v1alpha1.AddOnName}))
	for _, c := range s.Clusters {
		require.NoError(t, fleet.AwaitGone[addonv1beta1.ManagedClusterAddOn](ctx, s.Hub.Client, fleet.AddOnKey(c.Name)))
		require.NoError(t, s.AwaitNoAgent(ctx, c))
	}
	for _, c := range s.Clusters {
		awaitNothingLeft(t, c.Cluster)
	}
	assert.Equal(t, objects, s.settledObjects(t))

	// With no manager left, a finalizer on a target would hang this.
	_, err := s.Hub.Kubectl(ctx, "delete", "--timeout", fleet.Timeout.String(), "customresourcedefinitions",
		"gitopspolicies."+v1alpha1.Group, "gitopstargets."+v1alpha1.Group)
	require.NoError(t, err)
}

// awaitNothingLeft waits until a cluster runs neither program, and has finished every deletion.
func awaitNothingLeft(t *testing.T, c *sandbox.Cluster) {
	t.Helper()
	require.NoError(t, kube.Await(t.Context(), fleet.Timeout, "the add-on to leave "+c.Name, func(ctx context.Context) error {
		if programs := c.Kubelet.Programs(); len(programs) > 0 {
			return fmt.Errorf("pod %s still runs", programs[0].Pod)
		}
		terminating, err := c.Terminating(ctx)
		if len(terminating) > 0 {
			return fmt.Errorf("still terminating: %v", terminating)
		}
		return err
	}))
}
