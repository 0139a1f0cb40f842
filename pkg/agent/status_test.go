package agent

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestStatusSumsUpTheWorstFinding(t *testing.T) {
	const yes, no, unknown = metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown
	install := &v1alpha1.GitOpsInstall{}
	for _, tc := range []struct {
		outcome    action.Outcome
		compliant  v1alpha1.Compliance
		own, ready metav1.ConditionStatus
	}{
		{action.Blocked, v1alpha1.NonCompliant, no, no},
		{action.Failing, v1alpha1.NonCompliant, no, no},
		{action.Unknown, v1alpha1.NonCompliant, unknown, unknown},
		{action.Progressing, v1alpha1.Pending, no, no},
		{action.Deferred, v1alpha1.Compliant, no, yes},
		{action.Warning, v1alpha1.Compliant, yes, yes},
	} {
		setStatus(install, map[string]action.Finding{
			v1alpha1.ConditionOperatorReady:    action.NewFinding(action.Met, "Fine", "fine"),
			v1alpha1.ConditionOperatorUpToDate: action.NewFinding(tc.outcome, "Cause", "the\x1b cause"),
		})
		conditions := install.Status.Conditions
		ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
		assert.Equal(t, tc.compliant, install.Status.Compliant)
		assert.Equal(t, tc.ready, ready.Status)
		assert.Contains(t, ready.Message, "the\uFFFD cause")
		assert.Equal(t, tc.own, meta.FindStatusCondition(conditions, v1alpha1.ConditionOperatorUpToDate).Status)
		assert.Equal(t, tc.outcome == action.Blocked, meta.FindStatusCondition(conditions, v1alpha1.ConditionStalled) != nil)
		assert.Nil(t, meta.FindStatusCondition(conditions, v1alpha1.ConditionClusterInfoReady))
	}
}

func TestOnlyProgressUpdatesAreDelayed(t *testing.T) {
	const condition = v1alpha1.ConditionOperatorReady
	installing := action.NewFinding(action.Progressing, v1alpha1.ReasonInstalling, "installing")
	for name, tc := range map[string]struct {
		next    action.Finding
		edited  bool
		elapsed time.Duration
		putOff  bool
	}{
		"the next step":          {next: installing, putOff: true},
		"the next step, later":   {next: installing, elapsed: progressInterval},
		"a step of another spec": {next: installing, edited: true},
		"a wait for a window":    {next: action.NewFinding(action.Progressing, v1alpha1.ReasonWaitingForWindow, "closed")},
		"a failure":              {next: action.NewFinding(action.Failing, v1alpha1.ReasonOperatorFailed, "failed")},
		"the end of the install": {next: action.NewFinding(action.Met, v1alpha1.ReasonInstalled, "installed")},
	} {
		t.Run(name, func(t *testing.T) {
			p := &pass.State{Install: &v1alpha1.GitOpsInstall{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.InstallName}}}
			r := newTestReconciler(t, interceptor.Funcs{}, p.Install)
			report := func(finding action.Finding) (recheck time.Time) {
				var result action.Result
				result.Report(condition, finding)
				require.NoError(t, r.writeStatus(t.Context(), p, &result))
				require.NoError(t, r.client.Get(t.Context(), client.ObjectKeyFromObject(p.Install), p.Install))
				return result.RecheckAt
			}
			report(action.NewFinding(action.Progressing, v1alpha1.ReasonResolving, "resolving"))
			r.statusWritten = r.statusWritten.Add(-tc.elapsed)
			if tc.edited {
				p.Install.Generation++
			}

			recheck := report(tc.next)
			reason := meta.FindStatusCondition(p.Install.Status.Conditions, condition).Reason
			if tc.putOff {
				assert.Equal(t, v1alpha1.ReasonResolving, reason)
				assert.Equal(t, r.statusWritten.Add(progressInterval), recheck)
			} else {
				assert.Equal(t, tc.next.Reason, reason)
			}
		})
	}
}

func TestHealthySinceIsKeptWhileCompliant(t *testing.T) {
	began := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	p := &pass.State{Install: &v1alpha1.GitOpsInstall{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.InstallName}}, Now: began}
	r := newTestReconciler(t, interceptor.Funcs{}, p.Install)
	report := func(outcome action.Outcome) *metav1.Time {
		var result action.Result
		result.Report(v1alpha1.ConditionArgoCDReady, action.NewFinding(outcome, "Cause", "the cause"))
		require.NoError(t, r.writeStatus(t.Context(), p, &result))
		require.NoError(t, r.client.Get(t.Context(), client.ObjectKeyFromObject(p.Install), p.Install))
		p.Now = p.Now.Add(time.Minute)
		return p.Install.Status.HealthySince
	}
	assert.Equal(t, began, report(action.Met).UTC())
	assert.Equal(t, began, report(action.Deferred).UTC())
	p.LastPodChange = began.Add(time.Second)
	assert.Equal(t, p.LastPodChange, report(action.Met).UTC())
	assert.Nil(t, report(action.Progressing))
	assert.Equal(t, began.Add(4*time.Minute), report(action.Met).UTC())
}

func TestAFailureIsNotRewordedAtEachRetry(t *testing.T) {
	const condition = v1alpha1.ConditionArgoCDReady
	p := &pass.State{Install: &v1alpha1.GitOpsInstall{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.InstallName}}}
	r := newTestReconciler(t, interceptor.Funcs{}, p.Install)
	report := func(reason, message string) (stored string) {
		var result action.Result
		result.Report(condition, action.NewFinding(action.Failing, reason, "%s", message))
		require.NoError(t, r.writeStatus(t.Context(), p, &result))
		require.NoError(t, r.client.Get(t.Context(), client.ObjectKeyFromObject(p.Install), p.Install))
		stored = meta.FindStatusCondition(p.Install.Status.Conditions, condition).Message
		assert.Equal(t, stored == message, result.RecheckAt.IsZero())
		return stored
	}
	assert.Equal(t, "first", report(v1alpha1.ReasonReconcileFailed, "first"))
	assert.Equal(t, "first", report(v1alpha1.ReasonReconcileFailed, "second"))
	r.statusWritten = r.statusWritten.Add(-rewordInterval)
	assert.Equal(t, "second", report(v1alpha1.ReasonReconcileFailed, "second"))
	assert.Equal(t, "third", report(v1alpha1.ReasonWorkloadsNotReady, "third"))
}
