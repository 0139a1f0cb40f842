package chart_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	hubdelivery "github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	fleetSize = 20
	account   = "gitops-policy-manager"
	timeout   = 2 * time.Minute
	// quiet is well over the longest that the manager puts off a write.
	quiet = 4 * time.Second
)

// TestManagerWithTheChartsRights runs the manager as the chart's ServiceAccount. The hub is a lone
// API server, so every write in its audit log is either the test's or the manager's.
func TestManagerWithTheChartsRights(t *testing.T) {
	ctx := t.Context()
	hub := startHub(t)
	for i := range fleetSize {
		join(t, hub, fmt.Sprint("cluster", i))
	}
	leader := metricsAddress(t)
	stop := startManager(t, hub, "--metrics-bind-address="+leader)
	awaitWorks(t, hub, `"remediationAction":"enforce"`)

	policy := &v1alpha1.GitOpsPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "hub", Name: "default"}}
	// edit returns the successful writes that an edit causes. Those to a status depend on the time, since no cluster answers.
	edit := func(spec, delivered string) map[string]int {
		before := awaitRest(t, hub)
		require.NoError(t, hub.Client.Patch(ctx, policy, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`))))
		awaitWorks(t, hub, delivered)
		changes := map[string]int{}
		for _, object := range awaitRest(t, hub).changed[len(before.changed):] {
			if object != "gitopspolicies/default/status" && object != "gitopstargets/gitops-policy/status" {
				changes[object]++
			}
		}
		return changes
	}
	twoWrites := map[string]int{"gitopstargets/gitops-policy": fleetSize, "manifestworks/" + hubdelivery.WorkName: fleetSize}
	assert.Equal(t, twoWrites, edit(`{"severity":"critical"}`, `"severity":"critical"`))
	assert.Equal(t, twoWrites, edit(`{"operator":{"channel":"next"}}`, `"channel":"next"`))
	assert.Equal(t, map[string]int{"gitopstargets/gitops-policy": fleetSize}, edit(`{"rollout":{"maxConcurrency":4}}`, `"channel":"next"`),
		"a new rollout notes each cluster's wantedRevision, and sends the clusters nothing")
	assert.Empty(t, edit(`{"rollout":{"maxConcurrency":5}}`, `"channel":"next"`))
	assert.Empty(t, edit(`{"rollout":{"paused":true}}`, `"channel":"next"`), "no cluster is in progress")

	t.Log("a fault in the agent's work does not hold back a withdrawal")
	breakAgentWorks(t, hub)
	edit(`{"remediationAction":"inform","rollout":null}`, `"remediationAction":"inform"`)

	await(t, "the hub to record that no cluster has answered", func(ctx context.Context) error {
		if err := hub.Client.Get(ctx, client.ObjectKeyFromObject(policy), policy); err != nil {
			return err
		}
		if counts := policy.Status.Clusters; counts != (v1alpha1.ClusterCounts{Total: fleetSize, Unknown: fleetSize}) {
			return fmt.Errorf("the policy counts %+v", counts)
		}
		return nil
	})
	checkMetrics(t, hub, leader)
	before := awaitRest(t, hub)

	stop()
	startManager(t, hub)
	await(t, "the new manager's watches", func(context.Context) error {
		after := audit(t, hub)
		for resource, watches := range before.watches {
			if len(after.watches[resource]) == len(watches) {
				return fmt.Errorf("none on %s", resource)
			}
		}
		return nil
	})
	assert.Empty(t, awaitRest(t, hub).writes[len(before.writes):], "a restart writes nothing")
	for resource, watches := range before.watches {
		assert.Less(t, len(watches), fleetSize/2, "%s are not watched per cluster", resource)
	}

	expireTarget(t, hub, "cluster0")
	assert.Empty(t, audit(t, hub).forbidden)
}

// The sandbox does not run OCM's webhook, so this makes the access review that the webhook makes when NilExecutorValidating is on.
func TestTheManagerMayCreateWorksWithNoExecutor(t *testing.T) {
	hub := startHub(t)
	mayExecuteAs := func(ctx context.Context, executor string) bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:hub:" + account,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: "execute-as", Group: workv1.GroupName, Resource: "manifestworks", Namespace: "cluster0", Name: executor,
			},
		}}
		require.NoError(t, hub.Client.Create(ctx, review))
		return review.Status.Allowed
	}
	await(t, "the right to execute as the work agent", func(ctx context.Context) error {
		if !mayExecuteAs(ctx, "system:serviceaccount::klusterlet-work-sa") {
			return errors.New("it is refused")
		}
		return nil
	})
	assert.False(t, mayExecuteAs(t.Context(), "system:serviceaccount:kube-system:default"))
}

func startHub(t *testing.T) *kube.Cluster {
	hub := startBareHub(t)
	_, err := hub.Helm(t.Context(), "install", "gitops", chart, "--namespace=hub", "--create-namespace")
	require.NoError(t, err)
	return hub
}

// startBareHub returns an API server with OCM's CRDs, and no chart.
func startBareHub(t *testing.T) *kube.Cluster {
	ctx := t.Context()
	crds, err := ocm.WriteCRDs(ctx, t.TempDir())
	require.NoError(t, err)
	etcd, err := kube.StartEtcd(ctx, t.TempDir())
	require.NoError(t, err)
	t.Cleanup(etcd.Stop)
	hub, err := kube.Start(ctx, etcd, kube.Options{
		Name: "hub", Dir: t.TempDir(), Audit: true, CRDPaths: []string{crds.Hub},
		AddToScheme: []func(*runtime.Scheme) error{ocm.AddToScheme, v1alpha1.AddToScheme},
	})
	require.NoError(t, err)
	t.Cleanup(hub.Stop)
	return hub
}

// join adds a cluster whose add-on names the default policy, as OCM would leave it.
func join(t *testing.T, hub *kube.Cluster, name string) {
	ctx := t.Context()
	require.NoError(t, hub.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	require.NoError(t, hub.Client.Create(ctx, &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	owner := &addonv1beta1.ClusterManagementAddOn{}
	require.NoError(t, hub.Client.Get(ctx, client.ObjectKey{Name: v1alpha1.AddOnName}, owner))
	config := owner.Spec.DefaultConfigs[0]
	addOn := &addonv1beta1.ManagedClusterAddOn{
		ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: owner.Name, OwnerReferences: []metav1.OwnerReference{{
			APIVersion: addonv1beta1.GroupVersion.String(), Kind: "ClusterManagementAddOn", Name: owner.Name, UID: owner.UID,
		}}},
		Spec: addonv1beta1.ManagedClusterAddOnSpec{Configs: []addonv1beta1.AddOnConfig{config}},
	}
	require.NoError(t, hub.Client.Create(ctx, addOn))
	addOn.Status.ConfigReferences = []addonv1beta1.ConfigReference{{
		ConfigGroupResource: config.ConfigGroupResource,
		DesiredConfig:       &addonv1beta1.ConfigSpecHash{ConfigReferent: config.ConfigReferent},
	}}
	require.NoError(t, hub.Client.Status().Update(ctx, addOn))
}

func startManager(t *testing.T, hub *kube.Cluster, args ...string) (stop func()) {
	program, err := tools.Program(t.Context(), "manager")
	require.NoError(t, err)
	kubeconfig, err := hub.ServiceAccountKubeconfig(t.Context(), "hub", account)
	require.NoError(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	cmd := exec.CommandContext(ctx, program, "--kubeconfig="+kubeconfig, "--namespace=hub", "--leader-elect")
	cmd.Args = append(cmd.Args, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = timeout
	cmd.Stderr = t.Output()
	require.NoError(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		cancel()
		assert.ErrorIs(t, cmd.Wait(), context.Canceled, "the manager exits cleanly when it is interrupted")
	})
	t.Cleanup(stop)
	return stop
}

func await(t *testing.T, what string, check func(context.Context) error) {
	t.Helper()
	require.NoError(t, kube.Await(t.Context(), timeout, what, check))
}

// breakAgentWorks gives one cluster a malformed registries annotation, and another a deployment config that does not exist.
func breakAgentWorks(t *testing.T, hub *kube.Cluster) {
	ctx := t.Context()
	_, err := hub.Kubectl(ctx, "annotate", "managedcluster", "cluster1", clusterv1.ClusterImageRegistriesAnnotationKey+"={")
	require.NoError(t, err)
	_, err = hub.Kubectl(ctx, "patch", "managedclusteraddon", "-n", "cluster2", v1alpha1.AddOnName, "--subresource=status", "--type=json", "-p",
		`[{"op":"add","path":"/status/configReferences/-","value":{"group":"addon.open-cluster-management.io","resource":"addondeploymentconfigs",`+
			`"desiredConfig":{"namespace":"hub","name":"missing","specHash":""}}}]`)
	require.NoError(t, err)
	for _, cluster := range []string{"cluster1", "cluster2"} {
		await(t, "the agent's work of "+cluster+" to fail", func(ctx context.Context) error {
			addOn := &addonv1beta1.ManagedClusterAddOn{}
			if err := hub.Client.Get(ctx, client.ObjectKey{Namespace: cluster, Name: v1alpha1.AddOnName}, addOn); err != nil {
				return err
			}
			if !meta.IsStatusConditionFalse(addOn.Status.Conditions, addonv1beta1.ManagedClusterAddOnManifestApplied) {
				return fmt.Errorf("its conditions are %v", addOn.Status.Conditions)
			}
			return nil
		})
	}
}

func awaitWorks(t *testing.T, hub *kube.Cluster, content string) {
	await(t, "works with "+content, func(ctx context.Context) error {
		var works workv1.ManifestWorkList
		if err := hub.Client.List(ctx, &works); err != nil {
			return err
		}
		encoded, err := json.Marshal(works)
		if n := strings.Count(string(encoded), content); err == nil && n != fleetSize {
			return fmt.Errorf("%d of %d have it", n, fleetSize)
		}
		return err
	})
}

// expireTarget deletes an add-on, and moves the start of its target's retention into the past.
func expireTarget(t *testing.T, hub *kube.Cluster, cluster string) {
	addOn := &addonv1beta1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: v1alpha1.AddOnName}}
	require.NoError(t, hub.Client.Delete(t.Context(), addOn))
	key, target := client.ObjectKey{Namespace: cluster, Name: v1alpha1.TargetName}, &v1alpha1.GitOpsTarget{}
	await(t, "the target to be orphaned", func(ctx context.Context) error {
		if err := hub.Client.Get(ctx, key, target); err != nil {
			return err
		}
		orphaned := meta.FindStatusCondition(target.Status.Conditions, v1alpha1.ConditionOrphaned)
		if orphaned == nil {
			return fmt.Errorf("its conditions are %v", target.Status.Conditions)
		}
		orphaned.LastTransitionTime = metav1.NewTime(time.Now().Add(-24 * time.Hour))
		return hub.Client.Status().Update(ctx, target)
	})
	await(t, "the target to be deleted", func(ctx context.Context) error {
		if err := hub.Client.Get(ctx, key, target); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("%s still exists", key)
	})
}

// requests is what the manager has asked of the hub, apart from its leader election.
type requests struct {
	writes, forbidden []string
	// changed has the resource, name and subresource of each write that succeeded.
	changed []string
	// watches has the audit IDs for each resource, retries included.
	watches map[string]sets.Set[string]
}

func audit(t *testing.T, hub *kube.Cluster) requests {
	content, err := os.ReadFile(hub.AuditLogPath())
	require.NoError(t, err)
	r := requests{watches: map[string]sets.Set[string]{}}
	for line := range strings.Lines(string(content)) {
		if !strings.HasSuffix(line, "\n") {
			break
		}
		var event struct {
			AuditID, Verb, RequestURI string
			User                      struct{ Username string }
			ObjectRef                 struct{ Resource, Name, Subresource string }
			ResponseStatus            struct{ Code int }
		}
		require.NoError(t, json.Unmarshal([]byte(line), &event))
		switch request := event.Verb + " " + event.RequestURI; {
		case !strings.HasSuffix(event.User.Username, account):
		case event.ResponseStatus.Code == http.StatusForbidden:
			r.forbidden = append(r.forbidden, request)
		case event.Verb == "watch":
			r.watches[event.ObjectRef.Resource] = sets.New(event.AuditID).Union(r.watches[event.ObjectRef.Resource])
		case event.Verb != "get" && event.Verb != "list" && event.ObjectRef.Resource != "leases" && event.ObjectRef.Resource != "events":
			r.writes = append(r.writes, request)
			if object := event.ObjectRef; event.ResponseStatus.Code < http.StatusMultipleChoices {
				r.changed = append(r.changed, path.Join(object.Resource, object.Name, object.Subresource))
			}
		}
	}
	return r
}

func awaitRest(t *testing.T, hub *kube.Cluster) requests {
	last, since := audit(t, hub), time.Now()
	await(t, "the manager to stop writing", func(context.Context) error {
		if now := audit(t, hub); len(now.writes) != len(last.writes) {
			last, since = now, time.Now()
		}
		if time.Since(since) < quiet {
			return fmt.Errorf("it has made %d writes", len(last.writes))
		}
		return nil
	})
	return last
}
