// Package upgrade_test upgrades the add-on of a running fleet from an earlier release, which it
// builds from this repository's history, to the checkout.
package upgrade_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

// oldCommit is the oldest release that users may upgrade from. It has the GitOpsInstall in the agent's ManifestWork.
const oldCommit = "1c35a2eb83139bdfea7b430af66dacfd960adadd"

const (
	oldImage, newImage = "gitops-policy-addon:old", "gitops-policy-addon:new"

	// Prod runs the first version. The second has been promoted, and fails on prod's canary. The third soaks on staging.
	running, promoted, soaking = "1.20.0", "1.20.1", "1.20.2"

	values = `
installStrategy: Placements
environments:
- name: staging
  policy:
    remediationAction: enforce
    operator: {channel: latest, upgradeApproval: Automatic}
    rollout: {minSuccessTime: 1s}
- name: prod
  policy:
    remediationAction: enforce
    operator: {channel: latest, upgradeApproval: Automatic}
    rollout: {canaries: {matchLabels: {canary: "true"}}, %s}
`
)

var (
	stagingPolicy = client.ObjectKey{Namespace: "staging-apps", Name: "staging"}
	prodPolicy    = client.ObjectKey{Namespace: "prod-apps", Name: "prod"}
	installKey    = client.ObjectKey{Name: v1alpha1.InstallName}
	compliant     = fleet.Is(v1alpha1.Compliant)
)

type story struct {
	*fleet.Fleet
	t   *testing.T
	old tools.Release
	// staging is the hub itself. The others are in prod.
	staging, canary, waiting, offline *fleet.Cluster
}

func TestAnUpgradeInAHaltedRollout(t *testing.T) {
	s := start(t)
	s.haltRollout()
	require.NoError(t, s.offline.Managed.GoOffline(t.Context()))
	s.target(s.offline, fleet.Because(v1alpha1.ReasonClusterOffline))

	pods, soak := s.argoCDPods(), s.soakEnd()
	guard := s.startGuard()

	s.step("the add-on is upgraded while one cluster is offline")
	s.upgrade()
	for _, c := range []*fleet.Cluster{s.staging, s.canary, s.waiting} {
		s.awaitNewAgent(c)
	}
	s.agentRuns(s.offline, oldImage)
	require.NoError(t, guard.violations())

	s.step("that cluster comes back")
	require.NoError(t, s.offline.Managed.GoOnline(t.Context()))
	s.awaitNewAgent(s.offline)
	require.NoError(t, s.Hub.AwaitQuiet(t.Context(), 5*time.Second, fleet.Timeout))
	require.NoError(t, guard.violations())
	s.awaitHalt()
	for _, c := range s.Clusters {
		assert.Equal(t, guard.targets[c.Name].Spec.Install.Revision, s.target(c).Status.Revision, "the revision of %s", c.Name)
	}
	for _, c := range []*fleet.Cluster{s.staging, s.waiting} {
		assert.Equal(t, guard.targets[c.Name].Status.HealthySince, s.target(c).Status.HealthySince, "the soak of %s", c.Name)
	}
	assert.Equal(t, soak, s.soakEnd())
	assert.Equal(t, pods, s.argoCDPods())

	s.step("the rollout goes on once the canary has recovered")
	s.canary.Kubelet.Fix(olm.ArgoCDImage(promoted))
	for _, c := range []*fleet.Cluster{s.waiting, s.offline} {
		s.await("the guard to see an approval on "+c.Name, func(context.Context) error {
			return fleet.Expect("whether it has", strings.Contains(fmt.Sprint(guard.violations()), approval(c, olm.CSVName(olm.GitOpsPackage, promoted))), true)
		})
	}
}

func catalog(versions ...string) olm.Catalog {
	return olm.RedHatCatalog(olm.GitOps(olm.Chain("latest", versions...)))
}

func start(t *testing.T) *story {
	old, err := tools.BuildRelease(t.Context(), oldCommit)
	require.NoError(t, err)
	dir, err := os.MkdirTemp("", "gitops-upgrade-")
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the logs are in", dir)
			return
		}
		require.NoError(t, os.RemoveAll(dir))
	})
	f, err := fleet.Start(t.Context(), fleet.Options{Dir: dir, Catalog: new(catalog(running)), Clusters: []fleet.ClusterSpec{
		{Name: ocm.LocalCluster, Set: "staging"},
		{Name: "canary", Set: "prod", Labels: map[string]string{"canary": "true"}},
		{Name: "waiting", Set: "prod"},
		{Name: "offline", Set: "prod"},
	}})
	require.NoError(t, err)
	t.Cleanup(func() {
		defer f.Stop()
		if t.Failed() {
			t.Log(f.Hub.Dump(t.Context(), "gitopspolicies", "gitopstargets"))
		}
	})
	for _, c := range f.Clusters {
		c.Kubelet.AddImage(oldImage, old.Programs)
	}
	return &story{Fleet: f, t: t, old: old, staging: f.Clusters[0], canary: f.Clusters[1], waiting: f.Clusters[2], offline: f.Clusters[3]}
}

// haltRollout has the old release bring the fleet to a halt in prod, with a newer version soaking on staging.
func (s *story) haltRollout() {
	ctx := s.t.Context()
	s.step("the old release installs the operator")
	require.NoError(s.t, s.staging.Publish(ctx, catalog(running, promoted)))
	s.installOld("minSuccessTime: 1s")
	s.target(s.staging, compliant, fleet.Installed(promoted))
	for _, c := range []*fleet.Cluster{s.canary, s.waiting, s.offline} {
		s.target(c, compliant, fleet.Installed(running))
	}
	s.policy(prodPolicy, fleet.RolloutIs(v1alpha1.RolloutComplete))

	s.step("one version is promoted and fails on the canary, and the next starts to soak")
	const rollout = "minSuccessTime: %s, progressDeadline: %s, promoteFrom: {namespace: staging-apps, name: staging, soakTime: %s}"
	s.installOld(fmt.Sprintf(rollout, "1s", "30m", "1s"))
	s.policy(prodPolicy, fleet.Promoted(promoted))
	// The canary looks healthy until its new operator has rolled Argo CD.
	s.installOld(fmt.Sprintf(rollout, "30m", "30m", "24h"))
	s.policy(prodPolicy)
	s.canary.Kubelet.Crash(olm.ArgoCDImage(promoted))
	require.NoError(s.t, s.Publish(ctx, catalog(running, promoted, soaking)))
	s.target(s.canary, fleet.Installed(promoted), fleet.Because(v1alpha1.ReasonWorkloadsNotReady))
	s.installOld(fmt.Sprintf(rollout, "1s", "10s", "24h"))
	s.awaitArgoCD(s.staging, soaking)
	s.awaitArgoCD(s.canary, promoted)
	for _, c := range s.Clusters {
		require.NoError(s.t, c.OLM.AwaitInstalled(ctx))
	}
	require.NoError(s.t, s.Hub.AwaitQuiet(ctx, 3*time.Second, fleet.Timeout))
	s.awaitHalt()
	for _, c := range s.Clusters {
		s.agentRuns(c, oldImage)
		require.Equal(s.t, []string{"addon-gitops-policy-deploy-0"}, s.worksWithInstall(c))
	}
}

func (s *story) awaitHalt() {
	s.t.Helper()
	s.target(s.staging, compliant, fleet.Installed(soaking))
	s.target(s.canary, fleet.Installed(promoted), fleet.Because(v1alpha1.ReasonWorkloadsNotReady))
	for _, c := range []*fleet.Cluster{s.waiting, s.offline} {
		s.target(c, fleet.Installed(running), fleet.Offered(promoted), fleet.Because(v1alpha1.ReasonWaitingForRollout))
	}
	s.policy(stagingPolicy, fleet.RolloutIs(v1alpha1.RolloutComplete))
	s.policy(prodPolicy, haltedByCanary, fleet.Promoted(promoted), fleet.PromotionIs(v1alpha1.ReasonSoaking))
}

func (s *story) valuesFile() string { return filepath.Join(s.Dir, "values.yaml") }

// installOld installs the old chart, with more fields in prod's rollout.
func (s *story) installOld(rollout string) {
	s.t.Helper()
	require.NoError(s.t, os.WriteFile(s.valuesFile(), fmt.Appendf(nil, values, rollout), 0o600))
	require.NoError(s.t, s.InstallChartFrom(s.t.Context(), s.old.Chart, "--values", s.valuesFile(), "--set", "image.tag=old"))
}

// upgrade runs the commands of docs/install.md, with the values that the old chart has.
func (s *story) upgrade() {
	ctx := s.t.Context()
	root, err := tools.RepoRoot()
	require.NoError(s.t, err)
	crds, err := s.Hub.Helm(ctx, "show", "crds", filepath.Join(root, "charts", "gitops-policy-addon"))
	require.NoError(s.t, err)
	file := filepath.Join(s.Dir, "crds.yaml")
	require.NoError(s.t, os.WriteFile(file, []byte(crds), 0o600))
	_, err = s.Hub.Kubectl(ctx, "apply", "--server-side", "--force-conflicts", "-f", file)
	require.NoError(s.t, err)
	require.NoError(s.t, s.InstallChart(ctx, "--values", s.valuesFile(), "--set", "image.tag=new"))
}

// awaitNewAgent waits until the new agent reports from a cluster, and only the new work has the GitOpsInstall.
func (s *story) awaitNewAgent(c *fleet.Cluster) {
	s.t.Helper()
	s.agentRuns(c, newImage)
	s.target(c, func(t *v1alpha1.GitOpsTarget) error {
		if t.Status.Compliant == v1alpha1.ComplianceUnknown {
			return errors.New("it is Unknown")
		}
		return fleet.Expect("the image of the agent that reports", t.Status.Agent.Image, newImage)
	})
	assert.Equal(s.t, []string{delivery.WorkName}, s.worksWithInstall(c))
	_, err := fleet.Await(s.t.Context(), c.Client, installKey, func(install *v1alpha1.GitOpsInstall) error {
		if owners := install.OwnerReferences; len(owners) != 1 || !strings.HasSuffix(owners[0].Name, delivery.WorkName) {
			return fmt.Errorf("its owners are %v", owners)
		}
		return nil
	})
	require.NoError(s.t, err)
}

func (s *story) agentRuns(c *fleet.Cluster, image string) {
	s.t.Helper()
	key := client.ObjectKey{Namespace: ocm.AddOnNamespace, Name: fleet.AgentName}
	_, err := fleet.Await(s.t.Context(), c.Client, key, fleet.RolledOut, func(d *appsv1.Deployment) error {
		return fleet.Expect("the image on "+c.Name, d.Spec.Template.Spec.Containers[0].Image, image)
	})
	require.NoError(s.t, err)
}

// worksWithInstall names the ManifestWorks of a cluster that have the GitOpsInstall.
func (s *story) worksWithInstall(c *fleet.Cluster) (names []string) {
	s.t.Helper()
	var works workv1.ManifestWorkList
	require.NoError(s.t, s.Hub.Client.List(s.t.Context(), &works, client.InNamespace(c.Name)))
	for _, work := range works.Items {
		if delivery.InstallIn(&work) != nil {
			names = append(names, work.Name)
		}
	}
	return names
}

// awaitArgoCD waits until the operator has given a version to the application controller, which it rolls last of all.
func (s *story) awaitArgoCD(c *fleet.Cluster, version string) {
	s.t.Helper()
	key := client.ObjectKey{Namespace: v1alpha1.DefaultArgoCD, Name: v1alpha1.DefaultArgoCD + "-application-controller"}
	_, err := fleet.Await(s.t.Context(), c.Client, key, func(set *appsv1.StatefulSet) error {
		return errors.Join(
			fleet.Expect("the image on "+c.Name, set.Spec.Template.Spec.Containers[0].Image, olm.ArgoCDImage(version)),
			fleet.Expect("observedGeneration", set.Status.ObservedGeneration, set.Generation),
			fleet.Expect("updatedReplicas", set.Status.UpdatedReplicas, 1),
		)
	})
	require.NoError(s.t, err)
}

// argoCDPods describes the pods of Argo CD and the operator on each cluster. The restarts of those
// that crash on the canary are left out.
func (s *story) argoCDPods() map[string][]string {
	s.t.Helper()
	all := map[string][]string{}
	for _, c := range s.Clusters {
		for _, namespace := range []string{v1alpha1.DefaultArgoCD, v1alpha1.DefaultOperatorNamespace} {
			pods, err := c.Clientset.CoreV1().Pods(namespace).List(s.t.Context(), metav1.ListOptions{})
			require.NoError(s.t, err)
			require.NotEmpty(s.t, pods.Items, "the pods of %s on %s", namespace, c.Name)
			for _, pod := range pods.Items {
				var restarts int32
				for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
					if c != s.canary || status.Image != olm.ArgoCDImage(promoted) {
						restarts += status.RestartCount
					}
				}
				all[c.Name] = append(all[c.Name], fmt.Sprintf("%s %s, %d restarts", pod.Name, pod.UID, restarts))
			}
		}
	}
	return all
}

// soakEnd returns the time at which prod says that the version on staging will be promoted.
func (s *story) soakEnd() string {
	s.t.Helper()
	policy := s.policy(prodPolicy, fleet.PromotionIs(v1alpha1.ReasonSoaking))
	message := meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionPromoted).Message
	end := regexp.MustCompile(`\d{4}-\d\d-\d\d.\d\d:\d\d(:\d\d)?`).FindString(message)
	require.NotEmpty(s.t, end, message)
	return end
}

func (s *story) step(what string) {
	s.t.Helper()
	s.t.Log(time.Now().Format(time.TimeOnly), what)
}

func (s *story) await(what string, check func(context.Context) error) {
	s.t.Helper()
	require.NoError(s.t, kube.Await(s.t.Context(), fleet.Timeout, what, check))
}

func (s *story) target(c *fleet.Cluster, checks ...fleet.Check[v1alpha1.GitOpsTarget]) *v1alpha1.GitOpsTarget {
	s.t.Helper()
	found, err := s.AwaitTarget(s.t.Context(), c.Name, checks...)
	require.NoError(s.t, err)
	return found
}

func (s *story) policy(key client.ObjectKey, checks ...fleet.Check[v1alpha1.GitOpsPolicy]) *v1alpha1.GitOpsPolicy {
	s.t.Helper()
	found, err := s.AwaitPolicy(s.t.Context(), key, checks...)
	require.NoError(s.t, err)
	return found
}
