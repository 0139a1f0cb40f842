package status

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/channels"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// versionObstacle says why a Compliant cluster is not where wait wants it, or returns "". That is
// at a version or a later one, or at its final destination if the version is zero.
func versionObstacle(policy *v1alpha1.GitOpsPolicy, target *v1alpha1.GitOpsTarget, version operatorversion.Version) string {
	status := &target.Status
	installed, _ := operatorversion.Parse(status.InstalledVersion) // Text that is no version reads as none.
	goal := version
	if goal.IsZero() {
		goal = finalDestination(policy, target)
	}
	switch {
	case goal.Compare(installed) > 0:
		return fmt.Sprintf("%s runs %s, and has yet to reach %s%s", target.Namespace, cmp.Or(installed.String(), "no operator"), goal, upgradeDelay(policy, target, goal))
	case !upgrades(target.Spec.Install):
		return ""
	case status.PassingThrough:
		return fmt.Sprintf("%s runs %s only as a hop on the way to a later version", target.Namespace, installed)
	case version.IsZero() && status.ChannelVersions == "" && meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionCatalogReady):
		catalog := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionCatalogReady)
		return fmt.Sprintf("%s cannot tell whether it has an upgrade to take (%s: %s)", target.Namespace, catalog.Reason, catalog.Message)
	}
	return ""
}

// upgrades reports whether a spec asks for upgrades, even if install.hold delays them for now.
func upgrades(given *v1alpha1.GitOpsInstallSpec) bool {
	if given == nil || !given.Enforced() {
		return false
	}
	return operatorversion.Upgrades(&v1alpha1.GitOpsInstallSpec{Settings: given.Settings})
}

// finalDestination returns the upgrade that a cluster with its policy's present spec takes once no
// window, rollout or promotion delays it, or zero. The destination in its status is limited by the last two.
func finalDestination(policy *v1alpha1.GitOpsPolicy, target *v1alpha1.GitOpsTarget) operatorversion.Version {
	given := target.Spec.Install
	if !upgrades(given) {
		return operatorversion.Version{}
	}
	op := &given.Operator
	_, promotes := policy.Source()
	promoted := rollout.PromotedVersion(policy, op.Track())

	// The rollout writes its own ceiling over maxVersion. What a template gave for that is still known,
	// unless a promotion is the lower of the two.
	maxVersion, hidden := policy.Spec.Operator.MaxVersion, false
	if channels.IsTemplate(maxVersion) {
		maxVersion = op.MaxVersion
		if hidden = promotes && maxVersion == promoted.String(); hidden {
			maxVersion = ""
		}
	}
	limits, _ := operatorversion.NewLimits(op.Versions, op.StartingCSV, maxVersion) // The manager has checked them.
	choices, _ := rollout.ChoicesOf(target, op)
	rules := operatorversion.WithinLimits(limits, given.ApprovedVersions)
	destination := choices.Destination(rules)
	if !promotes {
		return destination
	}

	// If nothing is soaking, the source may be pinned below the channel's head indefinitely. So a version
	// above the promoted one counts only if a person has named one.
	named := hidden || len(given.ApprovedVersions) > 0 && destination.Compare(promoted) > 0 || slices.ContainsFunc(limits.Exact(op.PackageName()), func(r operatorversion.Release) bool { return r.Version.Compare(promoted) > 0 })
	if !named && meta.IsStatusConditionTrue(policy.Status.Conditions, v1alpha1.ConditionPromoted) {
		destination = choices.Promoted(rules, promoted)
	}
	// The promoted version is due even if this cluster's catalog does not have it yet.
	if rules.AllowsVersion(promoted) && rules.Approved(promoted) && promoted.Compare(destination) > 0 {
		return promoted
	}
	return destination
}

// upgradeDelay ends a sentence with what keeps a cluster from a version, if that is known.
func upgradeDelay(policy *v1alpha1.GitOpsPolicy, target *v1alpha1.GitOpsTarget, goal operatorversion.Version) string {
	conditions, conditionType, delay := target.Status.Conditions, v1alpha1.ConditionOperatorUpToDate, ""
	if source, promotes := policy.Source(); promotes && upgrades(target.Spec.Install) &&
		goal.Compare(rollout.PromotedVersion(policy, target.Spec.Install.Operator.Track())) > 0 {
		conditions, conditionType, delay = policy.Status.Conditions, v1alpha1.ConditionPromoted, ", which waits to be promoted from "+source.String()
	}
	if c := meta.FindStatusCondition(conditions, conditionType); c != nil {
		delay += fmt.Sprintf(" (%s: %s)", c.Reason, c.Message)
	}
	return delay
}
