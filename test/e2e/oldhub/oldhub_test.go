// Package oldhub_test runs the add-on on a hub with the CRDs of OCM 0.15, on which ACM 2.13 is built,
// and then upgrades that hub. The test reads the add-on API as v1alpha1, without the product's conversion.
//
// The steps build on one another, so select the whole test with -run. Set OCM_BIN_DIR to the programs
// of OCM 0.15 to run it on those.
package oldhub_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/ocmapi"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
)

const (
	examples = "../../../examples/per-cluster"
	// movedNamespace is where the example of a deployment config puts the agent.
	movedNamespace = "gitops-policy-agent"
	note           = "edited"
	// otherCluster has only a namespace and an add-on.
	otherCluster = "cluster1"
)

// placementValues attach the default policy by a Placement, with a deployment config of the chart's.
var placementValues = []string{
	"--set=installStrategy=Placements", "--set=environments=null", "--set=agent.deploymentConfig.agentInstallNamespace=" + movedNamespace,
	"--set=defaultPolicy.clusterInfo.data.note=" + note,
}

func TestOldHub(t *testing.T) {
	dir, err := os.MkdirTemp("", "gitops-oldhub-")
	require.NoError(t, err)
	t.Log("The fleet's logs are in", dir, "until the test has passed.")
	f, err := fleet.Start(t.Context(), fleet.Options{Dir: dir, OldOCM: true, Audit: true, Clusters: []fleet.ClusterSpec{{Name: cluster, NoOLM: true}}})
	require.NoError(t, err)
	t.Cleanup(func() {
		f.Stop()
		if !t.Failed() {
			assert.NoError(t, os.RemoveAll(dir))
		}
	})
	s := suite{f}
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"the chart's default policy reaches a hosted cluster", s.deliver},
		{"the examples apply, and one moves the agent", s.applyExamples},
		{"an edit arrives although another cluster's status cannot be decoded", s.editBesideBadStatus},
		{"the plugin reads the hub", s.runPlugin},
		{"a restart writes nothing", s.restartAtRest},
		{"both works go with the add-on", s.removeAddOn},
		{"a Placement brings the add-on back", s.attachByPlacement},
		{"the manager and the chart follow an upgrade of the hub", s.upgradeHub},
		{"the hub refused none of the manager's requests", s.nothingRefused},
	} {
		if !t.Run(step.name, step.run) {
			t.Log(f.Hub.Dump(t.Context(), "clustermanagementaddons", "managedclusteraddons", "gitopstargets"))
			t.FailNow()
		}
	}
}

// deliver starts from the target that a hub has stored for a hosted cluster which it used to hold.
func (s suite) deliver(t *testing.T) {
	require.NotContains(t, s.kubectl(t, "api-versions"), string(ocmapi.V1beta1))
	require.NoError(t, s.InstallChart(t.Context()))
	addOn := &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{
		Namespace: cluster, Name: v1alpha1.AddOnName, Annotations: map[string]string{addonv1alpha1.HostingClusterNameAnnotationKey: "host"},
	}}
	manager, err := s.Hub.Kubelet.AwaitProgram(t.Context(), "manager")
	require.NoError(t, err)
	require.NoError(t, manager.Pause())
	require.NoError(t, s.Hub.Client.Create(t.Context(), addOn))
	require.NoError(t, s.Hub.Client.Create(t.Context(), &v1alpha1.GitOpsTarget{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: v1alpha1.TargetName},
		Spec: v1alpha1.GitOpsTargetSpec{
			Policy: v1alpha1.PolicyReference(policy), AddOnUID: addOn.UID,
			Hold: &v1alpha1.Hold{Reason: "HostedModeUnsupported", Message: "the agent cannot run in hosted mode"},
		},
	}))
	require.NoError(t, manager.Resume())

	s.awaitAnswer(t, "")
	s.awaitWorks(t, ocmapi.V1alpha1, "", ocm.AddOnNamespace)
	target, err := s.AwaitTarget(t.Context(), cluster)
	require.NoError(t, err)
	assert.Nil(t, target.Spec.Hold)
}

func (s suite) applyExamples(t *testing.T) {
	s.kubectl(t, "create", "namespace", otherCluster)
	s.kubectl(t, "create", "namespace", "cluster2")
	s.kubectl(t, "apply", "--dry-run=server", "--filename", examples)
	s.kubectl(t, "apply", "--filename", examples+"/deployment-config.yaml")
	s.awaitWorks(t, ocmapi.V1alpha1, "", movedNamespace)
	old := client.ObjectKey{Namespace: ocm.AddOnNamespace, Name: "gitops-policy-agent"}
	require.NoError(t, fleet.AwaitGone[appsv1.Deployment](t.Context(), s.Clusters[0].Client, old))
}

func (s suite) editBesideBadStatus(t *testing.T) {
	s.kubectl(t, "apply", "--filename", examples+"/addon.yaml")
	// The API server accepts a lower-case time, and Go does not.
	s.kubectl(t, "patch", "managedclusteraddon", v1alpha1.AddOnName, "--namespace", otherCluster, "--subresource=status", "--type=merge",
		`--patch={"status":{"conditions":[{"type":"Bad","status":"True","reason":"Bad","message":"","lastTransitionTime":"2026-01-01t00:00:00z"}]}}`)
	s.restartManager(t)
	s.plugin(t, exit.BadAnswer, "", "status")
	require.NoError(t, s.InstallChart(t.Context(), "--set=defaultPolicy.clusterInfo.data.note="+note))
	_, err := fleet.Await(t.Context(), s.Clusters[0].Client, client.ObjectKey{Name: v1alpha1.InstallName}, func(install *v1alpha1.GitOpsInstall) error {
		return fleet.Expect("the note", install.Spec.ClusterInfo.Data["note"], note)
	})
	require.NoError(t, err)
	// OCM's own controllers cannot read the bad status, and go on only once it is gone.
	s.kubectl(t, "delete", "--filename", examples+"/addon.yaml")
	s.awaitAnswer(t, note)
	s.kubectl(t, "delete", "gitopstargets", "--all", "--namespace", otherCluster)
}

func (s suite) runPlugin(t *testing.T) {
	_, err := s.AwaitPolicy(t.Context(), policy, func(p *v1alpha1.GitOpsPolicy) error {
		return fleet.Expect("its clusters", p.Status.Clusters, v1alpha1.ClusterCounts{Total: 1, NonCompliant: 1})
	})
	require.NoError(t, err)
	assert.Regexp(t, cluster+`.*NonCompliant`, s.plugin(t, exit.BadAnswer, "", "status"))
	assert.Contains(t, s.plugin(t, exit.BadAnswer, "", "why", cluster), v1alpha1.ReasonOLMNotFound)
	proposal := `{apiVersion: gitops.open-cluster-management.io/v1alpha1, kind: GitOpsPolicy,
		metadata: {namespace: gitops-policy-addon, name: default}, spec: {remediationAction: enforce, severity: critical}}`
	assert.Contains(t, s.plugin(t, exit.OK, proposal, "plan", "-f", "-"), "1 cluster: "+cluster)
	s.plugin(t, exit.OK, "", "doctor")

	// Only supportedConfigs can tell doctor which policy is the default.
	s.kubectl(t, "patch", "clustermanagementaddon", v1alpha1.AddOnName, "--type=json",
		`--patch=[{"op":"replace","path":"/spec/supportedConfigs/0/defaultConfig/name","value":"missing"}]`)
	assert.Contains(t, s.plugin(t, exit.BadAnswer, "", "doctor"), "gitops-policy-addon/missing is attached but does not exist")
	require.NoError(t, s.InstallChart(t.Context(), "--force-conflicts", "--set=defaultPolicy.clusterInfo.data.note="+note))
	s.awaitAnswer(t, note)
}

func (s suite) restartAtRest(t *testing.T) {
	require.NoError(t, s.Hub.AwaitQuiet(t.Context(), quiet, fleet.Timeout))
	start := time.Now()
	s.restartManager(t)
	require.NoError(t, s.Hub.AwaitQuiet(t.Context(), quiet, fleet.Timeout))
	// The audit log also has the writes that change nothing, as of a work that never compares equal.
	assert.Empty(t, s.requests(t, start, func(e kube.AuditEvent) bool { return e.IsWrite() && e.Resource != "leases" && e.Resource != "events" }))
}

func (s suite) removeAddOn(t *testing.T) {
	s.kubectl(t, "delete", "managedclusteraddon", v1alpha1.AddOnName, "--namespace", cluster)
	s.await(t, "the garbage collector", func(ctx context.Context) error {
		var works workv1.ManifestWorkList
		err := s.Hub.Client.List(ctx, &works)
		return errors.Join(err, fleet.Expect("the number of works", len(works.Items), 0))
	})
}

func (s suite) attachByPlacement(t *testing.T) {
	require.NoError(t, s.InstallChart(t.Context(), placementValues...))
	require.NoError(t, s.Label(t.Context(), cluster, "gitops.open-cluster-management.io/enabled=true"))
	s.awaitWorks(t, ocmapi.V1alpha1, "", movedNamespace)
	s.awaitAnswer(t, note)
}

func (s suite) upgradeHub(t *testing.T) {
	uids := func() string {
		return s.kubectl(t, "get", "clustermanagementaddons,addondeploymentconfigs,managedclusteraddons,manifestworks", "--all-namespaces",
			"--output=jsonpath={.items[*].metadata.uid}")
	}
	before := uids()
	require.NoError(t, s.OCM.UpgradeAPIs(t.Context()))
	s.awaitWorks(t, ocmapi.V1beta1, workv1.FeedbackWatchType, movedNamespace)

	require.NoError(t, s.InstallChart(t.Context(), append(placementValues, "--set=defaultPolicy.clusterInfo.data.note=upgraded")...))
	manifest, err := s.Hub.Helm(t.Context(), "get", "manifest", fleet.Release, "--namespace", fleet.Namespace)
	require.NoError(t, err)
	assert.Contains(t, manifest, string(ocmapi.V1beta1))
	s.awaitAnswer(t, "upgraded")
	assert.Equal(t, before, uids(), "Helm must not replace an object because its apiVersion has changed")
}

func (s suite) nothingRefused(t *testing.T) {
	assert.Empty(t, s.requests(t, time.Time{}, func(e kube.AuditEvent) bool {
		return e.Code == http.StatusForbidden || e.IsWrite() && (e.Code == http.StatusBadRequest || e.Code == http.StatusUnprocessableEntity)
	}))
}
