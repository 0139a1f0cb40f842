package argocd

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// team is like [healthy], for an additional instance.
func team() *Snapshot {
	s := healthy()
	s.Spec.Namespace, s.Instance.Namespace, s.Additional = "team", "team", true
	return s
}

func outcomes(result action.Result) (list []action.Outcome) {
	for _, object := range result.Objects {
		list = append(list, object.Outcome)
	}
	return list
}

func TestEachInstanceIsCheckedOnce(t *testing.T) {
	policy := v1alpha1.ApplicationSetSpec{Policy: v1alpha1.SyncPolicyCreateOnly}
	settings := &v1alpha1.Settings{
		ArgoCD:            v1alpha1.ArgoCDSpec{Name: "main", Namespace: "a", ApplicationSet: policy},
		AdditionalArgoCDs: []v1alpha1.ArgoCDInstance{{Name: "listed", Namespace: "b"}, {Name: "both", Namespace: "c", ApplicationSet: policy}},
	}
	assert.Equal(t, []*Snapshot{
		{Spec: settings.ArgoCD},
		{Spec: v1alpha1.ArgoCDSpec{Name: "listed", Namespace: "b"}, Additional: true},
		{Spec: v1alpha1.ArgoCDSpec{Name: "both", Namespace: "c", ApplicationSet: policy}, Additional: true, Item: true},
		{Spec: v1alpha1.ArgoCDSpec{Name: "item", Namespace: "d"}, Item: true},
	}, snapshotsFor(settings, []types.NamespacedName{{Namespace: "d", Name: "item"}, {Namespace: "c", Name: "both"}}))
}

func TestAListedInstanceOrAnItemIsAlwaysExpected(t *testing.T) {
	for name, given := range map[string]func(*Snapshot){
		"under the community operator": func(s *Snapshot) { s.ServiceAPI = false },
		"with the default disabled":    func(s *Snapshot) { s.DefaultInstanceDisabled = true },
	} {
		listed, item := healthy(), healthy()
		given(listed)
		listed.Additional, listed.Instance, listed.UnhealthySince = true, nil, now.Add(-time.Hour)
		assert.Equal(t, action.Failing, listed.finding().Outcome, name)
		assert.Contains(t, listed.finding().Message, "correct additionalArgoCDs", name)

		given(item)
		item.Item, item.Instance.Workloads[serverAt].Ready = true, false
		assert.Equal(t, v1alpha1.ReasonWorkloadsNotReady, item.finding().Reason, name)
	}
}

func TestEachInstanceHasItsOwnPatience(t *testing.T) {
	main, other := healthy(), team()
	var remembered troubles
	// ArgoCDReady is false throughout.
	decide := func(after time.Duration, mainReady, otherReady bool) (result action.Result) {
		for s, ready := range map[*Snapshot]bool{main: mainReady, other: otherReady} {
			s.Now, s.UnhealthySince, s.Instance.Workloads[serverAt].Ready = now.Add(after), now, ready
		}
		result, remembered = remembered.decide([]*Snapshot{main, other})
		return result
	}
	result := decide(0, true, false)
	assert.Equal(t, []action.Outcome{action.Met, action.Progressing}, outcomes(result))
	assert.Equal(t, "ArgoCD team/openshift-gitops is not ready: waiting for Deployment openshift-gitops-server", result.Findings[v1alpha1.ConditionArgoCDReady].Message)

	assert.Equal(t, []action.Outcome{action.Progressing, action.Failing}, outcomes(decide(time.Hour, false, false)))
	result = decide(time.Hour+time.Second, false, true)
	assert.Equal(t, action.Progressing, result.Findings[v1alpha1.ConditionArgoCDReady].Outcome)
	assert.Equal(t, now.Add(time.Hour+main.Patience), result.RecheckAt)
	assert.Equal(t, []action.Outcome{action.Failing, action.Met}, outcomes(decide(time.Hour+main.Patience, false, true)))

	remembered = nil
	for range 2 {
		assert.Equal(t, []action.Outcome{action.Failing, action.Met}, outcomes(decide(2*time.Hour, false, true)), "a restart of the agent gives no more time")
	}
}

func TestAPullFailureStaysWithItsInstance(t *testing.T) {
	main, other := healthy(), team()
	all := []*Snapshot{other, main}
	other.Instance.Workloads[controllerAt].Ready, main.Instance.Workloads[controllerAt].Ready = false, false
	other.onlyPod(controllerAt, corev1.PodPending, waiting("argocd:broken", "ErrImagePull"))
	first, remembered := troubles(nil).decide(all)
	require.Regexp(t, "team/openshift-gitops is not ready: its pods cannot pull.*; .* is not ready: waiting for", first.Findings[v1alpha1.ConditionArgoCDReady].Message)

	other.Instance.Pods = nil
	second, _ := remembered.decide(all)
	assert.Equal(t, first.Findings, second.Findings)
}

func TestMergeKeepsTheReasonThatTheHubActsOn(t *testing.T) {
	for _, tc := range []struct {
		outcome     action.Outcome
		loses, wins string
	}{
		{action.Progressing, v1alpha1.ReasonMoving, v1alpha1.ReasonWaitingForAdmission},
		{action.Progressing, v1alpha1.ReasonWaitingForWindow, v1alpha1.ReasonMoving},
		{action.Met, v1alpha1.ReasonNoInstanceExpected, v1alpha1.ReasonWorkloadsReady},
	} {
		results := make([]action.Result, 3)
		results[0].Report("any", action.NewFinding(tc.outcome, tc.loses, "a"))
		results[2].Report("any", action.NewFinding(tc.outcome, tc.wins, "b"))
		assert.Equal(t, action.NewFinding(tc.outcome, tc.wins, "b; a"), Merge("any", results).Findings["any"])
	}
	assert.Empty(t, Merge("any", make([]action.Result, 2)).Findings)
}

func TestMergeAsksForAPermitBesideAFailure(t *testing.T) {
	for _, outcome := range []action.Outcome{action.Failing, action.Blocked} {
		results := make([]action.Result, 2)
		results[0].Report("any", action.NewFinding(action.Progressing, v1alpha1.ReasonWaitingForAdmission, "waits"))
		results[1].Report("any", action.NewFinding(outcome, v1alpha1.ReasonPolicyNotApplied, "fails"))
		assert.Equal(t, action.NewFinding(outcome, v1alpha1.ReasonWaitingForAdmission, "fails; waits"), Merge("any", results).Findings["any"])
	}
}
