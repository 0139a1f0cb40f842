package applications_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/applications"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

var since = metav1.Unix(1e9, 0)

func application(t *testing.T, name, health, sync string) *foreign.Application {
	app := &foreign.Application{}
	require.NoError(t, json.Unmarshal(fmt.Appendf(nil, `{"metadata": {"namespace": "team", "name": %q, "creationTimestamp": "2026-01-01T00:00:00Z",
		"labels": {"a": "b"}, "annotations": {"a": "b"}}, "spec": {}, "status": {"health": {"status": %q}, "sync": {"status": %q}, "resources": [{}]}}`, name, health, sync), app))
	return app
}

func TestWhatCountsAsBroken(t *testing.T) {
	const broken, progressing, neither = "1 0", "0 1", "0 0"
	for _, tt := range []struct{ healthBefore, syncBefore, health, sync, want string }{
		{"Healthy", "Synced", "Healthy", "OutOfSync", neither},
		{"Healthy", "Synced", "Suspended", "Synced", neither},
		{"Healthy", "Synced", "Progressing", "Synced", progressing},
		{"Healthy", "Synced", "Degraded", "Synced", broken},
		{"Healthy", "OutOfSync", "Missing", "OutOfSync", broken},
		{"Healthy", "Synced", "", "", broken},
		{"Healthy", "Synced", "Healthy", "Unknown", broken},
		{"Degraded", "Synced", "Degraded", "Synced", neither},
		{"Progressing", "Synced", "Degraded", "Synced", neither},
		{"Healthy", "Unknown", "Healthy", "Unknown", neither},
	} {
		baseline := applications.Baseline(since, "", []*foreign.Application{application(t, "shop", tt.healthBefore, tt.syncBefore)})
		report := applications.Compare(baseline, "", []*foreign.Application{application(t, "shop", tt.health, tt.sync)})
		assert.Equal(t, tt.want, fmt.Sprint(report.Broken, report.Progressing), "%+v", tt)
	}
}

// On a hub that manages itself, the rollout would otherwise wait for an Application that waits for the rollout.
func TestThePolicysOwnApplicationCountsOnlyIfItCannotBeCompared(t *testing.T) {
	delivering := func(health, sync string) []*foreign.Application {
		app := &foreign.Application{}
		require.NoError(t, json.Unmarshal(fmt.Appendf(nil, `{"metadata": {"name": "policy", "creationTimestamp": "2026-01-01T00:00:00Z"},
			"status": {"health": {"status": %q}, "sync": {"status": %q}, "resources": [{"group": %q, "kind": "GitOpsPolicy"}, {"kind": "ConfigMap"}]}}`,
			health, sync, v1alpha1.Group), app))
		return []*foreign.Application{app}
	}
	for _, before := range []string{"Healthy", "Progressing"} {
		baseline := applications.Baseline(since, "", delivering(before, "Synced"))
		assert.Empty(t, applications.Compare(baseline, "", delivering("Progressing", "Synced")).Names)
		assert.Empty(t, applications.Compare(baseline, "", delivering("Degraded", "Synced")).Names)
		assert.EqualValues(t, 1, applications.Compare(baseline, "", delivering("Healthy", "Unknown")).Broken)
	}
}

func TestApplicationsThatComeAndGoDoNotCount(t *testing.T) {
	baseline := applications.Baseline(since, "", []*foreign.Application{application(t, "deleting", "Healthy", "Synced"), application(t, "gone", "Healthy", "Synced")})
	deleting, added := application(t, "deleting", "Missing", "OutOfSync"), application(t, "new", "Missing", "OutOfSync")
	deleting.DeletionTimestamp, added.CreationTimestamp = &since, metav1.NewTime(added.CreationTimestamp.Add(time.Second))
	assert.Zero(t, applications.Compare(baseline, "", []*foreign.Application{deleting, added}).Broken)
	assert.Zero(t, applications.Compare(applications.Baseline(since, "", nil), "", []*foreign.Application{added}).Broken)
}

func TestAReportNamesAFewAndTheBrokenFirst(t *testing.T) {
	var before, after []*foreign.Application
	for i := range 20 {
		before = append(before, application(t, fmt.Sprint(i), "Healthy", "Synced"))
		after = append(after, application(t, fmt.Sprint(i), "Progressing", "Synced"))
	}
	after[19].Status.Health.Status = "Degraded"
	assert.Equal(t, &v1alpha1.ApplicationReport{Since: since, Broken: 1, Progressing: 19, Names: []string{"team/19", "team/0", "team/1", "team/2", "team/3"}},
		applications.Compare(applications.Baseline(since, "", before), "", after))
}

func TestOnlyAChangeOfHealthStartsAPass(t *testing.T) {
	before, after := application(t, "shop", "Healthy", "Synced"), application(t, "shop", "Healthy", "Synced")
	assert.Empty(t, after.Labels)
	assert.Empty(t, after.Annotations)
	after.ResourceVersion = "2"
	assert.True(t, after.Unchanged(before))
	assert.False(t, application(t, "shop", "Degraded", "Synced").Unchanged(before))
}

func TestAfterAnUpgradeNoApplicationPassesUntilItIsRenderedAgain(t *testing.T) {
	var apps []*foreign.Application
	for i := range 25 {
		apps = append(apps, application(t, fmt.Sprintf("app-%02d", i), "Healthy", "Synced"))
		apps[i].ReconciledAt = since
	}
	apps = append(apps, application(t, "unserved", "Healthy", "Synced"))
	baseline := applications.Baseline(since, "1.21.0", apps)
	step := func(installed string) (asked int, waiting int32) {
		actions, next := applications.Refresh(baseline, installed, apps)
		for _, act := range actions {
			assert.Equal(t, foreign.HardRefresh, act.Object.GetAnnotations()[foreign.RefreshAnnotation])
			act.Before.(*foreign.Application).HardRefresh = true
		}
		baseline = next
		return len(actions), applications.Compare(baseline, installed, apps).Progressing
	}
	answer := func() {
		for _, app := range apps {
			app.HardRefresh = false
		}
	}
	expect := func(installed string, asked int, waiting int32) {
		t.Helper()
		gotAsked, gotWaiting := step(installed)
		assert.Equal(t, []any{asked, waiting}, []any{gotAsked, gotWaiting})
	}
	expect("1.21.0", 0, 0)
	expect("1.21.1", 20, 25)
	expect("1.21.1", 0, 25)
	answer()
	expect("1.21.1", 5, 5)
	answer()
	expect("1.21.1", 0, 0)
	expect("1.21.2", 20, 25)
}
