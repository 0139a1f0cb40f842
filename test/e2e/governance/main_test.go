// Package governance_test runs GitOpsCompliance in OCM's real Policy framework, on a hub and one managed cluster.
//
// The steps build on one another, so select the whole test with -run.
package governance_test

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
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/governance"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

const (
	cluster   = "dev-1"
	namespace = "dev-apps"
	examples  = "../../../examples/governance/"

	// chartPolicy is the chart's Policy for dev, and credentials the example's dependent Policy.
	chartPolicy = "gitops-dev"
	credentials = "repository-credentials"
)

var chartTemplate = client.ObjectKey{Namespace: cluster, Name: namespace + "." + chartPolicy}

type story struct {
	*fleet.Fleet
	dev *fleet.Cluster
	// secretUID is that of the Secret which the dependent Policy first made.
	secretUID string
}

func TestGovernance(t *testing.T) {
	f := fleet.StartForTest(t, fleet.Options{Clusters: []fleet.ClusterSpec{{Name: cluster, Set: "dev"}}})
	s := &story{Fleet: f, dev: f.Cluster(cluster)}
	framework, err := governance.Start(t.Context(), f.Hub.Cluster, s.dev.Cluster.Cluster, cluster)
	require.NoError(t, err)
	t.Cleanup(framework.Stop)

	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"a cluster that the add-on has not reached is NonCompliant", s.notReached},
		{"the CRD is labelled only once every framework has its rights", s.rights},
		{"a dependent Policy waits for the install", s.installed},
		{"an upgrade is Pending, and starts no automation", s.upgrade},
		{"a failure is NonCompliant with its reason, and starts the automation", s.failure},
		{"a cluster that the hub holds is not Compliant", s.held},
		{"related objects show inform's differences, and enforcing the template changes nothing", s.differences},
		{"the framework's own error does not outlast its cause", s.frameworkError},
		{"a report with no agent behind it is not Compliant", s.agentGone},
		{"removing the add-on leaves other Policies alone", s.removal},
	} {
		passed := t.Run(step.name, func(t *testing.T) {
			step.run(t)
			if s.secretUID != "" {
				require.Equal(t, s.secretUID, s.secret(t, "{.metadata.uid}"), "the dependent Policy's Secret")
			}
		})
		if !passed {
			t.Log(s.dev.Dump(t.Context(), "gitopsinstalls", "gitopscompliances", "policies"))
			t.FailNow()
		}
	}
}

func kubectl(t *testing.T, c *kube.Cluster, args ...string) string {
	t.Helper()
	out, err := c.Kubectl(t.Context(), args...)
	require.NoError(t, err)
	return strings.TrimSpace(out)
}

func (s *story) onHub(t *testing.T, args ...string) string {
	t.Helper()
	return kubectl(t, s.Hub.Cluster, args...)
}

func (s *story) onCluster(t *testing.T, args ...string) string {
	t.Helper()
	return kubectl(t, s.dev.Cluster.Cluster, args...)
}

func (s *story) secret(t *testing.T, path string) string {
	t.Helper()
	return s.onCluster(t, "get", "secret", "apps-repository", "-n", v1alpha1.DefaultArgoCD, "-o=jsonpath="+path)
}

func (s *story) editPolicy(t *testing.T, spec string) {
	t.Helper()
	s.onHub(t, "patch", "gitopspolicy", "dev", "-n", namespace, "--type=merge", "-p", `{"spec":`+spec+`}`)
}

// awaitOutput waits until what kubectl prints has a text.
func awaitOutput(t *testing.T, c *kube.Cluster, want string, args ...string) {
	t.Helper()
	require.NoError(t, kube.Await(t.Context(), fleet.Timeout, fmt.Sprint(args, " to print ", want), func(ctx context.Context) error {
		out, err := c.Kubectl(ctx, args...)
		return errors.Join(err, contains(out, want))
	}))
}

// awaitPolicy waits until a root Policy has a state, and the hub's copy for the cluster has a message.
func (s *story) awaitPolicy(t *testing.T, name string, state v1alpha1.Compliance, message string) {
	t.Helper()
	require.NoError(t, kube.Await(t.Context(), fleet.Timeout, fmt.Sprint("Policy ", name, " to be ", state), func(ctx context.Context) error {
		root, err1 := governance.Read(ctx, s.Hub.Client, client.ObjectKey{Namespace: namespace, Name: name})
		replica, err2 := governance.Read(ctx, s.Hub.Client, client.ObjectKey{Namespace: cluster, Name: namespace + "." + name})
		return errors.Join(err1, err2, fleet.Expect("the root's state", root.Compliant, string(state)), contains(replica.Messages(), message))
	}))
}

func contains(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("%q does not have %q", text, part)
	}
	return nil
}
