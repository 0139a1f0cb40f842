package approve

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/clitest"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/manager"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
)

// review approves a version on a hub whose clusters have these targets, and all follow the policy.
// Cluster e is labelled as a canary.
func review(t *testing.T, policy *v1alpha1.GitOpsPolicy, text string, targets ...v1alpha1.GitOpsTarget) (*approvalReview, error) {
	t.Helper()
	hub := &plan.Hub{
		Manager:  manager.Flags{Namespace: policy.Namespace},
		Policies: map[v1alpha1.PolicyReference]*v1alpha1.GitOpsPolicy{attachment.Ref(policy): policy},
		Targets:  read.IndexBy(targets, (*v1alpha1.GitOpsTarget).GetNamespace),
		Clusters: map[string]*clusterv1.ManagedCluster{},
		AddOns:   map[string]*addonv1beta1.ManagedClusterAddOn{},
	}
	for name := range hub.Targets {
		hub.AddOns[name] = clitest.FollowingAddOn(name)
		hub.Clusters[name] = &clusterv1.ManagedCluster{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"canary": fmt.Sprint(name == "e"), "version": "1.14.0"}},
		}
	}
	proposal, got, err := propose(policy, v1alpha1.GitOpsApprovalSpec{Policy: policy.Name, Version: text}, known{})
	if err != nil {
		return nil, err
	}
	upgrades, failures := plan.Upgrades(hub, proposal, attachment.Ref(policy))
	return got, got.addPreview(preview{upgrades: upgrades, failures: failures}, policy, time.Now())
}

// automaticPolicy is one on which an approval sets maxVersion.
func automaticPolicy() *v1alpha1.GitOpsPolicy {
	policy := clitest.ReadyPolicy()
	policy.Spec.Operator.UpgradeApproval = v1alpha1.UpgradeAutomatic
	return policy
}

func TestAnApprovalLeavesANonePolicyAloneAndWidensNothing(t *testing.T) {
	policy, target := clitest.ReadyPolicy(), clitest.OfferedTarget("a", "1.21.0", "1.21.4")
	policy.Annotations, target.Status.ChannelVersions = map[string]string{"meta.helm.sh/release-name": "gitops"}, "1.21.0 1.21.2 1.21.4"
	got, err := review(t, policy, "1.21.2", target)
	require.NoError(t, err)
	assert.Nil(t, got.Change)
	assert.Empty(t, got.Warnings)
	assert.Equal(t, []string{"prod-1-21-2", "1.21.2"}, []string{got.Approval.Name, got.Clusters[0].Destination})

	got, err = review(t, policy, "1.21.3", target)
	require.NoError(t, err)
	assert.Equal(t, effectLater, got.Clusters[0].Effect, "no lower version stands in for one that the catalog lacks")

	newer := approvalObject("apps", "newer", v1alpha1.GitOpsApprovalSpec{Version: "1.21.4"})
	_, _, err = propose(policy, v1alpha1.GitOpsApprovalSpec{Version: "1.21.2"}, known{approvals: []*v1alpha1.GitOpsApproval{newer}})
	assert.ErrorContains(t, err, "the newer 1.21.4 is approved")

	policy.Spec.Operator.MaxVersion = "1.21.2"
	_, err = review(t, policy, "1.21.4", target)
	assert.ErrorContains(t, err, "operator.maxVersion is 1.21.2")
}

func TestAClusterThatHasNotAnsweredIsNotSaidToMove(t *testing.T) {
	target := clitest.OfferedTarget("a", "1.14.1", "1.14.2")
	target.Generation++
	got, err := review(t, clitest.ReadyPolicy(), "1.14.2", target)
	require.NoError(t, err)
	assert.Equal(t, effectLater, got.Clusters[0].Effect)
}

func TestAnApprovalSeesWhatATemplateGivesNow(t *testing.T) {
	policy, target := clitest.ReadyPolicy(), clitest.OfferedTarget("a", "1.14.1", "1.14.2")
	policy.Spec.Operator.Versions = []string{`{{hub index .ManagedClusterLabels "version" hub}}`}
	target.Spec.Install.Operator.Versions = []string{"1.14.2"}
	_, err := review(t, policy, "1.14.2", target)
	assert.ErrorContains(t, err, "allows only 1.14.0")
}

func TestApprovalsThatCouldNotWorkAreRefused(t *testing.T) {
	type operator = v1alpha1.OperatorSpec
	for name, tc := range map[string]struct {
		operator         operator
		version, refusal string
	}{
		"the offer":                {operator{Channel: "gitops-1.14"}, "1.14.3", ""},
		"beyond the offer":         {operator{}, "1.15.0", ""},
		"what is installed":        {operator{}, "1.14.1", ""},
		"a jump, with a reinstall": {operator{AllowReinstall: true}, "1.14.2", ""},
		"a jump":                   {operator{}, "1.14.2", "next step is 1.14.3"},
		"a downgrade":              {operator{}, "1.14.0", "nothing is ever downgraded"},
		"a removal":                {operator{ComplianceType: v1alpha1.MustNotHave}, "1.14.3", "removes the operator"},
		"handed back":              {operator{ManagementState: v1alpha1.Unmanaged}, "1.14.3", "is Unmanaged"},
		"a templated ceiling":      {operator{MaxVersion: "{{hub .X hub}}"}, "1.14.3", "is a template"},
		"another channel":          {operator{Channel: "gitops-1.14"}, "1.15.0", "ends at 1.14.x"},
		"not listed":               {operator{Versions: []string{"1.14.1"}}, "1.14.3", "allows only 1.14.1"},
		"not listed once resolved": {operator{Versions: []string{`{{hub index .ManagedClusterLabels "version" hub}}`}}, "1.14.3", "allows only 1.14.0"},
		"below the start":          {operator{StartingCSV: "gitops.v1.15.0"}, "1.14.3", "startingCSV"},
	} {
		t.Run(name, func(t *testing.T) {
			policy, target := clitest.ReadyPolicy(), clitest.OfferedTarget("a", "1.14.1", "1.14.3")
			policy.Spec.Operator = tc.operator
			policy.Spec.Operator.UpgradeApproval = v1alpha1.UpgradeAutomatic
			if _, err := review(t, policy, tc.version, target); tc.refusal == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, tc.refusal)
			}
		})
	}
}

func TestAPreviewHasTheCanariesFirstAndWhatWouldDelayThem(t *testing.T) {
	policy := automaticPolicy()
	clitest.WithRolloutIn(policy, v1alpha1.RolloutPaused)
	policy.Spec.Rollout.PromoteFrom = &v1alpha1.PromoteFrom{Name: "dev"}
	policy.Annotations = map[string]string{"argocd.argoproj.io/tracking-id": "policies"}
	policy.Spec.Rollout.Canaries = &metav1.LabelSelector{MatchLabels: map[string]string{"canary": "true"}}
	got, err := review(t, policy, "1.14.2",
		clitest.OfferedTarget("a", "1.14.2", "1.14.3"), clitest.OfferedTarget("b", "1.15.0", ""), clitest.OfferedTarget("c", "1.14.1", ""),
		clitest.OfferedTarget("d", "1.14.0", "1.14.1"), clitest.OfferedTarget("e", "1.14.1", "1.14.2"),
	)
	require.NoError(t, err)
	var out strings.Builder
	got.write(&out, false)
	assert.Regexp(t, `^2 of 5 .*\n.*\ne .*Moves.*\nd .*Moves.*\nc .*Later.*\nb .*Cannot.*\na .*AlreadyThere.*\n.*paused.*\n.*promoted from apps/dev\n.*Argo CD manages`, out.String())
}

func TestAnApprovalNamesEachClustersDestination(t *testing.T) {
	const all = "1.21.0 1.21.1 1.21.2 1.21.4"
	for name, tc := range map[string]struct {
		installed, offered, channel, listed, version string
		// want matches the preview, or the refusal.
		want string
	}{
		"under the head":        {"1.21.0", "1.21.4", all, "", "1.21.2", `1.21.0 +1.21.2 +1.21.4 +Moves +-\n$`},
		"from the minor before": {"1.20.3", "1.21.0", all, "", "1.21.2", `1.20.3 +1.21.2 +1.21.0 +Moves +-\n$`},
		"a version it lacks":    {"1.21.0", "1.21.4", all, "", "1.21.3", `1.21.2 +1.21.4 +Moves +its channel does not have 1.21.3\nwarning: no cluster runs 1.21.3`},
		"nothing allowed yet":   {"1.21.2", "1.21.4", all, "", "1.21.3", `Later +its catalog has no approved upgrade`},
		"a rebuild":             {"1.21.2", "", "1.21.2 1.21.2-0.17.p", "", "1.21.2", `1.21.2-0.17.p +- +Moves +-\n$`},
		"an unlisted hop":       {"1.20.3", "1.21.0", all, "1.21.4", "1.21.4", `no cluster could take it.*leads through 1.21.0`},
		"a hop not on offer":    {"1.19.3", "1.21.0", "1.19.3 1.20.0 1.20.5 1.21.0", "1.19.3 1.20.5", "1.20.5", `leads through 1.20.0: add that to operator.versions`},
		"a listed hop":          {"1.19.3", "1.21.0", "1.19.3 1.20.0 1.20.5 1.21.0", "1.20.0 1.20.5", "1.20.5", `1.20.5 +1.21.0 +Moves +-\n$`},
		"under the channel":     {"1.20.3", "1.21.0", all, "", "1.20.3", `no cluster could take it.*begins at 1.21.0`},
	} {
		t.Run(name, func(t *testing.T) {
			policy, target := automaticPolicy(), clitest.OfferedTarget("a", tc.installed, tc.offered)
			policy.Spec.Operator.Versions, target.Status.ChannelVersions = strings.Fields(tc.listed), tc.channel
			var out strings.Builder
			if got, err := review(t, policy, tc.version, target); err != nil {
				out.WriteString(err.Error())
			} else {
				got.write(&out, false)
			}
			assert.Regexp(t, tc.want, out.String())
		})
	}
}
