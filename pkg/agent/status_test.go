package agent

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestStatusSumsUpTheWorstFinding(t *testing.T) {
	const yes, no, unknown = metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown
	install := &v1alpha1.GitOpsInstall{}
	for _, tc := range []struct {
		outcome    plan.Outcome
		compliant  v1alpha1.Compliance
		own, ready metav1.ConditionStatus
	}{
		{plan.Blocked, v1alpha1.NonCompliant, no, no},
		{plan.Failing, v1alpha1.NonCompliant, no, no},
		{plan.Unknown, v1alpha1.NonCompliant, unknown, unknown},
		{plan.Progressing, v1alpha1.Pending, no, no},
		{plan.Held, v1alpha1.Compliant, no, yes},
		{plan.Noted, v1alpha1.Compliant, yes, yes},
	} {
		setStatus(install, map[string]plan.Finding{
			v1alpha1.ConditionOperatorReady:    plan.Found(plan.Met, "Fine", "fine"),
			v1alpha1.ConditionOperatorUpToDate: plan.Found(tc.outcome, "Cause", "the\x1b cause"),
		})
		conditions := install.Status.Conditions
		ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
		assert.Equal(t, tc.compliant, install.Status.Compliant)
		assert.Equal(t, tc.ready, ready.Status)
		assert.Contains(t, ready.Message, "the\uFFFD cause")
		assert.Equal(t, tc.own, meta.FindStatusCondition(conditions, v1alpha1.ConditionOperatorUpToDate).Status)
		assert.Equal(t, tc.outcome == plan.Blocked, meta.FindStatusCondition(conditions, v1alpha1.ConditionStalled) != nil)
		assert.Nil(t, meta.FindStatusCondition(conditions, v1alpha1.ConditionClusterInfoReady))
	}
}
