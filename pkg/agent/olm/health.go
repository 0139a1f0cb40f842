package olm

import (
	"cmp"
	"slices"
	"strings"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// summarise fills in the parts of the summary that do not depend on the rules.
func (s *decider) summarise() {
	summary := &s.decision.Summary
	summary.Namespace, summary.Ready = s.OperatorNamespace, s.installFinished()
	if running := s.running(); running != nil {
		summary.Installed, summary.CSV = running.Version.String(), running.CSV
	} else if r := s.records[s.pkg]; r.Move != nil && !s.op.Unwanted() {
		summary.Installed = r.Version // To the hub, a cluster with no version is one that awaits its first install.
	}
	if offer := s.offer(); offer != nil {
		summary.Offered = offer.ours.Version.String()
	}
	summary.DefaultInstanceDisabled = s.defaultInstanceDisabled() || len(s.addonInstances()) > 0 && !s.hasDefaultInstance()
	summary.Moving = s.moving()
	summary.SharedNamespace = s.sharedNamespace()
}

// reportHealth reports the state of the CSV. It runs after the rules, so that a more specific finding of theirs takes
// precedence.
func (s *decider) reportHealth() {
	newest := s.newest()
	if newest == nil {
		s.report(operatorReady, action.Progressing, v1alpha1.ReasonInstalling, "package %s is not installed yet", s.pkg)
		return
	}
	csv := name(newest.object)
	fix := "look at the operator's pod in namespace " + s.OperatorNamespace
	if s.neverRan() {
		fix += ", or exclude the version with operator.maxVersion or operator.versions to have it replaced"
	}
	if !s.op.AllowReinstall {
		fix += ", or set operator.allowReinstall to go on to a later release"
	}
	if newest.Version.IsZero() {
		s.report(operatorReady, action.Blocked, v1alpha1.ReasonUnreadableVersion, "the version of installed CSV %s cannot be read, so only a person can upgrade it", csv)
	}
	s.reportCSV(fix)
	if !s.limits.Lists(newest.Release) && !s.planRunning() {
		s.report(operatorReady, action.Failing, v1alpha1.ReasonVersionNotAllowed,
			"installed %s, allowed %s; it is left alone, so add it to operator.versions or allow an upgrade into the list", newest.Version, s.limits)
	}
	if installed := s.decision.Summary.Installed; operatorversion.BelowMinimum(installed, s.op.MinVersion) {
		s.report(operatorReady, action.Failing, v1alpha1.ReasonBelowMinVersion, "installed %s, which is below operator.minVersion %s", installed, s.op.MinVersion)
	}
	if notices := strings.Join(s.deprecations(), "; "); notices != "" {
		s.report(operatorReady, action.Warning, v1alpha1.ReasonDeprecated, "%s", notices)
		s.decision.Summary.Upgrade.Deprecation = text.Clean(notices, v1alpha1.MaxMessageLength)
	}
	s.reportAbsentTracker()
	s.reportAddon()
	s.report(operatorReady, action.Met, v1alpha1.ReasonInstalled, "CSV %s has succeeded%s", csv, s.moveHint())

	if s.sub != nil {
		s.reportUpgrade()
	}
}

// reportCSV says what is wrong with the newest CSV, if anything is.
func (s *decider) reportCSV(fix string) {
	newest := s.newest()
	csv, status := name(newest.object), &newest.object.Status
	switch {
	case status.Phase == operatorsv1alpha1.CSVPhaseFailed:
		s.report(operatorReady, action.Failing, v1alpha1.ReasonOperatorFailed, "CSV %s has failed (%s: %s); %s", csv, status.Reason, status.Message, fix)
	case !newest.succeeded():
		s.reportWaiting(operatorReady, unhealthySince(newest.object), v1alpha1.ReasonInstalling,
			cmp.Or(status.Message, "OLM has not processed it yet")+"; "+fix, "CSV %s is not ready", csv)
	case !s.installFinished():
		s.reportWaiting(operatorReady, newest.object.CreationTimestamp.Time, v1alpha1.ReasonUpgrading,
			"delete it if OLM does not", "CSV %s is still there beside %s", s.csvs[0].CSV, newest.CSV)
	}
}

func (s *decider) deprecations() []string {
	var notices []string
	for _, kind := range []struct {
		condition operatorsv1alpha1.SubscriptionConditionType
		what      string
	}{
		{operatorsv1alpha1.SubscriptionPackageDeprecated, "package"},
		{operatorsv1alpha1.SubscriptionChannelDeprecated, "channel"},
		{operatorsv1alpha1.SubscriptionBundleDeprecated, "installed version"},
	} {
		if s.sub != nil && hasCondition(s.sub, kind.condition) {
			notices = append(notices, "the "+kind.what+" is deprecated: "+strings.TrimSpace(s.sub.Status.GetCondition(kind.condition).Message))
		}
	}
	return notices
}

// unhealthySince returns when a CSV last stopped being Succeeded, or else when it was created.
func unhealthySince(csv *operatorsv1alpha1.ClusterServiceVersion) time.Time {
	history := csv.Status.Conditions
	for i, entry := range slices.Backward(history) {
		if entry.Phase == operatorsv1alpha1.CSVPhaseSucceeded {
			if changed := history[min(i+1, len(history)-1)].LastTransitionTime; changed != nil {
				return changed.Time
			}
		}
	}
	// OLM keeps a limited number of entries, so the last success may have been dropped from the history.
	if len(history) >= operatorsv1alpha1.ConditionsLengthLimit && history[0].LastTransitionTime != nil {
		return history[0].LastTransitionTime.Time
	}
	return csv.CreationTimestamp.Time
}
