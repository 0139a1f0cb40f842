package kube_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

const manifests = `
# A document with nothing in it.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: first}
`

func TestControlPlane(t *testing.T) {
	ctx := t.Context()
	etcd, err := kube.StartEtcd(ctx, t.TempDir())
	require.NoError(t, err)
	t.Cleanup(etcd.Stop)
	cluster, err := kube.Start(ctx, etcd, kube.Options{Name: "test", Dir: t.TempDir(), Controllers: true, Audit: true})
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)

	require.NoError(t, cluster.Apply(ctx, manifests))
	require.NoError(t, cluster.RestartControllers(ctx))

	kubeconfig, err := cluster.ServiceAccountKubeconfig(ctx, "default", "default")
	require.NoError(t, err)
	_, err = cluster.Kubectl(ctx, "--kubeconfig", kubeconfig, "get", "widgets")
	require.ErrorContains(t, err, `User "system:serviceaccount:default:default" cannot list`)
	audit, err := os.ReadFile(cluster.AuditLogPath())
	require.NoError(t, err)
	require.Contains(t, string(audit), "system:serviceaccount:default:default")

	cluster.APIServer.Kill()
	require.NoError(t, cluster.StartAPIServer(ctx))
	out, err := cluster.Kubectl(ctx, "get", "widgets", "-o", "name")
	require.NoError(t, err)
	require.Equal(t, "widget.example.com/first\n", out)
}
