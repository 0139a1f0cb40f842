package cli

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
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
		"rollout complete": {func(p *policy) { withRolloutIn(p, v1alpha1.RolloutComplete) }, "^$", false},
		"stale":            {func(p *policy) { p.Generation++ }, "not yet reported", false},
		"no clusters":      {func(p *policy) { p.Status.Clusters.Total = 0 }, "no cluster", false},
		"rolling":          {func(p *policy) { withRolloutIn(p, v1alpha1.RolloutProgressing) }, "Progressing", false},
		"paused":           {func(p *policy) { withRolloutIn(p, v1alpha1.RolloutPaused) }, "Paused", false},
		"not ready":        {func(p *policy) { p.Status.Conditions[0].Status = metav1.ConditionUnknown }, ".", false},
		"stalled":          {stall, "stuck", true},
		"edited to mend":   {func(p *policy) { stall(p); p.Generation++ }, "not yet reported", false},
	} {
		t.Run(name, func(t *testing.T) {
			p := readyPolicy()
			tc.edit(p)
			assert.Regexp(t, tc.want, policyObstacle(p))
			assert.Equal(t, tc.stalled, summarisePolicy(p).Stalled)
		})
	}
}

func TestTargetsCanContradictTheSummary(t *testing.T) {
	assert.Empty(t, targetObstacle(readyPolicy(), []v1alpha1.GitOpsTarget{reportingTarget("a", v1alpha1.Compliant, "")}, operatorversion.Version{}))
	assert.Contains(t, targetObstacle(readyPolicy(), []v1alpha1.GitOpsTarget{reportingTarget("a", v1alpha1.Pending, "")}, operatorversion.Version{}), "a is Pending")
	assert.Contains(t, targetObstacle(readyPolicy(), nil, operatorversion.Version{}), "but 0 follow it")
}

func TestAnOutageIsOutlastedOnlyOnceTheHubHasAnswered(t *testing.T) {
	down := errors.New("connection refused")
	var warnings []error
	poll := func(results ...error) error {
		return pollHub(t.Context(), func(err error) { warnings = append(warnings, err) }, func(context.Context) (bool, error) {
			result := results[0]
			results = results[1:]
			return len(results) == 0, result
		})
	}
	assert.ErrorIs(t, poll(down, nil), down)
	assert.NoError(t, poll(nil, down, nil))
	assert.Equal(t, []error{down}, warnings)
}
