package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

const agentName = "gitops-policy-agent"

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
	deployment, err := fleet.Await(t.Context(), c.Client, key, append(checks, func(d *appsv1.Deployment) error {
		return errors.Join(
			fleet.Expect("observedGeneration", d.Status.ObservedGeneration, d.Generation),
			fleet.Expect("replicas", d.Status.Replicas, 1),
			fleet.Expect("updatedReplicas", d.Status.UpdatedReplicas, 1),
			fleet.Expect("readyReplicas", d.Status.ReadyReplicas, 1),
		)
	})...)
	require.NoError(t, err)
	return deployment.Spec.Template.Spec
}

// awaitNoAgent waits until the cluster has no work on the hub, and no agent.
func awaitNoAgent(t *testing.T, c *fleet.Cluster) {
	t.Helper()
	require.NoError(t, kube.Await(t.Context(), fleet.Timeout, "the agent to leave "+c.Name, func(ctx context.Context) error {
		var works workv1.ManifestWorkList
		var pods corev1.PodList
		if err := errors.Join(
			f.Hub.Client.List(ctx, &works, client.InNamespace(c.Name)),
			c.Client.List(ctx, &pods, client.MatchingLabels{"app.kubernetes.io/name": agentName}),
		); err != nil {
			return err
		}
		return errors.Join(fleet.Expect("the number of works", len(works.Items), 0), fleet.Expect("the number of pods", len(pods.Items), 0))
	}))
}

func requireNoOperator(t *testing.T, c *fleet.Cluster) {
	t.Helper()
	err := c.Client.Get(t.Context(), client.ObjectKey{Name: v1alpha1.DefaultOperatorNamespace}, &corev1.Namespace{})
	require.True(t, apierrors.IsNotFound(err), "%s has the operator's namespace, or cannot say: %v", c.Name, err)
}

// gitOpsObjects identifies what makes up GitOps on a cluster, once that has settled. Pods are
// among them, so two equal answers also mean that nothing was restarted.
func gitOpsObjects(t *testing.T, c *fleet.Cluster) []string {
	t.Helper()
	require.NoError(t, c.AwaitQuiet(t.Context(), settled, fleet.Timeout))
	var objects []string
	add := func(namespace string, lists ...client.ObjectList) {
		for _, list := range lists {
			require.NoError(t, c.Client.List(t.Context(), list, client.InNamespace(namespace)))
			require.NotZero(t, meta.LenList(list), "%T in %s on %s", list, namespace, c.Name)
			require.NoError(t, meta.EachListItem(list, func(item runtime.Object) error {
				object, err := meta.Accessor(item)
				if err != nil {
					return err
				}
				require.Nil(t, object.GetDeletionTimestamp(), "%T %s", item, object.GetName())
				objects = append(objects, fmt.Sprintf("%T %s/%s %s", item, namespace, object.GetName(), object.GetUID()))
				return nil
			}))
		}
	}
	add(v1alpha1.DefaultOperatorNamespace, &operatorsv1.OperatorGroupList{}, &operatorsv1alpha1.SubscriptionList{},
		&operatorsv1alpha1.ClusterServiceVersionList{}, &corev1.ConfigMapList{}, &corev1.PodList{})
	add(v1alpha1.DefaultArgoCD, &corev1.PodList{})
	return objects
}
