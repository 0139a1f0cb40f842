package cli

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
)

func TestStatusSaysWhatAClusterWaitsFor(t *testing.T) {
	for reason, want := range map[string]string{
		v1alpha1.ReasonWaitingForAdmission: "Compliant .* WaitingForAdmission .*the upgrade waits",
		v1alpha1.ReasonWaitingForWindow:    "Compliant .* WaitingForWindow .*the upgrade waits",
		v1alpha1.ReasonUpgradeHeld:         "Compliant .* Compliant ",
	} {
		h := newFakeHub()
		h.target.Status.Conditions = append(h.target.Status.Conditions,
			metav1.Condition{Type: v1alpha1.ConditionOperatorUpToDate, Status: metav1.ConditionFalse, Reason: reason, Message: "the upgrade waits"})
		h.expect(t, "status -o wide", exit.OK, "\neast +apps/prod +"+want)
		h.target.Generation++
		h.expect(t, "status", exit.BadAnswer, "\neast +apps/prod +Unknown .* StaleStatus")
	}
}
