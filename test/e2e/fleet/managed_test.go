package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
)

const agentName = fleet.AgentName

var clusterInfoKey = client.ObjectKey{Namespace: v1alpha1.DefaultOperatorNamespace, Name: "cluster-gitops-info"}

// awaitInfo waits for one value of a cluster's cluster-gitops-info, and returns them all.
func awaitInfo(t *testing.T, c *fleet.Cluster, key, value string) map[string]string {
	t.Helper()
	info, err := fleet.Await(t.Context(), c.Client, clusterInfoKey, func(info *corev1.ConfigMap) error {
		return fleet.Expect(key, info.Data[key], value)
	})
	require.NoError(t, err)
	return info.Data
}

// install returns what a cluster has been given.
func install(t *testing.T, c *fleet.Cluster) v1alpha1.GitOpsInstallSpec {
	t.Helper()
	given := &v1alpha1.GitOpsInstall{}
	require.NoError(t, c.Client.Get(t.Context(), client.ObjectKey{Name: v1alpha1.InstallName}, given))
	return given.Spec
}

// awaitAgent waits until the agent's Deployment has rolled out and passes the checks.
func awaitAgent(t *testing.T, c *fleet.Cluster, namespace string, checks ...fleet.Check[appsv1.Deployment]) corev1.PodSpec {
	t.Helper()
	key := client.ObjectKey{Namespace: namespace, Name: agentName}
	deployment, err := fleet.Await(t.Context(), c.Client, key, append(checks, fleet.RolledOut)...)
	require.NoError(t, err)
	return deployment.Spec.Template.Spec
}

// awaitNoAgent waits until the cluster has no work on the hub, and no agent.
func awaitNoAgent(t *testing.T, c *fleet.Cluster) {
	t.Helper()
	require.NoError(t, f.AwaitNoAgent(t.Context(), c))
}

func requireNoOperator(t *testing.T, c *fleet.Cluster) {
	t.Helper()
	err := c.Client.Get(t.Context(), client.ObjectKey{Name: v1alpha1.DefaultOperatorNamespace}, &corev1.Namespace{})
	require.True(t, apierrors.IsNotFound(err), "%s has the operator's namespace, or cannot say: %v", c.Name, err)
}

// gitOpsObjects identifies what makes up GitOps on a cluster, once that has settled.
func gitOpsObjects(t *testing.T, c *fleet.Cluster) []string {
	t.Helper()
	require.NoError(t, c.AwaitQuiet(t.Context(), settled, fleet.Timeout))
	objects, err := c.GitOpsObjects(t.Context())
	require.NoError(t, err)
	return objects
}
