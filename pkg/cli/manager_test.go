package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/clitest"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
)

func TestNothingIsGreenWithoutALiveManager(t *testing.T) {
	for name, tc := range map[string]struct {
		edit     func(*fakeHub)
		cause    string
		waitCode int
	}{
		"uninstalled before it could release its Lease": {func(h *fakeHub) { h.management = nil }, "AddOnNotInstalled.*install", exit.BadAnswer},
		"never started": {func(h *fakeHub) { h.lease = nil }, "ManagerNotRunning.*--leader-elect", exit.Timeout},
		"shut down":     {func(h *fakeHub) { h.lease.Spec.HolderIdentity = new("") }, "ManagerNotRunning.*released.*doctor", exit.Timeout},
		"crashed": {func(h *fakeHub) { h.lease.Spec.RenewTime = new(metav1.NewMicroTime(time.Now().Add(-5 * time.Minute))) },
			"ManagerNotRunning.*last renewed.*doctor", exit.Timeout},
		"its Lease is forbidden": {func(h *fakeHub) { h.forbidden = []runtime.Object{&coordinationv1.Lease{}} }, "ManagerNotVisible.*--manager-namespace", exit.BadAnswer},
		"only a Lease in another namespace is live": {func(h *fakeHub) {
			h.management.Annotations = map[string]string{v1alpha1.Group + "/manager-namespace": "elsewhere"}
		}, "ManagerNotRunning.*elsewhere", exit.Timeout},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newFakeHub()
			tc.edit(h)
			h.expect(t, "status", exit.BadAnswer, "apps/prod +enforce +Unknown +0/1.*east +apps/prod +Unknown +1.21.0.*"+tc.cause)
			assert.NotContains(t, h.expect(t, "status -o yaml", exit.BadAnswer, "ready: false"), "compliant: Compliant")
			h.expect(t, "status --watch", exit.OK, "0/1 Compliant.*Unknown.*"+tc.cause)
			h.expect(t, "why east", exit.BadAnswer, "at: Manager.*"+tc.cause)
			h.expect(t, "wait apps/prod", tc.waitCode, "Unknown.*"+tc.cause)
			h.expect(t, "approve apps/prod --version 1.21.1 --dry-run", exit.OK, "warning: .*"+tc.cause)
			h.policy, h.target = nil, nil
			h.expect(t, "status", exit.BadAnswer, tc.cause)
		})
	}
}

func TestAPolicyDeletedWithTheChartIsUnknown(t *testing.T) {
	for _, command := range []string{"status apps/prod", "wait apps/prod"} {
		h := newFakeHub()
		h.policy = nil
		h.expect(t, command, exit.Failed, "not found")
		h.management = nil
		h.expect(t, command, exit.BadAnswer, "Unknown .AddOnNotInstalled.*install.*not found")
	}
}

func TestAManagerIsFoundInAnyNamespace(t *testing.T) {
	h := newFakeHub()
	h.lease.Namespace, h.management.Annotations = "ops", map[string]string{v1alpha1.Group + "/manager-namespace": "ops"}
	h.expect(t, "status", exit.OK, "1/1")

	t.Log("a user who may not read the ClusterManagementAddOn has to name it, unless it is the default")
	h.forbidden = []runtime.Object{h.management}
	h.expect(t, "status", exit.BadAnswer, "--manager-namespace")
	h.expect(t, "status --manager-namespace ops", exit.OK, "1/1")
	h.lease.Namespace = "gitops-policy-addon"
	h.expect(t, "status", exit.OK, "1/1")
}

func TestWaitContinuesThroughARestartOfTheManager(t *testing.T) {
	h, looks := newFakeHub(), 0
	h.onGet = func(o client.Object) {
		if lease, ok := o.(*coordinationv1.Lease); ok {
			if looks++; looks == 1 {
				lease.Spec.HolderIdentity = nil
			}
		}
	}
	h.expect(t, "wait apps/prod --timeout 30s", exit.OK, "waiting: .*ManagerNotRunning.*1/1 Compliant")
}

func TestAUserWhoMayReadOnlyPoliciesIsToldAtOnce(t *testing.T) {
	h := newFakeHub()
	clitest.WithRolloutIn(h.policy, v1alpha1.RolloutProgressing)
	h.forbidden = []runtime.Object{h.management, &v1alpha1.GitOpsTargetList{}}
	h.expect(t, "wait apps/prod", exit.Failed, "forbidden")
	h.expect(t, "status apps/prod", exit.Failed, "forbidden.*--watch")
	h.expect(t, "status apps/prod --watch", exit.OK, "1/1 Compliant")
}
