// Package outage_test runs the manager and the agent with their real lease timings, on a hub that
// manages itself.
package outage_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
)

const (
	outage        = 55 * time.Second
	leaseDuration = 137 * time.Second
)

var leases = map[string]client.ObjectKey{
	"manager": {Namespace: fleet.Namespace, Name: fleet.ManagerName},
	"agent":   {Namespace: ocm.AddOnNamespace, Name: fleet.AgentName},
}

type hub struct {
	*fleet.Fleet
	t *testing.T
}

func TestLeadersOutlastAnUpgradeAndAnOutage(t *testing.T) {
	ctx := t.Context()
	f, err := fleet.Start(ctx, fleet.Options{Dir: t.TempDir(), Clusters: []fleet.ClusterSpec{{Name: ocm.LocalCluster}}})
	require.NoError(t, err)
	t.Cleanup(f.Stop)
	h := hub{f, t}
	f.Hub.Kubelet.UseRealLeases()
	require.NoError(t, f.InstallChart(ctx))
	require.NoError(t, f.Hub.Client.Create(ctx, &addonv1beta1.ManagedClusterAddOn{
		ObjectMeta: metav1.ObjectMeta{Namespace: ocm.LocalCluster, Name: v1alpha1.AddOnName},
	}))
	h.awaitCompliant()
	require.NoError(t, f.Hub.AwaitQuiet(ctx, 5*time.Second, fleet.Timeout))
	healthySince := h.healthySince()

	t.Log("In an upgrade, each old pod releases its Lease, and the cluster's record of its health stays.")
	before := map[string]*coordinationv1.Lease{"manager": h.lease("manager"), "agent": h.lease("agent")}
	require.NoError(t, f.InstallChart(ctx, "--set=image.tag=next"))
	// Only the new manager upgrades the agent.
	for _, program := range []string{"manager", "agent"} {
		began := time.Now()
		h.lease(program, func(l *coordinationv1.Lease) error {
			return fleet.Expect("a new holder", holder(l) != "" && holder(l) != holder(before[program]), true)
		})
		assert.Less(t, time.Since(began), leaseDuration-30*time.Second, "the %s's Lease had to expire", program)
	}
	h.awaitRenewals()
	assert.Equal(t, healthySince, h.healthySince())

	t.Log("Both outlast an outage of the API server.")
	ends := map[string]<-chan struct{}{}
	for _, program := range f.Hub.Kubelet.Programs() {
		ends[program.Name] = program.Done()
	}
	require.Len(t, ends, len(leases))
	f.Hub.APIServer.Kill()
	time.Sleep(outage)
	require.NoError(t, f.Hub.StartAPIServer(ctx))
	h.awaitRenewals()
	for name, end := range ends {
		select {
		case <-end:
			assert.Fail(t, "the outage ended the "+name)
		default:
		}
	}
	h.awaitCompliant()
}

func holder(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

func (h hub) lease(program string, checks ...fleet.Check[coordinationv1.Lease]) *coordinationv1.Lease {
	h.t.Helper()
	lease, err := fleet.Await(h.t.Context(), h.Hub.Client, leases[program], checks...)
	require.NoError(h.t, err)
	return lease
}

func (h hub) awaitRenewals() {
	h.t.Helper()
	since := time.Now()
	for program := range leases {
		lease := h.lease(program, func(l *coordinationv1.Lease) error {
			return fleet.Expect("renewed", l.Spec.RenewTime.After(since), true)
		})
		assert.Equal(h.t, leaseDuration, time.Duration(*lease.Spec.LeaseDurationSeconds)*time.Second)
	}
}

func (h hub) awaitCompliant() {
	h.t.Helper()
	_, err := h.AwaitTarget(h.t.Context(), ocm.LocalCluster, fleet.Is(v1alpha1.Compliant))
	require.NoError(h.t, err)
}

// healthySince returns the agent's record, as it has reached the hub.
func (h hub) healthySince() time.Time {
	h.t.Helper()
	work := &workv1.ManifestWork{}
	require.NoError(h.t, h.Hub.Client.Get(h.t.Context(), client.ObjectKey{Namespace: ocm.LocalCluster, Name: delivery.WorkName}, work))
	install := feedback.Decode(nil, work).Install
	require.NotNil(h.t, install)
	require.NotNil(h.t, install.Status.HealthySince)
	return install.Status.HealthySince.Time
}
