// Package delivery_test tests the chart's delivery from Git, on a hub that manages itself.
//
// The steps build on one another, so select the whole test with -run. Argo CD does not run: where it
// would act, the test does, with the rights of its ServiceAccount.
package delivery_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
)

const (
	cluster        = ocm.LocalCluster
	examples       = "../../../examples"
	deliveryValues = "--values=" + examples + "/delivery/values.yaml"
)

// hubLabel is what ACM puts on the hub's own ManagedCluster.
var hubLabel = map[string]string{"local-cluster": "true"}

type story struct {
	*fleet.Fleet
	local *fleet.Cluster
}

func TestDelivery(t *testing.T) {
	s := start(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"the real CRDs accept the chart and the apps", s.deliver},
		{"the hub gets apps only if asked", s.hubsApps},
		{"each ApplicationSet finds its own clusters", s.decisions},
		{"Argo CD may deliver the policy but not prune it", s.policyFromGit},
		{"the health check joins the ArgoCD object's settings", s.healthCheck},
		{"uninstalling leaves the operator and Argo CD", s.uninstall},
	} {
		if !t.Run(step.name, step.run) {
			t.Log(s.Hub.Dump(t.Context(), "gitopsinstalls", "gitopstargets"))
			t.FailNow()
		}
	}
}

func start(t *testing.T) *story {
	f := fleet.StartForTest(t, fleet.Options{Clusters: []fleet.ClusterSpec{{Name: cluster, Set: "dev", Labels: hubLabel}}})
	require.NoError(t, f.InstallChart(t.Context(), "--set=installStrategy=Placements"))
	_, err := f.AwaitTarget(t.Context(), cluster, fleet.Is(v1alpha1.Compliant))
	require.NoError(t, err)
	return &story{Fleet: f, local: f.Cluster(cluster)}
}

func (s *story) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := s.Hub.Kubectl(t.Context(), args...)
	require.NoError(t, err)
	return strings.TrimSpace(out)
}

func await(t *testing.T, what string, check func(context.Context) error) {
	t.Helper()
	require.NoError(t, kube.Await(t.Context(), fleet.Timeout, what, check))
}

func contains(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("%q does not have %q", text, part)
	}
	return nil
}
