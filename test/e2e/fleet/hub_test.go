package fleet_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	managerName = "gitops-policy-manager"
	optInLabel  = "gitops.open-cluster-management.io/enabled"
	available   = addonv1beta1.ManagedClusterAddOnConditionAvailable

	// settled is how long nothing has to change before a test believes that nothing is about to.
	settled = 2 * time.Second
)

var (
	defaultPolicy = client.ObjectKey{Namespace: fleet.Namespace, Name: "default"}
	// pinnedPolicy is the one in examples/per-cluster/own-policy.yaml.
	pinnedPolicy = client.ObjectKey{Namespace: fleet.Namespace, Name: "pinned-on-infra"}
)

type (
	targetCheck = fleet.Check[v1alpha1.GitOpsTarget]
	addOnCheck  = fleet.Check[addonv1beta1.ManagedClusterAddOn]
	policyCheck = fleet.Check[v1alpha1.GitOpsPolicy]
)

func example(t *testing.T, path string) string {
	t.Helper()
	root, err := tools.RepoRoot()
	require.NoError(t, err)
	return filepath.Join(root, "examples", path)
}

// kubectl runs a command on the hub.
func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := f.Hub.Kubectl(t.Context(), args...)
	require.NoError(t, err)
	return out
}

// patchSpec merges JSON into the spec of an object on the hub.
func patchSpec(t *testing.T, resource string, key client.ObjectKey, spec string) {
	t.Helper()
	kubectl(t, "patch", resource, key.Name, "--namespace="+key.Namespace, "--type=merge", `--patch={"spec":`+spec+`}`)
}

// setNote changes a policy in a way that shows in its clusters' cluster-gitops-info, as the key "note".
func setNote(t *testing.T, policy client.ObjectKey, note string) {
	t.Helper()
	patchSpec(t, "gitopspolicy", policy, fmt.Sprintf(`{"clusterInfo":{"data":{"note":%q}}}`, note))
}

func setAPIServerURL(t *testing.T, c *fleet.Cluster, url string) {
	t.Helper()
	configs := "null"
	if url != "" {
		configs = fmt.Sprintf(`[{"url":%q}]`, url)
	}
	patchSpec(t, "managedcluster", client.ObjectKey{Name: c.Name}, `{"managedClusterClientConfigs":`+configs+`}`)
}

func awaitTarget(t *testing.T, c *fleet.Cluster, checks ...targetCheck) *v1alpha1.GitOpsTarget {
	t.Helper()
	target, err := f.AwaitTarget(t.Context(), c.Name, checks...)
	require.NoError(t, err)
	return target
}

// awaitCompliant waits until the hub says that a cluster runs a version under a policy, and checks on the cluster that it does.
func awaitCompliant(t *testing.T, c *fleet.Cluster, policy client.ObjectKey, version string) *v1alpha1.GitOpsTarget {
	t.Helper()
	target := awaitTarget(t, c, fleet.Follows(policy), fleet.Is(v1alpha1.Compliant), fleet.Installed(version))
	require.Equal(t, target.Spec.Install.Revision, target.Status.Revision)
	_, err := c.AwaitOperator(t.Context(), version)
	require.NoError(t, err)
	return target
}

func awaitAddOn(t *testing.T, c *fleet.Cluster, checks ...addOnCheck) *addonv1beta1.ManagedClusterAddOn {
	t.Helper()
	addOn, err := f.AwaitAddOn(t.Context(), c.Name, checks...)
	require.NoError(t, err)
	return addOn
}

func awaitNoAddOn(t *testing.T, c *fleet.Cluster) {
	t.Helper()
	require.NoError(t, fleet.AwaitGone[addonv1beta1.ManagedClusterAddOn](t.Context(), f.Hub.Client, fleet.AddOnKey(c.Name)))
}

func awaitPolicy(t *testing.T, key client.ObjectKey, checks ...policyCheck) *v1alpha1.GitOpsPolicy {
	t.Helper()
	policy, err := f.AwaitPolicy(t.Context(), key, checks...)
	require.NoError(t, err)
	return policy
}

func awaitQuietHub(t *testing.T) {
	t.Helper()
	require.NoError(t, f.Hub.AwaitQuiet(t.Context(), settled, fleet.Timeout))
}

// condition describes a condition. An empty reason matches any, and the message need only contain the words.
type condition struct {
	kind   string
	status metav1.ConditionStatus
	reason string
	words  string
}

func (want condition) in(conditions []metav1.Condition) error {
	got := meta.FindStatusCondition(conditions, want.kind)
	if got == nil || got.Status != want.status || want.reason != "" && got.Reason != want.reason || !strings.Contains(got.Message, want.words) {
		return fmt.Errorf("no condition matches %+v", want)
	}
	return nil
}

func targetHas(want condition) targetCheck {
	return func(t *v1alpha1.GitOpsTarget) error { return want.in(t.Status.Conditions) }
}

func addOnHas(want condition) addOnCheck {
	return func(a *addonv1beta1.ManagedClusterAddOn) error { return want.in(a.Status.Conditions) }
}

func policyHas(want condition) policyCheck {
	return func(p *v1alpha1.GitOpsPolicy) error { return want.in(p.Status.Conditions) }
}

func sumsUp(compliance v1alpha1.Compliance, counts v1alpha1.ClusterCounts) policyCheck {
	return func(p *v1alpha1.GitOpsPolicy) error {
		if err := fleet.Expect("compliant", p.Status.Compliant, compliance); err != nil {
			return err
		}
		return fleet.Expect("clusters", p.Status.Clusters, counts)
	}
}

func managerRequests(t *testing.T, since time.Time) []kube.AuditEvent {
	t.Helper()
	requests, err := f.Hub.AuditEvents(kube.ServiceAccountUser(fleet.Namespace, managerName), since)
	require.NoError(t, err)
	return requests
}

// managerWrites lists the manager's writes, but for those of leader election.
func managerWrites(t *testing.T, since time.Time) []string {
	t.Helper()
	var writes []string
	for _, request := range managerRequests(t, since) {
		election := request.Namespace == fleet.Namespace && (request.Resource == "leases" || request.Resource == "events")
		if request.IsWrite() && !election {
			writes = append(writes, request.String())
		}
	}
	return writes
}

// requireNoForbidden checks the chart's RBAC. An uninstall takes that away before the manager has
// ended, so only the requests since the last one count.
func requireNoForbidden(t *testing.T) {
	t.Helper()
	requests := managerRequests(t, lastUninstall)
	require.NotEmpty(t, requests)
	for _, request := range requests {
		require.NotEqual(t, http.StatusForbidden, request.Code, "%s at %s", request, request.Time)
	}
}

// requireSilentRestart restarts the manager, and requires that the new one takes over and writes nothing.
func requireSilentRestart(t *testing.T) {
	t.Helper()
	ctx := t.Context()
	awaitQuietHub(t)
	manager, err := f.Hub.Kubelet.AwaitProgram(ctx, "manager")
	require.NoError(t, err)
	key := client.ObjectKey{Namespace: fleet.Namespace, Name: managerName}
	before, err := fleet.Await[coordinationv1.Lease](ctx, f.Hub.Client, key)
	require.NoError(t, err)

	since := time.Now()
	manager.Stop()
	_, err = fleet.Await(ctx, f.Hub.Client, key, func(lease *coordinationv1.Lease) error {
		holder := ptr.Deref(lease.Spec.HolderIdentity, "")
		return fleet.Expect("a new leader", holder != "" && holder != ptr.Deref(before.Spec.HolderIdentity, ""), true)
	})
	require.NoError(t, err)
	_, err = f.Hub.Kubelet.AwaitProgram(ctx, "manager")
	require.NoError(t, err)
	require.NoError(t, f.Hub.AwaitQuiet(ctx, 2*settled, fleet.Timeout))
	require.Empty(t, managerWrites(t, since))
}
