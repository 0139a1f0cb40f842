// Package migration_test moves running clusters from Policies to the add-on.
package migration_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/governance"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

const (
	home     = v1alpha1.DefaultOperatorNamespace
	overlays = "testdata/policies/overlays/"
	// The fleet's own instance of Argo CD.
	instance, instanceNamespace = "platform", "platform-cd"
)

func kubectl(t *testing.T, c *kube.Cluster, args ...string) string {
	t.Helper()
	out, err := c.Kubectl(t.Context(), args...)
	require.NoError(t, err)
	return out
}

// pods returns the name and UID of each pod of the operator and of Argo CD, once all have settled.
func pods(t *testing.T, c *fleet.Cluster) []string {
	t.Helper()
	namespaces := []string{home, instanceNamespace}
	kubectl(t, c.Cluster.Cluster, "wait", "argocd", instance, "-n", instanceNamespace, "--for=jsonpath={.status.phase}=Available", "--timeout="+fleet.Timeout.String())
	// Only prod has the default instance too.
	if c.Name == "prod" {
		require.NoError(t, c.AwaitArgoCDOn(t.Context(), corev1.LabelOSStable))
		namespaces = append(namespaces, v1alpha1.DefaultArgoCD)
	}
	// The operator rolls Dex once more, just after it has created it.
	require.NoError(t, c.AwaitQuiet(t.Context(), 5*time.Second, fleet.Timeout))
	var found []string
	for _, namespace := range namespaces {
		list := &corev1.PodList{}
		require.NoError(t, c.Client.List(t.Context(), list, client.InNamespace(namespace)))
		require.NotEmpty(t, list.Items, "the pods of %s", namespace)
		for _, pod := range list.Items {
			found = append(found, pod.Name+" "+string(pod.UID))
		}
	}
	return found
}

// binding returns the UID, the role and the subjects of the fleet's ClusterRoleBinding.
func binding(t *testing.T, c *fleet.Cluster) string {
	t.Helper()
	return kubectl(t, c.Cluster.Cluster, "get", "clusterrolebinding", "platform-reads", "-o=jsonpath={.metadata.uid} {.roleRef} {.subjects}")
}

// The fleet's Policies are Kustomize overlays, bound through a PolicySet. The Policy framework does not run, so the test
// applies what they would have left on the clusters.
func TestImportedPoliciesTakeOverWithNoPodRestarted(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	f, err := fleet.Start(ctx, fleet.Options{Dir: dir, Clusters: []fleet.ClusterSpec{{Name: "dev", Set: "dev"}, {Name: "prod", Set: "prod"}}})
	require.NoError(t, err)
	defer f.Stop()
	defer func() {
		if t.Failed() {
			t.Log(f.Hub.Dump(ctx, "gitopspolicies", "gitopstargets", "placements"))
		}
	}()
	hub, dev, prod := f.Hub.Cluster, f.Cluster("dev"), f.Cluster("prod")
	versions := map[string]string{"dev": fleet.LatestVersion, "prod": fleet.PinnedVersion}

	// What the Policies left behind, and a person's approval of the install in prod.
	require.NoError(t, governance.InstallHubCRDs(ctx, hub))
	kubectl(t, hub, "apply", "-f", "testdata/hub.yaml")
	for _, c := range f.Clusters {
		left, err := os.ReadFile("testdata/" + c.Name + ".yaml")
		require.NoError(t, err)
		require.NoError(t, c.Apply(ctx, strings.ReplaceAll(string(left), "API_SERVER_URL", strconv.Quote(c.APIServerURL()))))
	}
	kubectl(t, prod.Cluster.Cluster, "wait", "subscription", v1alpha1.DefaultPackage, "-n", home,
		"--for=jsonpath={.status.installPlanRef.name}", "--timeout="+fleet.Timeout.String())
	for plan := range strings.FieldsSeq(kubectl(t, prod.Cluster.Cluster, "get", "installplans", "-n", home, "-o=name")) {
		kubectl(t, prod.Cluster.Cluster, "patch", plan, "-n", home, "--type=merge", "-p", `{"spec": {"approved": true}}`)
	}
	for _, c := range f.Clusters {
		_, err := c.AwaitOperator(ctx, versions[c.Name])
		require.NoError(t, err)
		kubectl(t, c.Cluster.Cluster, "apply", "-f", "testdata/instance.yaml")
	}
	before, bindings := map[string][]string{}, map[string]string{}
	for _, c := range f.Clusters {
		before[c.Name], bindings[c.Name] = pods(t, c), binding(t, c)
	}

	manifests, values := filepath.Join(dir, "gitops.yaml"), filepath.Join(dir, "attach.yaml")
	streams, _, stdout, stderr := genericiooptions.NewTestIOStreams()
	code := cli.Run(ctx, []string{"kubectl-gitops", "import", "--kubeconfig", hub.Kubeconfig,
		"-f", overlays + "dev", "-f", overlays + "prod", "--values-file", values}, streams)
	require.Equal(t, exit.OK, code, stderr.String())
	assert.Regexp(t, `platform-reads.*is inform.*subjects`, stderr.String())
	assert.Regexp(t, `gitops-operator.*retire it`, stderr.String())
	assert.Regexp(t, `gitops-instance.*retire it`, stderr.String())
	assert.NotRegexp(t, `gitops-credentials.*retire it`, stderr.String(), "its Secret is not taken over")
	require.NoError(t, os.WriteFile(manifests, stdout.Bytes(), 0o600))
	require.NoError(t, f.InstallChart(ctx))
	kubectl(t, hub, "apply", "--validate=strict", "-f", manifests)
	require.NoError(t, f.InstallChart(ctx, "-f", values))
	for _, c := range f.Clusters {
		assert.Equal(t, "CIS Kubernetes", kubectl(t, hub, "get", "policies.policy.open-cluster-management.io", "-n", c.Name+"-apps",
			`-o=jsonpath={.items[*].metadata.annotations.policy\.open-cluster-management\.io/standards}`), "%s stays in the Governance view", c.Name)
	}

	compliant := func(c *fleet.Cluster, action v1alpha1.RemediationAction) {
		t.Helper()
		target, err := f.AwaitTarget(ctx, c.Name, fleet.Follows(client.ObjectKey{Namespace: c.Name + "-apps", Name: "gitops-operator"}),
			fleet.Is(v1alpha1.Compliant), fleet.Installed(versions[c.Name]), func(target *v1alpha1.GitOpsTarget) error {
				if target.Spec.Install == nil || target.Status.Revision != target.Spec.Install.Revision {
					return errors.New("the cluster has not reported on its spec")
				}
				return fleet.Expect("the action", target.Spec.Install.RemediationAction, action)
			})
		require.NoError(t, err)
		health := meta.FindStatusCondition(target.Status.Conditions, v1alpha1.ConditionArgoCDReady)
		require.NotNil(t, health)
		assert.Equal(t, v1alpha1.ReasonWorkloadsReady, health.Reason)
		assert.Equal(t, instanceNamespace+"/"+instance, kubectl(t, hub, "get", "gitopspolicy", "gitops-operator", "-n", c.Name+"-apps",
			"-o=jsonpath={.spec.argoCD.namespace}/{.spec.argoCD.name}"))
	}
	compliant(dev, v1alpha1.Enforce)
	// Prod's Policy merged the binding's subjects, which the agent would replace. So a person enforces, once it complies.
	compliant(prod, v1alpha1.Inform)
	kubectl(t, hub, "patch", "gitopspolicy", "gitops-operator", "-n", "prod-apps", "--type=merge", "-p", `{"spec": {"remediationAction": "enforce"}}`)
	compliant(prod, v1alpha1.Enforce)
	assert.Equal(t, "Manual", kubectl(t, dev.Cluster.Cluster, "get", "subscriptions", "-A", "-o=jsonpath={.items[*].spec.installPlanApproval}"),
		"the agent is now the approver")
	assert.Equal(t, "dev.example.com", kubectl(t, dev.Cluster.Cluster, "get", "configmap", v1alpha1.ClusterInfoName, "-n", home, "-o=jsonpath={.data.domain}"))
	for _, c := range f.Clusters {
		assert.ElementsMatch(t, before[c.Name], pods(t, c), c.Name)
		assert.Equal(t, bindings[c.Name], binding(t, c), c.Name)
	}

	// The agent now keeps the binding.
	for _, c := range f.Clusters {
		kubectl(t, c.Cluster.Cluster, "patch", "clusterrolebinding", "platform-reads", "--type=merge", "-p", `{"subjects": [{"kind": "User", "name": "other"}]}`)
		require.NoError(t, kube.Await(ctx, fleet.Timeout, "the binding to be repaired on "+c.Name, func(context.Context) error {
			return fleet.Expect("the binding", binding(t, c), bindings[c.Name])
		}))
	}

	// Each environment treats the next release as it did before.
	require.NoError(t, f.Publish(ctx, fleet.NextCatalog()))
	_, err = f.AwaitTarget(ctx, "dev", fleet.Installed(fleet.NextLatestVersion))
	require.NoError(t, err)
	_, err = f.AwaitTarget(ctx, "prod", fleet.Installed(fleet.PinnedVersion), fleet.Offered(fleet.NextPinnedVersion), fleet.Is(v1alpha1.Compliant))
	require.NoError(t, err)
	assert.ElementsMatch(t, before["prod"], pods(t, prod))
}
