// Package rollout_test follows releases through a fleet, on real OLM.
package rollout_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

var (
	dev, prod = client.ObjectKey{Namespace: "dev-apps", Name: "dev"}, client.ObjectKey{Namespace: "prod-apps", Name: "prod"}
	compliant = fleet.Is(v1alpha1.Compliant)
)

// story is one test's own fleet.
type story struct {
	*fleet.Fleet
	t *testing.T
	// valuesFile has the values that the chart was installed with.
	valuesFile string
}

// start returns a fleet that has a catalog, and the chart with some values.
func start(t *testing.T, values string, catalog olm.Catalog, clusters ...fleet.ClusterSpec) *story {
	ctx, dir := t.Context(), t.TempDir()
	f, err := fleet.Start(ctx, fleet.Options{Dir: dir, Catalog: &catalog, Clusters: clusters})
	require.NoError(t, err)
	t.Cleanup(func() {
		defer f.Stop()
		if t.Failed() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fleet.Timeout)
			defer cancel()
			t.Log(f.Hub.Dump(ctx, "gitopspolicies", "gitopstargets"))
		}
	})
	file := filepath.Join(dir, "values.yaml")
	require.NoError(t, os.WriteFile(file, []byte(values), 0o600))
	require.NoError(t, f.InstallChart(ctx, "--values", file))
	return &story{f, t, file}
}

func (s *story) target(cluster string, checks ...fleet.Check[v1alpha1.GitOpsTarget]) *v1alpha1.GitOpsTarget {
	s.t.Helper()
	found, err := s.AwaitTarget(s.t.Context(), cluster, checks...)
	require.NoError(s.t, err)
	return found
}

func (s *story) policy(key client.ObjectKey, checks ...fleet.Check[v1alpha1.GitOpsPolicy]) *v1alpha1.GitOpsPolicy {
	s.t.Helper()
	found, err := s.AwaitPolicy(s.t.Context(), key, checks...)
	require.NoError(s.t, err)
	return found
}

func (s *story) patch(policy client.ObjectKey, spec string) {
	s.t.Helper()
	_, err := s.Hub.Kubectl(s.t.Context(), "patch", "gitopspolicy", policy.Name, "-n", policy.Namespace, "--type=merge", "-p", `{"spec":`+spec+`}`)
	require.NoError(s.t, err)
}

// approved returns the CSVs of each InstallPlan that has been approved on a cluster.
func (s *story) approved(cluster string) string {
	s.t.Helper()
	out, err := s.Cluster(cluster).Kubectl(s.t.Context(), "get", "installplans", "-A", "-o=jsonpath={.items[?(@.spec.approved==true)].spec.clusterServiceVersionNames}")
	require.NoError(s.t, err)
	return out
}
