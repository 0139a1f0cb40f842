package status

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/clitest"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

func TestWhatWaitWaitsFor(t *testing.T) {
	type policy = v1alpha1.GitOpsPolicy
	stall := func(p *policy) {
		p.Status.Conditions = append(p.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue, Message: "stuck"})
	}
	for name, tc := range map[string]struct {
		edit    func(*policy)
		want    string
		stalled bool
	}{
		"ready":            {func(*policy) {}, "^$", false},
		"rollout complete": {func(p *policy) { clitest.WithRolloutIn(p, v1alpha1.RolloutComplete) }, "^$", false},
		"stale":            {func(p *policy) { p.Generation++ }, "not yet reported", false},
		"no clusters":      {func(p *policy) { p.Status.Clusters.Total = 0 }, "no cluster", false},
		"rolling":          {func(p *policy) { clitest.WithRolloutIn(p, v1alpha1.RolloutProgressing) }, "Progressing", false},
		"paused":           {func(p *policy) { clitest.WithRolloutIn(p, v1alpha1.RolloutPaused) }, "Paused", false},
		"not ready":        {func(p *policy) { p.Status.Conditions[0].Status = metav1.ConditionUnknown }, ".", false},
		"stalled":          {stall, "stuck", true},
		"edited to fix it": {func(p *policy) { stall(p); p.Generation++ }, "not yet reported", false},
	} {
		t.Run(name, func(t *testing.T) {
			p := clitest.ReadyPolicy()
			tc.edit(p)
			assert.Regexp(t, tc.want, policyObstacle(p))
			assert.Equal(t, tc.stalled, summarisePolicy(p).Stalled)
		})
	}
}

func TestTargetsCanContradictTheSummary(t *testing.T) {
	assert.Empty(t, targetObstacle(clitest.ReadyPolicy(), []v1alpha1.GitOpsTarget{clitest.ReportingTarget("a", v1alpha1.Compliant, "")}, operatorversion.Version{}))
	assert.Contains(t, targetObstacle(clitest.ReadyPolicy(), []v1alpha1.GitOpsTarget{clitest.ReportingTarget("a", v1alpha1.Pending, "")}, operatorversion.Version{}), "a is Pending")
	assert.Contains(t, targetObstacle(clitest.ReadyPolicy(), nil, operatorversion.Version{}), "but 0 follow it")
}
