// Package migration_test moves running clusters from Policies to the add-on.
package migration_test

import (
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
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

const (
	home     = v1alpha1.DefaultOperatorNamespace
	policies = "../../../pkg/cli/importer/testdata/environments"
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
	require.NoError(t, c.AwaitArgoCDOn(t.Context(), corev1.LabelOSStable))
	// The operator rolls Dex once more, just after it has created it.
	require.NoError(t, c.AwaitQuiet(t.Context(), 5*time.Second, fleet.Timeout))
	var found []string
	for _, namespace := range []string{home, v1alpha1.DefaultArgoCD} {
		list := &corev1.PodList{}
		require.NoError(t, c.Client.List(t.Context(), list, client.InNamespace(namespace)))
		require.NotEmpty(t, list.Items, "the pods of %s", namespace)
		for _, pod := range list.Items {
			found = append(found, pod.Name+" "+string(pod.UID))
		}
	}
	return found
}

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
	before := map[string][]string{}
	for _, c := range f.Clusters {
		_, err := c.AwaitOperator(ctx, versions[c.Name])
		require.NoError(t, err)
		before[c.Name] = pods(t, c)
	}

	manifests, values := filepath.Join(dir, "gitops.yaml"), filepath.Join(dir, "attach.yaml")
	streams, _, stdout, stderr := genericiooptions.NewTestIOStreams()
	code := cli.Run(ctx, []string{"kubectl-gitops", "import", "--kubeconfig", hub.Kubeconfig, "-f", policies, "--values-file", values}, streams)
	require.Equal(t, exit.OK, code, stderr.String())
	assert.Contains(t, stderr.String(), "Policy gitops-dev: retire it")
	require.NoError(t, os.WriteFile(manifests, stdout.Bytes(), 0o600))
	require.NoError(t, f.InstallChart(ctx))
	kubectl(t, hub, "apply", "--validate=strict", "-f", manifests)
	require.NoError(t, f.InstallChart(ctx, "-f", values))

	compliant := func(c *fleet.Cluster, action v1alpha1.RemediationAction) {
		t.Helper()
		_, err := f.AwaitTarget(ctx, c.Name, fleet.Follows(client.ObjectKey{Namespace: c.Name + "-apps", Name: "gitops-" + c.Name}),
			fleet.Is(v1alpha1.Compliant), fleet.Installed(versions[c.Name]), func(target *v1alpha1.GitOpsTarget) error {
				if target.Spec.Install == nil || target.Status.Revision != target.Spec.Install.Revision {
					return errors.New("the cluster has not reported on its spec")
				}
				return fleet.Expect("the action", target.Spec.Install.RemediationAction, action)
			})
		require.NoError(t, err)
	}
	compliant(dev, v1alpha1.Enforce)
	compliant(prod, v1alpha1.Inform)
	kubectl(t, hub, "patch", "gitopspolicy", "gitops-prod", "-n", "prod-apps", "--type=merge", "-p", `{"spec": {"remediationAction": "enforce"}}`)
	compliant(prod, v1alpha1.Enforce)
	assert.Equal(t, "Manual", kubectl(t, dev.Cluster.Cluster, "get", "subscriptions", "-A", "-o=jsonpath={.items[*].spec.installPlanApproval}"),
		"the agent is now the approver")
	assert.Equal(t, "dev.example.com", kubectl(t, dev.Cluster.Cluster, "get", "configmap", v1alpha1.ClusterInfoName, "-n", home, "-o=jsonpath={.data.domain}"))
	for _, c := range f.Clusters {
		assert.ElementsMatch(t, before[c.Name], pods(t, c), c.Name)
	}

	// Each environment treats the next release as it did before.
	require.NoError(t, f.Publish(ctx, fleet.NextCatalog()))
	_, err = f.AwaitTarget(ctx, "dev", fleet.Installed(fleet.NextLatestVersion))
	require.NoError(t, err)
	_, err = f.AwaitTarget(ctx, "prod", fleet.Installed(fleet.PinnedVersion), fleet.Offered(fleet.NextPinnedVersion), fleet.Is(v1alpha1.Compliant))
	require.NoError(t, err)
	assert.ElementsMatch(t, before["prod"], pods(t, prod))
}
