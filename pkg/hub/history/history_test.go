package history_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/history"
)

var now = time.Unix(1e9, 0)

func approvalOf(version string) *v1alpha1.GitOpsApproval {
	return &v1alpha1.GitOpsApproval{
		ObjectMeta: metav1.ObjectMeta{Name: version}, Spec: v1alpha1.GitOpsApprovalSpec{Version: version, ApprovedBy: "alex"},
		Status: v1alpha1.GitOpsApprovalStatus{Identity: v1alpha1.IdentityVerified},
	}
}

// report has a target report a version, and returns the last change that is then on record.
func report(t *testing.T, clusters history.Clusters, target *v1alpha1.GitOpsTarget, version string) v1alpha1.ClusterChange {
	target.Status.InstalledVersion = version
	target.Annotations = map[string]string{v1alpha1.HistoryAnnotation: clusters.Next(target, &target.Spec, now)}
	require.False(t, history.Behind(target))
	recorded, err := target.History()
	require.NoError(t, err)
	return recorded.Versions[len(recorded.Versions)-1]
}

func givenTarget() *v1alpha1.GitOpsTarget {
	return &v1alpha1.GitOpsTarget{Spec: v1alpha1.GitOpsTargetSpec{Install: &v1alpha1.GitOpsInstallSpec{Revision: "r1"}}}
}

func TestAVersionIsCreditedOnlyToWhatAllowedIt(t *testing.T) {
	clusters, target := history.Clusters{Approvals: approval.Set{approvalOf("1.20.1"), approvalOf("1.21.4")}}, givenTarget()
	assert.Empty(t, report(t, clusters, target, "1.20.1").Approvals, "the version that it was found with")

	target.Spec.Admission = &v1alpha1.Admission{Run: "prod-2", Destination: "1.21.4", SignOff: &v1alpha1.ApprovalRecord{Name: "sign-off"}}
	for _, step := range [][2]string{{"1.20.1", "1.21.0"}, {"1.21.0", "1.21.4"}} {
		change := report(t, clusters, target, step[1])
		assert.Equal(t, []string{step[0], "prod-2", "1.21.4", "sign-off"}, []string{change.From, change.Rollout, change.Approvals[0].Name, change.Approvals[1].Name})
	}

	assert.Equal(t, "1.21.4", report(t, clusters, target, "").To, "a restore without status is no change")
	byHand := report(t, clusters, target, "1.21.5")
	assert.Empty(t, byHand.Rollout)
	assert.Empty(t, byHand.Approvals)
}

func TestEditsDoNotPushVersionsOutOfAClustersHistory(t *testing.T) {
	clusters, target := history.Clusters{Limit: 3}, givenTarget()
	report(t, clusters, target, "1.20.1")
	for i := range 10 {
		next := v1alpha1.GitOpsTargetSpec{Install: &v1alpha1.GitOpsInstallSpec{Revision: fmt.Sprint(i)}}
		target.Annotations[v1alpha1.HistoryAnnotation], target.Spec = clusters.Next(target, &next, now), next
	}
	recorded, err := target.History()
	require.NoError(t, err)
	assert.Len(t, recorded.Versions, 1)
	require.Len(t, recorded.Revisions, 3)
	assert.Equal(t, []string{"8", "9"}, []string{recorded.Revisions[2].From, recorded.Revisions[2].To})
}

func TestAClustersHistoryAlwaysFitsItsAnnotation(t *testing.T) {
	target := givenTarget()
	target.Spec.Admission = &v1alpha1.Admission{Destination: "2.0.0", SignOff: &v1alpha1.ApprovalRecord{Reason: strings.Repeat("<", 2000)}}
	for i := range 20 {
		report(t, history.Clusters{Limit: 100}, target, fmt.Sprint("1.0.", i))
	}
	assert.LessOrEqual(t, len(target.Annotations[v1alpha1.HistoryAnnotation]), 128<<10)
}

// records is a policy's GitOpsRollouts.
type records []*v1alpha1.GitOpsRollout

func (r *records) update(in *history.Rollout) (writes int) {
	written, expired := history.Update(*r, in)
	*r = (*r)[len(expired):]
	for _, w := range written {
		if n := len(*r); n > 0 && (*r)[n-1].Name == w.Record.Name {
			(*r)[n-1] = w.Record
		} else {
			*r = append(*r, w.Record)
		}
	}
	return len(written)
}

func inRun(number int64) *history.Rollout {
	run := &v1alpha1.Run{Name: fmt.Sprint("prod-", number), Number: number}
	return &history.Rollout{Policy: &v1alpha1.GitOpsPolicy{}, Now: now, Status: &v1alpha1.RolloutStatus{State: v1alpha1.RolloutProgressing, Run: run}}
}

func TestOnlyHistoryLimitRunsAreKept(t *testing.T) {
	var kept records
	for number := range int64(5) {
		in := inRun(number)
		in.Policy.Spec.HistoryLimit = new(int32(2))
		kept.update(in)
	}
	require.Len(t, kept, 2)
	assert.Equal(t, []any{"prod-3", v1alpha1.RolloutSuperseded}, []any{kept[0].Name, kept[0].Spec.Outcome})

	kept.update(&history.Rollout{Policy: &v1alpha1.GitOpsPolicy{}, Now: now})
	assert.Equal(t, v1alpha1.RolloutAbandoned, kept[1].Spec.Outcome)
}

func TestARecordIsBoundedAndIsWrittenOnlyForAnEvent(t *testing.T) {
	var kept records
	in := inRun(1)
	in.Policy.Spec.ClusterInfo.Data = map[string]string{}
	for i := range 200 {
		in.Policy.Spec.ClusterInfo.Data[fmt.Sprint(i)] = strings.Repeat("x", 1000)
	}
	for i := range 200 {
		in.Status.State = []v1alpha1.RolloutState{v1alpha1.RolloutPaused, v1alpha1.RolloutHalted}[i%2]
		require.Equal(t, 1, kept.update(in))
		in.Status.Done++
		require.Zero(t, kept.update(in))
	}
	spec := kept[0].Spec
	assert.Equal(t, v1alpha1.ReasonRolloutStarted, spec.Events[0].Reason)
	assert.Equal(t, []int{201, 200}, []int{len(spec.Events) + int(spec.MoreEvents), len(spec.Changes) + int(spec.MoreChanges)})
	encoded, err := json.Marshal(spec)
	require.NoError(t, err)
	assert.Less(t, len(encoded), 16<<10)
}

func TestARecordKeepsItsApprovalsThroughARestore(t *testing.T) {
	var kept records
	in, a := inRun(1), approvalOf("1.21.4")
	in.Status.Run.Versions, in.Approvals = []v1alpha1.TrackVersion{{Version: "1.21.4-0.17.p"}}, approval.Set{a, approvalOf("1.20.1")}
	kept.update(in)
	require.Equal(t, []v1alpha1.RunApproval{{ApprovalRecord: a.Record()}}, kept[0].Spec.Approvals)

	a.CreationTimestamp, a.Status.Identity = metav1.NewTime(now), v1alpha1.IdentityUnverified
	assert.Zero(t, kept.update(in))
	assert.Equal(t, "[unverified] alex approved 1.21.4", history.DescribeApproval(new(a.Record())))
}

func TestAnApprovalsNameMayBeUsedAgain(t *testing.T) {
	var kept records
	in := inRun(1)
	for _, stage := range []string{"early", "rest"} {
		a := approvalOf("")
		a.Spec.Rollout, a.Spec.Stage = in.Status.Run.Name, stage
		in.Approvals = approval.Set{a}
		require.Equal(t, 1, kept.update(in))
		require.Zero(t, kept.update(in))
	}
	assert.Len(t, kept[0].Spec.Events, 4, "the start, two sign-offs and a deletion")
}

func TestAnUpgradeThatHadBegunIsCreditedToItsDeletedApproval(t *testing.T) {
	for name, admission := range map[string]*v1alpha1.Admission{"with a rollout": {Run: "prod-2", Destination: "1.21.4"}, "without": nil} {
		t.Run(name, func(t *testing.T) {
			target := givenTarget()
			report(t, history.Clusters{}, target, "1.21.1")
			give := func(clusters history.Clusters, next v1alpha1.GitOpsTargetSpec) {
				target.Annotations[v1alpha1.HistoryAnnotation], target.Spec = clusters.Next(target, &next, now), next
			}
			approved := &v1alpha1.GitOpsInstallSpec{Revision: "r2", ApprovedVersions: []string{"1.21.4"}}
			if approved.RemediationAction = v1alpha1.Enforce; admission != nil {
				approved.Permit = &v1alpha1.Permit{Revision: "r2"}
			}
			give(history.Clusters{Approvals: approval.Set{approvalOf("1.21.4")}}, v1alpha1.GitOpsTargetSpec{Install: approved, Admission: admission})
			give(history.Clusters{}, givenTarget().Spec)

			target.Status.InstalledVersion = "1.21.4"
			assert.Equal(t, 1, strings.Count(history.Clusters{}.Next(target, &target.Spec, now.Add(24*time.Hour)), "alex"), "a day later, it was done by hand")
			assert.Len(t, report(t, history.Clusters{}, target, "1.21.4").Approvals, 1)
		})
	}
}
