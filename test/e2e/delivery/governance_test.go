package delivery_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/governance"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
)

const agent = "deployment/gitops-policy-agent"

// awaitMirror waits until an environment's root Policy has a state, for a cause that its message names.
func (s *story) awaitMirror(t *testing.T, environment, state, message string) {
	t.Helper()
	key := client.ObjectKey{Namespace: environment + "-apps", Name: "gitops-" + environment}
	await(t, key.String()+" to be "+state, func(ctx context.Context) error {
		report, err := s.framework.Sync(ctx, key)
		if err != nil {
			return err
		}
		require.NotContains(t, report.Message, "failure processing the custom message")
		root := &unstructured.Unstructured{Object: map[string]any{"apiVersion": governance.APIVersion, "kind": "Policy"}}
		if err := s.Hub.Client.Get(ctx, key, root); err != nil {
			return err
		}
		summary, _, err := unstructured.NestedString(root.Object, "status", "compliant")
		return errors.Join(err, contains(report.Message, message),
			fleet.Expect("the cluster's state", report.Compliant, state), fleet.Expect("the root's state", summary, state))
	})
}

func (s *story) notReached(t *testing.T) {
	s.local.Managed.StopWorkAgent()
	require.NoError(t, s.InstallChart(t.Context(), governanceValues))
	s.awaitMirror(t, "dev", "NonCompliant", "GitOpsInstall")

	assert.Equal(t, "policy.policy.open-cluster-management.io/dev-apps.gitops-dev", s.kubectl(t, "get", "policies", "-n", cluster, "-o=name"))
	metadata := s.kubectl(t, "get", "policy", "dev-apps.gitops-dev", "-n", cluster, "-o=jsonpath={.metadata.annotations}{.metadata.labels}")
	assert.Contains(t, metadata, "CM-2 Baseline Configuration, CM-6 Configuration Settings")
	assert.NotContains(t, metadata, "app.kubernetes.io/instance", "an Argo CD that tracks by this label would prune the copy")
}

func (s *story) automation(t *testing.T) {
	require.NoError(t, s.Hub.Apply(t.Context(), `
apiVersion: policy.open-cluster-management.io/v1beta1
kind: PolicyAutomation
metadata: {name: ticket, namespace: dev-apps}
spec:
  policyRef: gitops-dev
  mode: once
  automationDef: {name: open-a-ticket, secret: ansible}
`))
	await(t, "an AnsibleJob for the cluster", func(ctx context.Context) error {
		out, err := s.Hub.Kubectl(ctx, "get", "ansiblejobs", "-n", "dev-apps", "-o=jsonpath={.items[*].spec.extra_vars.target_clusters}")
		return errors.Join(err, contains(out, cluster))
	})
}

func (s *story) installed(t *testing.T) {
	require.NoError(t, s.local.Managed.GoOnline(t.Context()))
	s.awaitMirror(t, "dev", "Compliant", "found as specified")
	assert.Equal(t, "Compliant", s.kubectl(t, "get", "gitopsinstall", "cluster", "-o=jsonpath={.status.compliant}"))
}

// informed has prod report that the cluster is on dev's channel.
func (s *story) informed(t *testing.T) {
	require.NoError(t, s.MoveToSet(t.Context(), cluster, "prod"))
	s.awaitMirror(t, "prod", "NonCompliant", fleet.PinnedChannel)
	require.NoError(t, s.MoveToSet(t.Context(), cluster, "dev"))
	s.awaitMirror(t, "dev", "Compliant", "found as specified")
}

func (s *story) stale(t *testing.T) {
	s.awaitMirror(t, "dev", "Compliant", "found as specified")
	s.local.Managed.StopWorkAgent()
	s.kubectl(t, "scale", agent, "-n", ocm.AddOnNamespace, "--replicas=0")
	s.awaitMirror(t, "dev", "NonCompliant", "deployments [gitops-policy-agent] found but not as specified")
	s.kubectl(t, "wait", "pods", "-n", ocm.AddOnNamespace, "--all", "--for=delete", "--timeout=1m")

	// An agent that is ready but does nothing, in a namespace of the cluster's own choice.
	s.kubectl(t, "create", "namespace", "agents")
	require.NoError(t, s.Hub.Apply(t.Context(), `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gitops-policy-agent
  namespace: agents
  labels: {app.kubernetes.io/name: gitops-policy-agent}
spec:
  selector: {matchLabels: {app: idle}}
  template:
    metadata: {labels: {app: idle}}
    spec: {containers: [{name: idle, image: idle}]}
`))
	s.awaitMirror(t, "dev", "Compliant", "in namespace agents")

	s.kubectl(t, "patch", "gitopsinstall", "cluster", "--type=merge", "-p", `{"spec":{"severity":"low"}}`)
	s.awaitMirror(t, "dev", "NonCompliant", "gitopsinstalls [cluster] found but not as specified")
	assert.Equal(t, "Compliant", s.kubectl(t, "get", "gitopsinstall", "cluster", "-o=jsonpath={.status.compliant}"))
}

func (s *story) cannotEnforce(t *testing.T) {
	const enforce = `{"spec":{"remediationAction":"enforce"}}`
	s.kubectl(t, "patch", "policy", "gitops-dev", "-n", "dev-apps", "--type=merge", "-p", enforce)
	s.kubectl(t, "wait", "policy", "dev-apps.gitops-dev", "-n", cluster, "--for=jsonpath={.spec.remediationAction}=enforce", "--timeout=1m")
	s.kubectl(t, "delete", "gitopsinstall", "cluster", "--wait=false")
	s.awaitMirror(t, "dev", "NonCompliant", "gitopsinstalls [cluster] not found")
	assert.Equal(t, "inform", s.kubectl(t, "get", "configurationpolicy", "gitops-policy-dev", "-n", cluster, "-o=jsonpath={.spec.remediationAction}"))

	// Even without InformOnly, the real controller has nothing that it could create.
	s.kubectl(t, "patch", "configurationpolicy", "gitops-policy-dev", "-n", cluster, "--type=merge", "-p", enforce)
	await(t, "the API server to refuse the controller", func(ctx context.Context) error {
		out, err := s.Hub.Kubectl(ctx, "get", "configurationpolicy", "gitops-policy-dev", "-n", cluster, "-o=jsonpath={.status.history[*].message}")
		return errors.Join(err, contains(out, `spec.remediationAction: Unsupported value`))
	})
	assert.Empty(t, s.kubectl(t, "get", "gitopsinstalls", "-o=name"))
}
