package guides_test

import (
	"cmp"
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
)

func TestChangeControl(t *testing.T) {
	s := start(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"the fleet takes the page's policy", s.setUp},
		{"an urgent fix passes a freeze", s.urgentFix},
		{"the next minor version reaches an exempt cluster last", s.nextMinor},
		{"the record answers an auditor", s.auditor},
		{"a broken Application halts a change", s.brokenApplication},
		{"only an approver approves, in their own name", s.approver},
	} {
		if !t.Run(step.name, step.run) {
			t.Log(s.Hub.Dump(t.Context(), "gitopspolicies", "gitopstargets", "gitopsapprovals", "gitopsrollouts"))
			t.FailNow()
		}
	}
	assert.Empty(t, s.unread, "every code block of the page is run")
}

func (s *story) setUp(t *testing.T) {
	for _, cluster := range []string{canary, other} {
		s.target(t, cluster, compliant, fleet.Installed(fleet.PinnedVersion))
	}
	s.run(t, "kubectl apply --server-side -f - <<EOF\n"+s.next(t, "# Task guides")+"EOF")
	s.patch(t, `{"rollout":{"minSuccessTime":"2s"}}`)
	require.NoError(t, s.Publish(t.Context(), fleet.NextCatalog()))
	for _, cluster := range []string{canary, other} {
		s.target(t, cluster, compliant, fleet.ChannelHead(fleet.NextPinnedVersion))
	}
}

func (s *story) urgentFix(t *testing.T) {
	const guide = "Ship an urgent fix"
	s.follow(t, "Freeze")
	s.run(t, "kubectl gitops approve prod-apps/prod --version 1.21.2")
	for _, cluster := range []string{canary, other} {
		s.target(t, cluster, fleet.Because(v1alpha1.ReasonHeldByFreeze), fleet.Installed(fleet.PinnedVersion))
		assert.NotContains(t, s.approvedPlans(t, cluster), fleet.NextPinnedVersion)
	}
	assert.Regexp(t, `prod-1 +4.19.3 +1.21.1 +gitops-1.21 +1 +1 .*HeldByFreeze`, s.run(t, "kubectl gitops report"))

	edits := s.policy(t).Generation
	s.follow(t, guide)
	s.target(t, canary, compliant, fleet.Installed(fleet.NextPinnedVersion))
	s.policy(t, fleet.StageIs("rest", v1alpha1.StageWaitingForSignOff))
	assert.NotContains(t, s.approvedPlans(t, other), fleet.NextPinnedVersion)
	assert.Contains(t, s.run(t, "kubectl gitops why prod-2 || true"), "approve prod-apps/prod --stage rest")
	s.follow(t, guide)
	s.target(t, other, compliant, fleet.Installed(fleet.NextPinnedVersion))
	assert.Equal(t, edits, s.policy(t).Generation, "no approval has edited the policy")

	s.patch(t, `{"operator":{"minVersion":"1.21.3"}}`)
	s.target(t, other, fleet.Is(v1alpha1.NonCompliant), fleet.Because(v1alpha1.ReasonBelowMinVersion))
	s.follow(t, guide)
	s.target(t, other, compliant)
	s.follow(t, "Freeze")
	assert.Empty(t, s.policy(t).Spec.Freezes)
}

func (s *story) nextMinor(t *testing.T) {
	const guide, exempt = "Move to the next minor version", "Exempt a cluster"
	s.follow(t, exempt)
	s.follow(t, guide)
	s.target(t, canary, compliant, fleet.Installed(fleet.LatestVersion), fleet.ChannelHead(fleet.NextLatestVersion))
	s.policy(t, fleet.RolloutIs(v1alpha1.RolloutComplete))
	s.target(t, other, fleet.Because(v1alpha1.ReasonHeldByFreeze), fleet.Installed(fleet.NextPinnedVersion))

	s.follow(t, exempt)
	s.follow(t, guide)
	for _, cluster := range []string{canary, other} {
		s.target(t, cluster, compliant, fleet.Installed(fleet.LatestVersion))
		assert.NotContains(t, s.approvedPlans(t, cluster), fleet.NextLatestVersion, "OLM's own offer was not approved")
	}
}

func (s *story) auditor(t *testing.T) {
	out := s.follow(t, "Answer an auditor")
	assert.Regexp(t, `prod-2 +version +1.21.1 +1.21.2 +prod-\d+-\w+ +alice`, out)
	assert.Regexp(t, `prod-2 +version +\S+ +1.22.1 +prod-\d+-\w+ +alice`, out)
	assert.Contains(t, out, "alice approved 1.21.2, overriding freeze year-end (INC-77)")
	assert.Contains(t, out, "alice signed off stage rest (CHG-1051)")
	assert.NotContains(t, out, "unverified")
	for file, want := range map[string]string{"changes.csv": "prod-1,version,1.21.2,1.22.", "versions.csv": "prod-1,4.19.3,1.22.1,gitops-1.22,1,0"} {
		content, err := os.ReadFile(filepath.Join(s.dir, file))
		require.NoError(t, err)
		assert.Contains(t, string(content), want)
		_, err = csv.NewReader(strings.NewReader(string(content))).ReadAll()
		assert.NoError(t, err)
	}
	assert.Subset(t, strings.Fields(s.run(t, "kubectl get events -n prod-apps -o jsonpath='{.items[*].reason}'")),
		[]string{v1alpha1.ReasonRolloutStarted, v1alpha1.ReasonWaitingForSignOff, v1alpha1.ReasonRolloutCompleted})
}

func (s *story) brokenApplication(t *testing.T) {
	ctx, c := t.Context(), s.Cluster(canary).Client
	require.NoError(t, c.Create(ctx, fleet.Application("shop", "Healthy", 1)))
	require.NoError(t, c.Create(ctx, fleet.Application("broken-before", "Degraded", 1)))
	broken := func(count int32) fleet.Check[v1alpha1.GitOpsTarget] {
		return func(target *v1alpha1.GitOpsTarget) error {
			return fleet.Expect("the broken Applications", cmp.Or(target.Status.Applications, &v1alpha1.ApplicationReport{Broken: -1}).Broken, count)
		}
	}
	// The long soak keeps the check open until the Application has broken.
	s.patch(t, `{"clusterInfo":{"data":{"region":"eu"}},"rollout":{"minSuccessTime":"1h"}}`)
	s.target(t, canary, compliant, broken(0))
	require.NoError(t, fleet.SetHealth(ctx, c, "shop", "Degraded"))
	s.target(t, canary, broken(1))
	s.patch(t, `{"rollout":{"minSuccessTime":"2s"}}`)
	s.policy(t, fleet.RolloutIs(v1alpha1.RolloutHalted))
	status := s.run(t, "kubectl gitops why prod-1 || true")
	assert.Contains(t, status, "openshift-gitops/shop")
	assert.NotContains(t, status, "broken-before")

	require.NoError(t, fleet.SetHealth(ctx, c, "shop", "Healthy"))
	s.policy(t, fleet.StageIs("rest", v1alpha1.StageWaitingForSignOff))
	assert.Contains(t, s.run(t, "kubectl gitops history prod-apps/prod"), v1alpha1.ReasonRolloutHalted)
}

// approver finds the last change waiting, since the sign-offs of earlier runs do not count for it.
func (s *story) approver(t *testing.T) {
	const signOff = "kubectl gitops approve prod-apps/prod --stage rest"
	s.run(t, `kubectl create role editor -n prod-apps --verb='*' --resource=gitopspolicies
		kubectl create rolebinding editor -n prod-apps --role=editor --user=ed
		kubectl create rolebinding approvers -n prod-apps --clusterrole=gitops-policy-approver --group=change-board`)
	out, err := s.runAs(t, signOff, "ed")
	require.Error(t, err)
	assert.Contains(t, out, "you need ClusterRole gitops-policy-approver")

	forged := strings.ReplaceAll(s.run(t, signOff+" --dry-run 2>/dev/null"), "name: ", "name: forged-")
	out, err = s.runAs(t, "kubectl create -f - <<EOF\n"+forged+"EOF", "bob", "change-board")
	require.Error(t, err)
	assert.Contains(t, out, "approvedBy must be the user who creates the approval, which is bob")

	out, err = s.runAs(t, signOff, "bob", "change-board")
	require.NoError(t, err, out)
	run := s.policy(t, fleet.RolloutIs(v1alpha1.RolloutComplete)).Status.Rollout
	assert.Equal(t, "bob", run.Stages[0].SignedOffBy)
	_, err = fleet.Await(t.Context(), s.Hub.Client, client.ObjectKey{Namespace: prod.Namespace, Name: run.Run.Name}, func(r *v1alpha1.GitOpsRollout) error {
		return fleet.Expect("the outcome", r.Spec.Outcome, v1alpha1.RolloutComplete)
	})
	require.NoError(t, err)
}
