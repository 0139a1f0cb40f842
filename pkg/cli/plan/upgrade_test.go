package plan_test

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
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/plan"
)

// withDev has the hub's clusters at 1.19.1, and adds a policy whose one cluster has soaked on 1.20.2.
func withDev(hub *plan.Hub) {
	for _, target := range hub.Targets {
		target.Status.InstalledVersion, target.Status.OfferedVersion = "1.19.1", "1.19.3"
		target.Status.UpgradeStatus = v1alpha1.UpgradeStatus{Channel: "gitops-1.19", ChannelVersions: "1.19.0 1.19.1 1.19.2 1.19.3"}
	}
	dev := v1alpha1.PolicyReference{Namespace: ref.Namespace, Name: "dev"}
	hub.Policies[dev] = &v1alpha1.GitOpsPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: dev.Namespace, Name: dev.Name}}
	install := &v1alpha1.GitOpsInstallSpec{}
	install.Operator.Channel = "gitops-1.20"
	hub.Targets["dev"] = &v1alpha1.GitOpsTarget{Spec: v1alpha1.GitOpsTargetSpec{Policy: dev, Install: install}, Status: v1alpha1.GitOpsTargetStatus{
		InstalledVersion: "1.20.2", HealthySince: &metav1.Time{Time: now.Add(-time.Hour)},
		UpgradeStatus: v1alpha1.UpgradeStatus{Channel: "gitops-1.20", ChannelVersions: "1.20.0 1.20.1 1.20.2 1.20.3"},
	}}
}

func TestAPlanNamesDestinations(t *testing.T) {
	const (
		staged   = "canaries: {matchLabels: {canary: 'true'}}, maxConcurrency: 2, "
		promotes = "promoteFrom: {name: dev, soakTime: 30m}, "
		inTurn   = "a, bc, d"
		byOthers = ", going by what other clusters report of the new channel"
	)
	for name, tc := range map[string]struct {
		operator, rollout, order, want string
	}{
		"the head":           {"channel: gitops-1.19", staged, inTurn, "true from 1.19.1 to 1.19.3"},
		"under the head":     {"channel: gitops-1.19, maxVersion: 1.19.2", staged, inTurn, "true from 1.19.1 to 1.19.2"},
		"nothing newer":      {"channel: gitops-1.19, maxVersion: 1.19.1", staged, inTurn, ""},
		"a reported channel": {"channel: gitops-1.20", staged, inTurn, "false from 1.19.1 to 1.20.3" + byOthers},
		"an unlisted hop": {"channel: gitops-1.20, versions: [1.19.1, 1.20.3]", staged, inTurn,
			"false from 1.19.1 to 1.20.3, but only once operator.versions lists the hop 1.20.0"},
		"an unknown channel":  {"channel: gitops-1.21", staged, inTurn, "false from 1.19.1, if the new channel or catalog offers an allowed version"},
		"a promotion":         {"channel: gitops-1.20", staged + promotes, inTurn, "false from 1.19.1 to 1.20.2" + byOthers},
		"a paused promotion":  {"channel: gitops-1.20", promotes + "paused: true", "abcd", "false from 1.19.1 to 1.20.2" + byOthers},
		"under a channel":     {"channel: gitops-1.20, maxVersion: 1.19.3", staged, inTurn, "CeilingBelowChannel: channel gitops-1.20 begins at 1.20.0"},
		"under a promotion":   {"channel: gitops-1.20, maxVersion: 1.19.3", staged + promotes, inTurn, "CeilingBelowChannel: channel gitops-1.20 begins at 1.20.0"},
		"under a name":        {"channel: gitops-1.21, maxVersion: 1.20.3", staged, inTurn, "CeilingBelowChannel: channel gitops-1.21 begins at 1.21.0"},
		"a channel that ends": {"channel: gitops-1.14", staged, inTurn, "ChannelTooOld: channel gitops-1.14 ends below the installed 1.19.1"},
	} {
		t.Run(name, func(t *testing.T) {
			hub := newHub(t, policy("remediationAction: enforce, operator: {channel: gitops-1.19}"))
			withDev(hub)
			proposal, err := propose(policy(fmt.Sprintf("remediationAction: enforce, operator: {upgradeApproval: Automatic, %s}, rollout: {%s}", tc.operator, tc.rollout)))
			require.NoError(t, err)
			report, err := plan.Make(hub, proposal)
			require.NoError(t, err)

			var order, got []string
			for _, step := range report.Policies[0].Order {
				order = append(order, strings.Join(step.Clusters, ""))
			}
			for _, effect := range report.Policies[0].Effects {
				assert.Equal(t, clusters, effect.Clusters)
				got = append(got, fmt.Sprint(effect.Certain, " ", effect.Detail))
			}
			for _, failure := range report.Policies[0].Errors {
				assert.Equal(t, clusters, failure.Clusters)
				cause, _, _ := strings.Cut(failure.Message, ",")
				got = append(got, failure.Reason+": "+cause)
			}
			assert.Equal(t, tc.order, strings.Join(order, ", "))
			assert.Equal(t, tc.want, strings.Join(got, "\n"))
			assert.Nil(t, hub.Policies[ref].Status.Rollout, "the hub is left as it was")
		})
	}
}

func TestACeilingUnderTheClustersOwnChannelIsANote(t *testing.T) {
	hub := newHub(t, policy("remediationAction: enforce, operator: {channel: gitops-1.19}"))
	withDev(hub)
	proposal, err := propose(policy("remediationAction: enforce, operator: {channel: gitops-1.19, maxVersion: 1.18.2}"))
	require.NoError(t, err)
	report, err := plan.Make(hub, proposal)
	require.NoError(t, err)
	assert.Empty(t, report.Policies[0].Errors)
	assert.Regexp(t, "no patch will reach a, .*: channel gitops-1.19 begins at 1.19.0, so a maxVersion of 1.18.2", strings.Join(report.Policies[0].Notes, "\n"))
}

func TestAPlanAllowsForOldFeedbackAsTheManagerDoes(t *testing.T) {
	promoted := func(feedbackAge time.Duration) bool {
		hub := newHub(t, policy("remediationAction: enforce, operator: {channel: gitops-1.19}"))
		withDev(hub)
		hub.FeedbackAge = feedbackAge
		proposal, err := propose(policy(
			"remediationAction: enforce, operator: {upgradeApproval: Automatic, channel: gitops-1.20}, rollout: {promoteFrom: {name: dev, soakTime: 59m}}"))
		require.NoError(t, err)
		report, err := plan.Make(hub, proposal)
		require.NoError(t, err)
		encoded, err := json.Marshal(report)
		require.NoError(t, err)
		return strings.Contains(string(encoded), "to 1.20.2")
	}
	assert.True(t, promoted(0))
	assert.False(t, promoted(2*time.Minute), "an hour of health covers only 58 minutes of reports")
}
