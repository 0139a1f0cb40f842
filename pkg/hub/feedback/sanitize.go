package feedback

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// maxWordLength bounds a version, a revision or a channel's name.
const maxWordLength = 64

var validReason = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,63}$`)

// sanitize returns a reported status with only values that an agent could have written.
func sanitize(reported *v1alpha1.GitOpsInstallStatus) v1alpha1.GitOpsInstallStatus {
	channel := readChannel(reported.ChannelVersions)
	status := v1alpha1.GitOpsInstallStatus{
		ObservedGeneration: reported.ObservedGeneration,
		Revision:           word(reported.Revision),
		InstalledVersion:   word(reported.InstalledVersion),
		OfferedVersion:     word(reported.OfferedVersion),
		Agent:              v1alpha1.AgentInfo{Version: word(reported.Agent.Version), Image: text.Clean(reported.Agent.Image, v1alpha1.MaxMessageLength)},
		UpgradeStatus: v1alpha1.UpgradeStatus{
			DestinationVersion: word(reported.DestinationVersion),
			PassingThrough:     reported.PassingThrough,
			Channel:            word(reported.Channel),
			// The head is taken from the versions, so that the two cannot disagree.
			ChannelHead:     channel.Head().Version.String(),
			ChannelVersions: channel.String(),
			NewestChannel:   word(reported.NewestChannel),
			Behind: v1alpha1.CatalogLag{
				NewestVersion: word(reported.Behind.NewestVersion), Patches: max(reported.Behind.Patches, 0), Minors: max(reported.Behind.Minors, 0),
			},
			Deprecation: text.Clean(reported.Deprecation, v1alpha1.MaxMessageLength),
		},
	}
	status.HealthySince, status.Applications = sanitizeTime(reported.HealthySince), sanitizeApplications(reported.Applications)
	if slices.Contains([]v1alpha1.Compliance{v1alpha1.Compliant, v1alpha1.NonCompliant, v1alpha1.Pending}, reported.Compliant) {
		status.Compliant = reported.Compliant
	}
	for _, conditionType := range v1alpha1.InstallConditions {
		if condition := meta.FindStatusCondition(reported.Conditions, conditionType); condition != nil {
			status.Conditions = append(status.Conditions, sanitizeCondition(*condition))
		}
	}
	return status
}

func word(s string) string { return text.Clean(s, maxWordLength) }

// sanitizeTime returns a time as the API keeps it, in whole seconds and with a year of four digits, or nil.
func sanitizeTime(t *metav1.Time) *metav1.Time {
	if t == nil || t.Unix() <= 0 || t.UTC().Year() > 9999 {
		return nil
	}
	return new(metav1.Unix(t.Unix(), 0))
}

func sanitizeApplications(reported *v1alpha1.ApplicationReport) *v1alpha1.ApplicationReport {
	if reported == nil || sanitizeTime(&reported.Since) == nil || reported.Broken < 0 || reported.Progressing < 0 {
		return nil
	}
	report := &v1alpha1.ApplicationReport{Since: *sanitizeTime(&reported.Since), Broken: reported.Broken, Progressing: reported.Progressing}
	for _, name := range reported.Names[:min(len(reported.Names), v1alpha1.MaxApplicationNames)] {
		report.Names = append(report.Names, text.Clean(name, 2*maxWordLength))
	}
	return report
}

func sanitizeCondition(c metav1.Condition) metav1.Condition {
	c.Message = text.Clean(c.Message, v1alpha1.MaxMessageLength)
	if !slices.Contains([]metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown}, c.Status) ||
		!validReason.MatchString(c.Reason) {
		c.Status, c.Reason = metav1.ConditionUnknown, v1alpha1.ReasonInvalidReport
	}
	return c
}

// readChannel drops the words that are no versions. A list that is too long loses its beginning,
// where the lowest versions are, and never part of a word, which could read as another version.
func readChannel(versions string) operatorversion.Channel {
	if excess := len(versions) - v1alpha1.MaxMessageLength; excess > 0 {
		_, versions, _ = strings.Cut(versions[excess-1:], " ")
	}
	channel := slices.DeleteFunc(operatorversion.ParseChannel(versions), func(r operatorversion.Release) bool { return len(r.Version.String()) > maxWordLength })
	return channel[max(0, len(channel)-v1alpha1.MaxChannelVersions):]
}
