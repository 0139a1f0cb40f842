package status

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/clitest"
)

func TestTheWorstOfALargeFleetComeFirst(t *testing.T) {
	var targets []v1alpha1.GitOpsTarget
	for i := range 10000 {
		targets = append(targets, clitest.ReportingTarget(fmt.Sprint("a", i), v1alpha1.Compliant, v1alpha1.ReasonCompliant))
	}
	stalled := clitest.ReportingTarget("stalled", v1alpha1.Pending, v1alpha1.ReasonTemplateFailed)
	stalled.Status.Conditions = append(stalled.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue})
	stale := clitest.ReportingTarget("stale", v1alpha1.Compliant, v1alpha1.ReasonCompliant)
	stale.Generation++
	report := summariseFleet([]v1alpha1.GitOpsPolicy{*clitest.ReadyPolicy()}, append(targets, stale, stalled,
		clitest.ReportingTarget("queued", v1alpha1.Pending, v1alpha1.ReasonWaitingForRollout),
		clitest.ReportingTarget("upgrading", v1alpha1.Pending, v1alpha1.ReasonUpgrading),
		clitest.ReportingTarget("wrong", v1alpha1.NonCompliant, v1alpha1.ReasonOperatorFailed)), nil, nil, "")

	var out strings.Builder
	report.write(&out, true, 6)
	assert.Regexp(t, `\nstalled .*\nwrong .*\nstale .*Pending.*\nupgrading .*\nqueued .*\na0 .*\n... and 9999 more`, out.String())
	assert.NotContains(t, out.String(), "\x1b")
	assert.False(t, report.healthy())
}

func TestStatusShowsDestinations(t *testing.T) {
	target := clitest.OfferedTarget("a", "1.20.0", "1.20.7")
	target.Status.UpgradeStatus = v1alpha1.UpgradeStatus{
		DestinationVersion: "1.20.5", PassingThrough: true, Channel: "gitops-1.20", ChannelHead: "1.20.7", NewestChannel: "gitops-1.21",
	}
	report := summariseFleet(nil, []v1alpha1.GitOpsTarget{target}, nil, nil, "")
	for wide, want := range map[bool]string{
		false: `1.20.0 +1.20.5 +1.20.7 +- +Compliant\n$`,
		true:  `1.20.0 +1.20.5 +1.20.7 +- +Compliant +gitops-1.20 +1.20.7 +gitops-1.21 +from the`,
	} {
		var out strings.Builder
		report.write(&out, wide, 0)
		assert.Regexp(t, want, out.String())
	}
	encoded, err := json.Marshal(report)
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"offeredVersion":"1.20.7","destinationVersion":"1.20.5","passingThrough":true,"channel":"gitops-1.20"`)
}

func TestProgressBar(t *testing.T) {
	for want, rollout := range map[string]v1alpha1.Progress{
		"[                              ]": {},
		"[##############################]": {Done: 3},
		"[###############...............]": {Done: 5, Waiting: 5},
		"[###########################>!!]": {Done: 9998, InProgress: 1, Failed: 1},
	} {
		assert.Equal(t, want, policySummary{Rollout: &v1alpha1.RolloutStatus{Progress: rollout}}.progressBar())
	}
}

func TestAFrameFitsTheTerminal(t *testing.T) {
	var out strings.Builder
	screen := &liveScreen{out: &out}
	require.NoError(t, screen.draw([]string{"a very long line", "b", "c"}, 10, 3))
	require.NoError(t, screen.draw([]string{"d"}, 10, 3))
	assert.Equal(t, "a very...\nb\n\x1b[2A\r\x1b[Jd\n", out.String())
}

func TestOnlyChangesArePrinted(t *testing.T) {
	before := []policySummary{{Policy: "same"}, {Policy: "changed"}, {Policy: "gone"}}
	after := []policySummary{{Policy: "same"}, {Policy: "changed", Message: "news"}}
	assert.Equal(t, []string{"changed: 0/0 Compliant; news", "gone: deleted"}, changedLines(before, after))
}
