package cli

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/clitest"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
)

// east returns the ManagedCluster, which is made Available.
func (h *fakeHub) east() *clusterv1.ManagedCluster {
	cluster := h.others[1].(*clusterv1.ManagedCluster)
	cluster.Status.Conditions = []metav1.Condition{{Type: clusterv1.ManagedClusterConditionAvailable, Status: metav1.ConditionTrue}}
	return cluster
}

func (h *fakeHub) setHistory(t *testing.T, history v1alpha1.ClusterHistory) {
	encoded, err := json.Marshal(history)
	require.NoError(t, err)
	h.target.Annotations = map[string]string{v1alpha1.HistoryAnnotation: string(encoded)}
}

func TestReportSaysHowFarBehindAClusterIsAndWhatHoldsIt(t *testing.T) {
	h := newFakeHub()
	h.east().Status.ClusterClaims = []clusterv1.ManagedClusterClaim{{Name: "version.openshift.io", Value: "4.19.3"}}
	h.expect(t, "report", exit.OK, `east +4.19.3 +1.21.0 +- +unknown +unknown +false +Compliant +-\n`)

	status := &h.target.Status
	status.Channel, status.NewestChannel, status.Deprecation = "gitops-1.21", "gitops-1.23", "the channel is deprecated"
	status.Behind = v1alpha1.CatalogLag{NewestVersion: "1.23.1", Minors: 2}
	h.expect(t, "report apps/prod", exit.OK, `east +4.19.3 +1.21.0 +gitops-1.21 +0 +2 +true +Compliant +EndOfChannel\n`)

	status.Behind.Patches, h.target.Spec.MinVersion = 3, "1.21.2"
	status.Compliant, status.Conditions[0].Reason = v1alpha1.NonCompliant, v1alpha1.ReasonBelowMinVersion
	status.Conditions = append(status.Conditions, metav1.Condition{Type: v1alpha1.ConditionOperatorUpToDate, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonFrozen})
	h.expect(t, "report", exit.OK, ` 3 +2 +true +NonCompliant,BelowMinVersion +Frozen\n`)
	h.expect(t, "report -o json", exit.OK, `"patches": 3,.*"belowMinVersion": true`)

	h.lease = nil
	h.expect(t, "report", exit.OK, ` Unknown,BelowMinVersion `)
	h.expect(t, "report apps/missing", exit.Failed, "not found")
}

func TestAClustersTextCannotBecomeAFormula(t *testing.T) {
	for _, text := range []string{`=1+1`, `+1`, `-1`, `@A1`, " =1", "\t=1", "\r\n=1", "\u00a0=1", `"=1"`, `a;=1`, `a;"=1"`, "＝1", "\x00=1", `a,"b"`} {
		h := newFakeHub()
		h.east().Status.ClusterClaims = []clusterv1.ManagedClusterClaim{{Name: "version.openshift.io", Value: text}}
		h.target.Status.InstalledVersion, h.target.Status.Channel, h.target.Status.Deprecation = text, text, text
		h.setHistory(t, v1alpha1.ClusterHistory{Versions: []v1alpha1.ClusterChange{{From: text, To: text}}})
		for _, args := range []string{"report -o csv", "history --cluster east -o csv"} {
			rows, err := csv.NewReader(strings.NewReader(h.expect(t, args, exit.OK, "east"))).ReadAll()
			require.NoError(t, err)
			require.Len(t, rows, 2)
			for _, cell := range rows[1] {
				for part := range strings.SplitSeq(cell, ";") {
					assert.NotRegexp(t, `^[\s\pZ\pC"]*[-=+@＝]`, part, "%s with %q", args, text)
				}
			}
		}
	}
}

func TestHistorySaysWhenAndWhoApproved(t *testing.T) {
	h, when := newFakeHub(), metav1.Unix(1e9, 0)
	h.setHistory(t, v1alpha1.ClusterHistory{Versions: []v1alpha1.ClusterChange{{
		Time: when, From: "1.20.7", To: "1.21.0", Rollout: "prod-2", Approvals: []v1alpha1.ApprovalRecord{
			{ApprovedBy: "alex", Identity: v1alpha1.IdentityVerified, Version: "1.21.0", Reason: "CHG-1"},
			{ApprovedBy: "sam", Identity: v1alpha1.IdentityUnverified, Stage: "rest"},
		},
	}}})
	const change = `2001-09-09T01:46:40Z +east +version +1.20.7 +1.21.0 +prod-2 +alex, \[unverified\] sam`
	h.expect(t, "history --cluster east", exit.OK, change+"\n")
	h.expect(t, "history apps/prod -o wide", exit.OK, change+`.*alex approved 1.21.0 \(CHG-1\)`)

	h.others = append(h.others, &v1alpha1.GitOpsRollout{ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "prod-2"}, Spec: v1alpha1.GitOpsRolloutSpec{
		Policy: "prod", Run: v1alpha1.Run{Name: "prod-2"}, Events: []v1alpha1.RolloutEvent{{Time: when, Reason: v1alpha1.ReasonRolloutPaused, Message: "it is paused"}},
	}})
	h.expect(t, "history apps/prod --clusters", exit.OK, change)
	h.policy = nil
	h.expect(t, "history apps/prod", exit.OK, `2001-09-09T01:46:40Z +prod-2 +RolloutPaused +it is paused`)
	h.expect(t, "history apps/other", exit.Failed, "not found")
	h.expect(t, "history --cluster west", exit.Failed, "no GitOpsTarget in namespace west")
	h.expect(t, "history", exit.Usage, "either POLICY or --cluster")
	h.target.Annotations[v1alpha1.HistoryAnnotation] = "{"
	h.expect(t, "history --cluster east", exit.Failed, "is damaged")
}

// awaitSignOff has east wait for a sign-off of stage rest in run prod-2.
func (h *fakeHub) awaitSignOff() {
	h.east()
	clitest.WithRolloutIn(h.policy, v1alpha1.RolloutProgressing)
	h.policy.Spec.Rollout.Stages = []v1alpha1.Stage{
		{Name: "one", Clusters: &metav1.LabelSelector{MatchLabels: map[string]string{"ring": "1"}}}, {Name: "rest", Approval: v1alpha1.StageManual},
	}
	h.policy.Status.Rollout.Run = &v1alpha1.Run{Name: "prod-2", Versions: []v1alpha1.TrackVersion{{Version: "1.21.4"}}}
	h.policy.Status.Rollout.Stages = []v1alpha1.StageStatus{
		{Name: "one", State: v1alpha1.StageDone, Progress: v1alpha1.Progress{Done: 2}},
		{Name: "rest", State: v1alpha1.StageWaitingForSignOff, Progress: v1alpha1.Progress{Waiting: 1}},
	}
	h.target.Spec.Hold = &v1alpha1.Hold{Reason: v1alpha1.ReasonWaitingForRollout}
}

func TestTheCommandsShowTheStages(t *testing.T) {
	h := newFakeHub()
	h.awaitSignOff()
	h.expect(t, "status apps/prod", exit.OK, `apps/prod +one +Done +2/2.*apps/prod +rest +WaitingForSignOff +0/1`)
	h.expect(t, "status apps/prod --watch", exit.OK, "stage one Done 2/2, stage rest WaitingForSignOff 0/1")
	h.expect(t, "why east", exit.BadAnswer, "Stage: +rest.*WaitingForSignOff.*GitOpsRollout prod-2.*approve apps/prod --stage rest")
}

func TestASignOffNamesThePresentRun(t *testing.T) {
	h := newFakeHub()
	h.awaitSignOff()
	h.expect(t, "approve apps/prod --stage rest --reason CHG-1 --dry-run", exit.OK,
		"prod-2 rolls out version 1.21.4.*name: prod-2-rest.*approvedBy: alex.*reason: CHG-1.*rollout: prod-2.*stage: rest")
	for args, refusal := range map[string]string{
		"--stage rest --rollout prod-1":       "the policy's present run is prod-2",
		"--stage ring":                        "its stages are: one, rest",
		"--stage one":                         "not Manual",
		"--stage rest --override-freeze none": `no freeze "none"`,
	} {
		h.expect(t, "approve apps/prod "+args, exit.BadAnswer, refusal)
	}
	h.policy.Generation++
	h.expect(t, "approve apps/prod --stage rest", exit.BadAnswer, "not yet seen the policy's last edit")
}

func TestWaitWaitsUntilTheManagerHasSeenAnApproval(t *testing.T) {
	h := newFakeHub()
	h.policy.Spec.Operator.UpgradeApproval = v1alpha1.UpgradeNone
	h.expect(t, "wait apps/prod", exit.OK, "Compliant")
	h.others = append(h.others, &v1alpha1.GitOpsApproval{
		ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "from-git"}, Spec: v1alpha1.GitOpsApprovalSpec{Policy: "prod", Version: "1.21.4"},
	})
	h.expect(t, "wait apps/prod --timeout 1s", exit.Timeout, "GitOpsApprovals")
}

func TestAnApprovalForGitNamesWhoeverAppliesIt(t *testing.T) {
	h := newFakeHub()
	h.awaitSignOff()
	const approve = "approve apps/prod --stage rest "
	h.expect(t, approve+"--dry-run", exit.OK, "only alex can create this approval.*--approved-by")
	h.expect(t, approve+"--dry-run --approved-by system:serviceaccount:a:b", exit.OK, "approvedBy: system:serviceaccount:a:b")
	h.expect(t, approve+"--approved-by sam", exit.Usage, "needs --dry-run")
}

func TestApproveWritesNothingIfThePolicyIsEditedAfterThePreview(t *testing.T) {
	h, reads := newFakeHub(), 0
	h.awaitSignOff()
	h.onGet = func(object client.Object) {
		if policy, ok := object.(*v1alpha1.GitOpsPolicy); ok {
			policy.Generation, reads = policy.Generation+int64(reads), 1
		}
	}
	h.expect(t, "approve apps/prod --stage rest", exit.Failed, "edited it meanwhile")
}
