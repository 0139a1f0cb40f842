package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
)

func TestAClusterDoesNotCountForItsFormerPolicy(t *testing.T) {
	for _, reason := range []string{v1alpha1.ReasonNoPolicy, v1alpha1.ReasonMultiplePolicies} {
		h, west := newFakeHub(), namedTarget("west")
		west.Spec.Hold, west.Status.Compliant, west.Status.Conditions[0].Reason = &v1alpha1.Hold{Reason: reason}, v1alpha1.Pending, reason
		h.others = append(h.others, west, clusterInSet("west", "prod"), &addonv1beta1.ManagedClusterAddOn{ObjectMeta: west.ObjectMeta})
		for _, args := range []string{"status apps/prod", "wait apps/prod", "approve apps/prod --version 1.21.1 --dry-run"} {
			assert.NotContains(t, h.expect(t, args, exit.OK, "prod"), "west")
		}
		assert.NotContains(t, h.expect(t, "why west", exit.BadAnswer, reason), "apps/prod")
		h.expect(t, "status", exit.BadAnswer, "west +- +Pending.*"+reason)
	}
}

func TestAClusterThatLostTheAddOnIsShown(t *testing.T) {
	offline := clusterInSet("west", "prod")
	offline.Spec.Taints = []clusterv1.Taint{{Key: clusterv1.ManagedClusterTaintUnreachable}}
	for name, tc := range map[string]struct {
		cluster   *clusterv1.ManagedCluster
		manual    bool
		forbidden []runtime.Object
		row       string
		code      int
	}{
		"a mistyped set":             {cluster: clusterInSet("west", "prdo"), row: "Unknown .*ClusterSetNotFound.*prdo", code: exit.BadAnswer},
		"dropped while offline":      {cluster: offline, row: "Unknown .*ClusterOffline.*tolerate", code: exit.BadAnswer},
		"the cause cannot be read":   {forbidden: []runtime.Object{&clusterv1.ManagedClusterList{}}, row: "Unknown .*AddOnRemoved.*ManagedClusters", code: exit.BadAnswer},
		"no longer selected":         {cluster: clusterInSet("west", "prod"), row: "Removed .*AddOnRemoved"},
		"detached":                   {row: "Removed .*AddOnRemoved.*ManagedCluster"},
		"its add-on deleted by hand": {cluster: clusterInSet("west", "prdo"), manual: true, row: "Removed .*AddOnRemoved"},
	} {
		t.Run(name, func(t *testing.T) {
			h, west := newFakeHub(), namedTarget("west")
			west.Status.Compliant, west.Status.Conditions[0].Reason = v1alpha1.ComplianceUnknown, v1alpha1.ReasonAddOnRemoved
			west.Status.Conditions = append(west.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionOrphaned, Status: metav1.ConditionTrue})
			h.others, h.forbidden = append(h.others, west, tc.cluster), tc.forbidden
			if tc.manual {
				h.management.Spec.InstallStrategy.Type = addonv1beta1.AddonInstallStrategyManual
			}
			for _, args := range []string{"status", "status apps/prod", "status -n apps"} {
				h.expect(t, args+" -o wide", tc.code, `west +\(was apps/prod\) +`+tc.row+".*east")
			}
			h.expect(t, "wait apps/prod", tc.code, "apps/prod")
			assert.NotContains(t, h.expect(t, "status -n other", exit.OK, ""), "west")
			assert.NotContains(t, h.expect(t, "approve apps/prod --version 1.21.1 --dry-run", exit.OK, "east"), "west")
		})
	}
}

// For a moment the policy's status only knows that the cluster is in no set that is bound.
func TestWaitNamesAMistypedSetWhileThePolicyIsStalled(t *testing.T) {
	h, west := newFakeHub(), namedTarget("west")
	west.Status.Conditions = append(west.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionOrphaned, Status: metav1.ConditionTrue})
	h.policy.Status.Conditions = append(h.policy.Status.Conditions,
		metav1.Condition{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue, Message: "create a ManagedClusterSetBinding"})
	h.expect(t, "wait apps/prod", exit.BadAnswer, "stalled: create a ManagedClusterSetBinding")
	h.others = append(h.others, west, clusterInSet("west", "prdo"))
	h.expect(t, "wait apps/prod", exit.BadAnswer, "west has dropped out.*ManagedClusterSet prdo")
}

func TestAMistypedSetIsShownAfterItsTargetHasGone(t *testing.T) {
	h := newFakeHub()
	h.others = append(h.others, clusterInSet("west", "prdo"), clusterInSet("unselected", "prod"))
	assert.NotContains(t, h.expect(t, "status", exit.BadAnswer, "west +- +Unknown.*ClusterSetNotFound"), "unselected")
	h.expect(t, "why west", exit.BadAnswer, "at: Placement.*ClusterSetNotFound.*prdo")
	h.expect(t, "why unselected", exit.BadAnswer, "NotSelected")
	h.expect(t, "status apps/prod", exit.OK, "east")
	h.forbidden = []runtime.Object{&clusterv1.ManagedClusterList{}}
	h.expect(t, "status", exit.OK, "warning: .*ManagedClusters")
}
