package olm_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	hubchannels "github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/channels"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// The plugin sees only what the agent has reported. This plays the agent against the model of OLM, on
// random catalogs and edits of the policy, and compares where it ends with what the plugin had forecast.
func TestThePluginsForecastAgreesWithTheAgent(t *testing.T) {
	seen := map[hubchannels.Outcome]int{}
	for seed := range uint64(300) {
		w := emptyWorld(seed)
		w.content = w.randomContent(true)
		for i := range w.content.releases {
			w.content.releases[i].broken, w.content.releases[i].needy = false, false
		}
		w.content.indexed = true
		w.content.publish(999)
		start := pick(w, w.content.releases...)
		w.subscribeWith(start, ops.ApprovalManual)
		w.policy.channel = pick(w, channels[0], channels[start.rank/100], channels[min(start.rank/100+1, 3)])
		w.settle()

		reported := w.agent.last.Summary
		target := &v1alpha1.GitOpsTarget{
			Spec:   v1alpha1.GitOpsTargetSpec{Install: w.policy.spec.DeepCopy()},
			Status: v1alpha1.GitOpsTargetStatus{InstalledVersion: reported.Installed, OfferedVersion: reported.Offered, UpgradeStatus: reported.Upgrade},
		}
		channel := w.policy.channel
		w.editPolicy(append(slices.Clone(policyEdits), func(_ *world, p *policy) {
			p.enforce, p.reinstall, p.closed, p.unpermitted, p.channel, p.source = true, false, false, false, channel, ""
		})...)
		forecast := hubchannels.Index{}.Forecast(target, &w.policy.spec, operatorversion.Version{})
		w.settle()

		seen[forecast.Outcome]++
		got, reason := w.agent.last.Summary, w.agent.last.Findings[v1alpha1.ConditionOperatorUpToDate].Reason
		story := fmt.Sprintf("seed %d, forecast %+v:\n%s", seed, forecast, strings.Join(w.trace, "\n"))
		require.Empty(t, w.violation, story)
		require.Equal(t, cmp.Or(forecast.Destination.String(), reported.Installed), got.Upgrade.DestinationVersion, story)
		switch forecast.Outcome {
		case hubchannels.Upgrades:
			// Only the cluster knows the catalog's edges, so an allow list may block a hop that the hub cannot see.
			if len(w.policy.versions) == 0 || reason != v1alpha1.ReasonHopNotAllowed {
				require.Equal(t, forecast.Destination.String(), got.Installed, story)
			}
		case hubchannels.HopNotAllowed:
			require.Equal(t, v1alpha1.ReasonHopNotAllowed, reason, story)
		case hubchannels.ChannelUnusable:
			require.Equal(t, forecast.Problem.Reason, reason, story)
		default:
			require.Equal(t, reported.Installed, got.Installed, story)
		}
	}
	for _, outcome := range []hubchannels.Outcome{hubchannels.NoUpgrade, hubchannels.Upgrades, hubchannels.HopNotAllowed, hubchannels.ChannelUnusable} {
		require.NotZero(t, seen[outcome], "no history had outcome %d: %v", outcome, seen)
	}
}
