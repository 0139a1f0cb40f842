package governance_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/governance"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
)

const (
	agent   = "deployment/gitops-policy-agent"
	crd     = "crd/gitopscompliances." + v1alpha1.Group
	healthy = "Compliant; the cluster is as the policy asks"
)

func (s *story) notReached(t *testing.T) {
	s.dev.Managed.StopWorkAgent()
	require.NoError(t, s.InstallChart(t.Context(), "--values="+examples+"values.yaml"))
	s.awaitPolicy(t, chartPolicy, v1alpha1.NonCompliant, "check if you have the CRD deployed")

	metadata := s.onHub(t, "get", "policy", chartTemplate.Name, "-n", cluster, "-o=jsonpath={.metadata.annotations}{.metadata.labels}")
	assert.Contains(t, metadata, "CM-2 Baseline Configuration, CM-6 Configuration Settings")
	assert.NotContains(t, metadata, "app.kubernetes.io/instance", "an Argo CD that tracks by this label would prune the copy")

	s.onHub(t, "create", "secret", "generic", "apps-repository", "-n", namespace, "--from-literal=password=hunter2")
	s.onHub(t, "apply", "-f", examples+"repository-credentials.yaml")
	// With pruning, the shortest lapse of the dependency would cost the Secret.
	s.onHub(t, "patch", "policy", credentials, "-n", namespace, "--type=json",
		"-p", `[{"op": "replace", "path": "/spec/policy-templates/0/objectDefinition/spec/pruneObjectBehavior", "value": "DeleteAll"}]`)
	s.awaitPolicy(t, credentials, v1alpha1.Pending, "Dependencies were not satisfied")
}

// rights gives the cluster a second framework, as a cluster has that hosts another's add-ons.
func (s *story) rights(t *testing.T) {
	s.onCluster(t, "create", "namespace", "hosted")
	s.onCluster(t, "create", "deployment", "governance-policy-framework", "-n", "hosted", "--image=framework", "--replicas=0")
	require.NoError(t, s.dev.Managed.GoOnline(t.Context()))
	awaitOutput(t, s.dev.Cluster.Cluster, "system:serviceaccount:hosted:default",
		"get", "events", "-A", "--field-selector=reason=PolicyFrameworkLacksRights")
	assert.Empty(t, s.onCluster(t, "get", crd, "-o=jsonpath={.metadata.labels}"))

	s.onCluster(t, "create", "clusterrolebinding", "hosted", "--clusterrole=gitops-policy-framework", "--serviceaccount=hosted:default")
	awaitOutput(t, s.dev.Cluster.Cluster, `policy-type":"template"`, "get", crd, "-o=jsonpath={.metadata.labels}")
}

func (s *story) installed(t *testing.T) {
	s.awaitPolicy(t, chartPolicy, v1alpha1.Compliant, healthy)
	s.awaitPolicy(t, credentials, v1alpha1.Compliant, "apps-repository")
	assert.Equal(t, base64.StdEncoding.EncodeToString([]byte("hunter2")), s.secret(t, "{.data.password}"))
	s.secretUID = s.secret(t, "{.metadata.uid}")
}

func (s *story) upgrade(t *testing.T) {
	require.NoError(t, s.Hub.Apply(t.Context(), `
apiVersion: policy.open-cluster-management.io/v1beta1
kind: PolicyAutomation
metadata: {name: ticket, namespace: dev-apps}
spec:
  policyRef: gitops-dev
  mode: once
  automationDef: {name: open-a-ticket, secret: ansible}
`))
	policies := dynamic.NewForConfigOrDie(s.Hub.Config).Resource(schema.FromAPIVersionAndKind(governance.APIVersion, "").GroupVersion().WithResource("policies"))
	watch, err := policies.Namespace(namespace).Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + chartPolicy})
	require.NoError(t, err)
	defer watch.Stop()

	require.NoError(t, s.Publish(t.Context(), fleet.NextCatalog()))
	_, err = s.AwaitTarget(t.Context(), cluster, fleet.Installed(fleet.NextLatestVersion), fleet.Is(v1alpha1.Compliant))
	require.NoError(t, err)
	var states []string
	for timeout := time.After(fleet.Timeout); len(states) < 3; {
		select {
		case event, open := <-watch.ResultChan():
			require.True(t, open, "the watch ended")
			state, _, _ := unstructured.NestedString(event.Object.(*unstructured.Unstructured).Object, "status", "compliant")
			states = slices.Compact(append(states, state))
		case <-timeout:
			require.FailNow(t, "the root Policy did not come back", "%v", states)
		}
	}
	assert.Equal(t, []string{"Compliant", "Pending", "Compliant"}, states)
	s.awaitPolicy(t, chartPolicy, v1alpha1.Compliant, healthy)

	s.onCluster(t, "delete", "pods", "-n", ocm.AddOnNamespace, "--all", "--timeout=1m")
	awaitOutput(t, s.Hub.Cluster, "Pending; AgentStopped", "get", "policy", chartTemplate.Name, "-n", cluster, "-o=jsonpath={.status.details[0].history}")
	s.awaitPolicy(t, chartPolicy, v1alpha1.Compliant, healthy)
	assert.Empty(t, s.onHub(t, "get", "ansiblejobs", "-A", "-o=name"))
}

func (s *story) failure(t *testing.T) {
	s.editPolicy(t, `{"operator": {"channel": "absent"}}`)
	s.awaitPolicy(t, chartPolicy, v1alpha1.NonCompliant, v1alpha1.ReasonChannelNotFound)
	awaitOutput(t, s.Hub.Cluster, cluster, "get", "ansiblejobs", "-n", namespace, "-o=jsonpath={.items[*].spec.extra_vars.target_clusters}")
	s.editPolicy(t, `{"operator": {"channel": "latest"}}`)
	s.awaitPolicy(t, chartPolicy, v1alpha1.Compliant, healthy)
}

func (s *story) held(t *testing.T) {
	s.editPolicy(t, `{"clusterInfo": {"environment": "{{hub fromConfigMap \"\" \"absent\" \"key\" hub}}"}}`)
	s.awaitPolicy(t, chartPolicy, v1alpha1.NonCompliant, v1alpha1.ReasonTemplateFailed)
	assert.Equal(t, "Compliant", s.onCluster(t, "get", "gitopsinstall", "cluster", "-o=jsonpath={.status.compliant}"))
	s.editPolicy(t, `{"clusterInfo": null, "operator": {"minVersion": "1.30.0"}}`)
	s.awaitPolicy(t, chartPolicy, v1alpha1.NonCompliant, v1alpha1.ReasonBelowMinVersion)
	s.editPolicy(t, `{"operator": {"minVersion": null}}`)
	s.awaitPolicy(t, chartPolicy, v1alpha1.Compliant, healthy)
}

func (s *story) differences(t *testing.T) {
	s.onCluster(t, "create", "configmap", "settings", "--from-literal=token=old-hunter2")
	s.editPolicy(t, `{"remediationAction": "inform", "operator": {"config": {"env": [{"name": "TOKEN", "value": "hunter2"}]}}, "objects": {"items": [
		{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "default"}, "data": {"token": "hunter2"}}]}}`)
	s.awaitPolicy(t, chartPolicy, v1alpha1.NonCompliant, v1alpha1.ReasonNotEnforced)
	versions := func() string {
		return s.onCluster(t, "get", "gitopsinstalls,subscriptions.operators.coreos.com,argocds", "-A", "-o=jsonpath={.items[*].metadata.uid} {.items[*].metadata.generation}") +
			s.onCluster(t, "get", "configmap", "settings", "-o=jsonpath={.data}")
	}
	before := versions()

	s.onHub(t, "patch", "policy", chartPolicy, "-n", namespace, "--type=merge", "-p", `{"spec": {"remediationAction": "Enforce"}}`)
	awaitOutput(t, s.dev.Cluster.Cluster, "Enforce", "get", "gitopscompliance", chartTemplate.Name, "-n", cluster, "-o=jsonpath={.spec.remediationAction}")
	s.onCluster(t, "delete", "gitopscompliance", chartTemplate.Name, "-n", cluster)
	template, err := fleet.Await(t.Context(), s.dev.Client, chartTemplate, func(c *v1alpha1.GitOpsCompliance) error {
		return errors.Join(fleet.Expect("the reason", c.Status.Reason, v1alpha1.ReasonNotEnforced), fleet.Expect("the generation", c.Status.ObservedGeneration, c.Generation))
	})
	require.NoError(t, err)
	assert.Equal(t, before, versions())

	states := map[string]string{}
	for _, related := range template.Status.RelatedObjects {
		states[related.Object.Kind] = fmt.Sprint(related.Compliant, " ", related.Properties.Diff)
	}
	assert.Regexp(t, `^NonCompliant update Subscription .*\(config\)`, states["Subscription"])
	assert.Regexp(t, `^NonCompliant update ConfigMap default/settings \(data.token\)`, states["ConfigMap"])
	assert.Subset(t, states, map[string]string{"InstallPlan": "Compliant ", "ClusterServiceVersion": "Compliant ", "ArgoCD": "Compliant "})
	status, err := json.Marshal(template.Status)
	require.NoError(t, err)
	assert.NotContains(t, string(status), "hunter2")

	s.editPolicy(t, `{"remediationAction": "enforce", "operator": {"config": null}, "objects": null}`)
	s.awaitPolicy(t, chartPolicy, v1alpha1.Compliant, healthy)
}

// frameworkError undoes a bad edit, which leaves the template on the cluster as it always was.
func (s *story) frameworkError(t *testing.T) {
	const edit = `[{"op": "replace", "path": "/spec/policy-templates/0/objectDefinition/spec/require", "value": %q}]`
	s.onHub(t, "patch", "policy", chartPolicy, "-n", namespace, "--type=json", "-p", fmt.Sprintf(edit, "Raedy"))
	s.awaitPolicy(t, chartPolicy, v1alpha1.NonCompliant, `Unsupported value: "Raedy"`)
	s.onHub(t, "patch", "policy", chartPolicy, "-n", namespace, "--type=json", "-p", fmt.Sprintf(edit, "Ready"))
	s.awaitPolicy(t, chartPolicy, v1alpha1.Compliant, healthy)
}

// agentGone freezes the agent while the cluster is cut off from the hub, so that the agent cannot say that it stops.
func (s *story) agentGone(t *testing.T) {
	require.NoError(t, s.dev.Managed.GoOffline(t.Context()))
	program, err := s.dev.Kubelet.AwaitProgram(t.Context(), "agent")
	require.NoError(t, err)
	require.NoError(t, program.Pause())
	longAgo := time.Now().Add(-6 * time.Minute).UTC().Format(metav1.RFC3339Micro)
	s.onCluster(t, "patch", "lease", "gitops-policy-agent", "-n", ocm.AddOnNamespace, "--type=merge", "-p", fmt.Sprintf(`{"spec": {"renewTime": %q}}`, longAgo))
	s.awaitPolicy(t, chartPolicy, v1alpha1.NonCompliant, "has not run for 5 minutes")

	program.Kill()
	require.NoError(t, s.dev.Managed.GoOnline(t.Context()))
	s.awaitPolicy(t, chartPolicy, v1alpha1.Compliant, "the agent is running")
}

func (s *story) removal(t *testing.T) {
	s.onHub(t, "delete", "clustermanagementaddon", v1alpha1.AddOnName, "--timeout=2m")
	s.onHub(t, "delete", "managedclusteraddon", v1alpha1.AddOnName, "-n", cluster, "--ignore-not-found", "--timeout=2m")
	s.onCluster(t, "wait", agent, "clusterrole/gitops-policy-agent", "-n", ocm.AddOnNamespace, "--for=delete", "--timeout=2m")
	s.awaitPolicy(t, chartPolicy, v1alpha1.NonCompliant, "the agent is missing")

	// An edit makes the framework go over the dependent Policy again.
	s.onHub(t, "patch", "policy", credentials, "-n", namespace, "--type=json",
		"-p", `[{"op": "replace", "path": "/spec/policy-templates/0/objectDefinition/spec/severity", "value": "low"}]`)
	awaitOutput(t, s.dev.Cluster.Cluster, "low", "get", "configurationpolicy", credentials, "-n", cluster, "-o=jsonpath={.spec.severity}")
	s.awaitPolicy(t, credentials, v1alpha1.Compliant, "apps-repository")
	log, err := os.ReadFile(filepath.Join(s.dev.Dir, "governance-policy-framework-addon.log"))
	require.NoError(t, err)
	assert.NotContains(t, string(log), "Error cleaning up templates", "the framework could not list a labelled kind")
}
