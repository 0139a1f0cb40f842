package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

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
		h.expect(t, "status", exit.BadAnswer, "\neast +apps/prod +Pending .* StaleStatus")
	}
}

func TestStatusShowsEachClustersAgent(t *testing.T) {
	h := newFakeHub()
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "gitops-policy-addon", Name: "gitops-policy-manager"}}
	deployment.Spec.Template.Spec.Containers = []corev1.Container{{Name: "manager", Args: []string{"--agent-image=agent:2"}}}
	h.others = append(h.others, deployment)
	h.target.Spec.AgentImage, h.target.Status.Revision = "agent:1", "r1"
	h.target.Status.Agent = v1alpha1.AgentInfo{Version: "v1\x1b[2J", Image: "agent:1"}
	assert.NotContains(t, h.expect(t, "status", exit.OK, `AGENT.*\neast .* v1[^,]*,Waiting .*still to be given it: 1`), "\x1b")

	h.forbidden = []runtime.Object{&appsv1.DeploymentList{}}
	assert.NotContains(t, h.expect(t, "status", exit.OK, "east .* v1"), "Waiting")

	h.target.Spec.AgentImage = "agent:2"
	h.expect(t, "status -o json", exit.OK, `"agentVersion": "v1.*"agentUpdate": "Updating"`)

	h.forbidden, h.target.Status.Agent = nil, v1alpha1.AgentInfo{Version: "v2", Image: "agent:2"}
	h.expect(t, "status", exit.OK, "east .* v2 +Compliant\n$")
}

func TestATargetThatHasNotAnsweredIsNeverGreen(t *testing.T) {
	h := newFakeHub()
	h.target.Generation++
	h.expect(t, "status", exit.BadAnswer, "\neast +apps/prod +Pending .* StaleStatus")
	h.expect(t, "wait apps/prod", exit.Timeout, "east is Pending")

	t.Log("a hold is in the spec, so it is known at once")
	h.target.Spec.Hold = &v1alpha1.Hold{Reason: v1alpha1.ReasonTemplateFailed}
	h.expect(t, "status", exit.BadAnswer, "\neast +apps/prod +Pending,Stalled .* TemplateFailed")
}
