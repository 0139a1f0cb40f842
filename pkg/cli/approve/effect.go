package approve

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/channels"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/status"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// effectOn puts plan's forecast for one cluster into the words of an approval.
func effectOn(upgrade *plan.ClusterUpgrade, version operatorversion.Version) approvalCluster {
	c, f := approvalCluster{Name: upgrade.Cluster}, &upgrade.Forecast
	with := func(effect approvalEffect, format string, args ...any) approvalCluster {
		c.Effect, c.Detail = effect, output.Clean(fmt.Sprintf(format, args...))
		return c
	}
	if upgrade.Target == nil {
		return with(effectLater, "it has no GitOpsTarget yet")
	}
	s := status.SummariseCluster(upgrade.Target)
	c.Installed, c.Offered = s.Installed, s.Offered
	c.hasVersion = s.Installed == version.String() || s.Offered == version.String() ||
		slices.ContainsFunc(f.Channel, func(r operatorversion.Release) bool {
			return r.Version.Compare(version) >= 0 && r.Version.Within(version)
		})
	switch hold := upgrade.Wanted.Hold; {
	case hold != nil && hold.Reason == v1alpha1.ReasonInvalidSpec:
		return with(effectCannot, "%s", hold.Message)
	case hold != nil:
		return with(effectLater, "%s: %s", hold.Reason, hold.Message)
	}

	unreachable := checkReachable(&upgrade.Wanted.Install.Operator, version)
	// A stall that maxVersion caused is one that the checks below find again, unless the approval has ended it.
	stalled := s.Stalled && s.Reason != v1alpha1.ReasonCeilingBelowChannel
	switch {
	case !f.Installed.Within(version):
		return with(effectCannot, "it runs the newer %s, and nothing is ever downgraded", f.Installed)
	case f.Outcome == channels.ChannelUnusable:
		return with(effectCannot, "%s", f.Problem.Message)
	case f.Installed.Compare(version) >= 0 && f.Destination.IsZero():
		return with(effectThere, "")
	case unreachable != nil:
		return with(effectCannot, "%s", unreachable)
	case stalled || s.Stale || s.Compliant == v1alpha1.ComplianceUnknown:
		return with(effectLater, "%s: %s", s.Reason, s.Message)
	}

	switch f.Outcome {
	case channels.Upgrades:
		if c.Destination = f.Destination.String(); f.Listed() && f.Destination.Compare(version) < 0 {
			return with(effectMoves, "its channel does not have %s", version)
		}
		return with(effectMoves, "")
	case channels.MayReinstall:
		return with(effectMoves, "by a reinstall, if its catalog has an allowed version")
	case channels.HopNotAllowed:
		return with(effectCannot, "the way to %s leads through %s: add that to operator.versions", f.Destination, f.Hop)
	case channels.OfferNotAllowed:
		return with(effectCannot, "it cannot list its channel, OLM's next step is %s, and the policy would allow %s: allow that step, or set operator.allowReinstall",
			f.Offered, f.Limits)
	case channels.NotInstalled:
		return with(effectLater, "it has no operator yet")
	case channels.ChannelUnknown:
		return with(effectLater, "it has not reported on the policy's channel yet")
	default:
		return with(effectLater, "its catalog has no approved upgrade yet")
	}
}

// upgradesOfTargets forecasts an approval for the spec in each target.
func upgradesOfTargets(targets []v1alpha1.GitOpsTarget, policy *v1alpha1.GitOpsPolicy, review *approvalReview) []plan.ClusterUpgrade {
	reports := make([]*v1alpha1.GitOpsTarget, len(targets))
	for i := range targets {
		reports[i] = &targets[i]
	}
	known := channels.NewIndex(reports)
	upgrades := make([]plan.ClusterUpgrade, len(targets))
	for i, target := range reports {
		u := &upgrades[i]
		u.Member = rollout.NewMember(target.Namespace, nil, target)
		if target.Spec.Install == nil {
			u.Wanted.Hold = cmp.Or(target.Spec.Hold, &v1alpha1.Hold{Reason: v1alpha1.ReasonWaitingForOCM, Message: "it has been given no spec yet"})
			continue
		}
		// The rollout's ceiling and permit are left out, as they are in plan's forecast.
		u.Wanted.Install = &v1alpha1.GitOpsInstallSpec{Settings: target.Spec.Install.Settings}
		op := &u.Wanted.Install.Operator
		if op.UpgradeApproval = v1alpha1.UpgradeAutomatic; review.Change != nil {
			op.MaxVersion = review.Version
		} else if u.Wanted.Install.ApprovedVersions = []string{review.Version}; !channels.IsTemplate(policy.Spec.Operator.MaxVersion) {
			op.MaxVersion = policy.Spec.Operator.MaxVersion
		}
		u.Forecast = known.Forecast(target, u.Wanted.Install, operatorversion.Version{})
	}
	return upgrades
}
