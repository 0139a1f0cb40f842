// Package delivery_test runs real Argo CD on a hub that manages itself. It tests the chart's delivery
// from Git, and what a policy does to Argo CD's Applications.
//
// The steps build on one another, so select the whole test with -run.
package delivery_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/gitrepo"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
)

const (
	cluster        = ocm.LocalCluster
	argoCD         = v1alpha1.DefaultArgoCD
	examples       = "../../../examples"
	deliveryValues = "--values=" + examples + "/delivery/values.yaml"
)

// hubLabel is what ACM puts on the hub's own ManagedCluster.
var hubLabel = map[string]string{"local-cluster": "true"}

type story struct {
	*fleet.Fleet
	local *fleet.Cluster
	repo  *gitrepo.Repository
	// policy is dev's GitOpsPolicy as it was last committed.
	policy v1alpha1.GitOpsPolicy
}

func TestDelivery(t *testing.T) {
	s := start(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"an older Argo CD gets no endless retries", s.olderArgoCD},
		{"the real CRDs accept the chart and the apps", s.deliver},
		{"the hub gets apps only if asked", s.hubsApps},
		{"each ApplicationSet finds its own clusters", s.decisions},
		{"a commit reaches the GitOpsPolicy", s.policyFromGit},
		{"dev's apps sync by themselves", s.devApps},
		{"prod syncs only when asked", s.prod},
		{"Argo CD may not prune a policy", s.noPruning},
		{"the projects refuse what they should", s.refusals},
		{"the health check joins the ArgoCD object's settings", s.healthCheck},
		{"each ApplicationSet policy does what it says", s.applicationSetPolicies},
		{"a bootstrap Application syncs", s.bootstrap},
		{"it goes on through an upgrade", s.upgrade},
		{"it goes on through a node move", s.move},
		{"an upgrade that breaks it halts the rollout", s.breakingUpgrade},
		{"an app syncs however late its namespace comes", s.lateNamespace},
		{"uninstalling leaves the operator and Argo CD", s.uninstall},
	} {
		if !t.Run(step.name, step.run) {
			t.Log(s.Hub.Dump(t.Context(), "gitopsinstalls", "gitopstargets", "applications.argoproj.io"))
			t.FailNow()
		}
	}
}

func start(t *testing.T) *story {
	f := fleet.StartForTest(t, fleet.Options{Clusters: []fleet.ClusterSpec{{Name: cluster, Set: "dev", Labels: hubLabel, ArgoCD: true}}})
	repo, err := gitrepo.New(t.Context(), f.Dir+"/git")
	require.NoError(t, err)
	require.NoError(t, f.InstallChart(t.Context(), "--set=installStrategy=Placements"))
	s := &story{Fleet: f, local: f.Cluster(cluster), repo: repo}
	s.awaitTarget(t, fleet.Is(v1alpha1.Compliant))
	return s
}

func (s *story) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := s.Hub.Kubectl(t.Context(), args...)
	require.NoError(t, err)
	return strings.TrimSpace(out)
}

func (s *story) awaitTarget(t *testing.T, checks ...fleet.Check[v1alpha1.GitOpsTarget]) {
	t.Helper()
	_, err := s.AwaitTarget(t.Context(), cluster, checks...)
	require.NoError(t, err)
}

// awaitOutput waits for kubectl to print the words wanted.
func (s *story) awaitOutput(t *testing.T, want string, args ...string) {
	t.Helper()
	await(t, "kubectl "+strings.Join(args, " "), func(ctx context.Context) error {
		out, err := s.Hub.Kubectl(ctx, args...)
		return errors.Join(err, fleet.Expect("the output", strings.Join(strings.Fields(out), " "), want))
	})
}

func inArgoCD(name string) client.ObjectKey { return client.ObjectKey{Namespace: argoCD, Name: name} }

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
