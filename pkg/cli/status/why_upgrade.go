package status

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// waitingUpgrade says why a Compliant cluster does not take a newer version, or returns nil.
func (chain *clusterChain) waitingUpgrade(plugin string) *chainCause {
	status, given := &chain.target.Status, chain.target.Spec.Install
	if !meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionOperatorUpToDate) || given == nil {
		return nil
	}
	upToDate := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionOperatorUpToDate)
	if upToDate.Reason == v1alpha1.ReasonWaitingForAdmission {
		return chain.admissionCause(upToDate.Message, plugin)
	}
	choices, _ := rollout.ChoicesOf(chain.target, &given.Operator)
	newest := choices.Destination(operatorversion.Rules{})
	approvable := upToDate.Reason == v1alpha1.ReasonUpgradeHeld || upToDate.Reason == v1alpha1.ReasonUpgradeNotAllowed || upToDate.Reason == v1alpha1.ReasonCeilingBelowChannel
	if newest.IsZero() || !approvable {
		return chain.causeOf(stageOLM, upToDate.Reason, upToDate.Message)
	}

	// On an Automatic policy, approve replaces maxVersion. The manager has checked the list of versions.
	limits, _ := operatorversion.NewLimits(given.Operator.Versions, given.Operator.StartingCSV, "")
	listed := operatorversion.WithinLimits(limits, nil)
	version := choices.Destination(listed)
	if version.IsZero() {
		return &chainCause{stageOLM, upToDate.Reason, upToDate.Message, fmt.Sprintf("to take %s, add it to the policy's operator.versions", newest)}
	}
	if _, promotes := chain.policy.Source(); promotes {
		promoted := rollout.PromotedVersion(chain.policy, given.Operator.Track())
		switch destination := choices.Promoted(listed, promoted); {
		case !destination.IsZero():
			version = destination
		case choices.Listed() && promoted.Compare(choices.Installed) > 0 && listed.AllowsVersion(promoted):
			return &chainCause{stageRollout, v1alpha1.ReasonWaitingForPromotion, fmt.Sprintf("%s has been promoted, but the cluster's channel does not have it", promoted),
				"bring the cluster's catalog or mirror up to date"}
		default:
			return chain.promotionCause(version.String(), plugin)
		}
	}
	fix := fmt.Sprintf("%s approve %s --version %s", plugin, attachment.Ref(chain.policy), version)
	if op := &chain.policy.Spec.Operator; op.UpgradeApproval != v1alpha1.UpgradeAutomatic && approval.CheckVersion(op, version.String()) != nil {
		fix = "raise the policy's operator.maxVersion, and then run " + fix
	}
	return &chainCause{stageOLM, upToDate.Reason, upToDate.Message, "to take it: " + fix}
}

// destinationText is empty for a cluster that has no upgrade to make.
func (a explanation) destinationText() string {
	switch {
	case a.Destination == a.Installed || a.Destination == "":
		return ""
	case a.PassingThrough:
		return a.Destination + "; the installed version is only a hop"
	}
	return a.Destination
}

func (a explanation) channelText() string {
	line := a.Channel
	if a.ChannelHead != "" {
		line += ", whose head is " + a.ChannelHead
	}
	if a.NewestChannel != "" && a.NewestChannel != a.Channel {
		line += "; the catalog's newest is " + a.NewestChannel
	}
	return line
}
