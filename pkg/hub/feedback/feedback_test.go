package feedback

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/jsonpath"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/statusreport"
)

// workFor answers our rules about a GitOpsInstall with this status, as a work agent would.
func workFor(t *testing.T, status v1alpha1.GitOpsInstallStatus) *workv1.ManifestWork {
	t.Helper()
	status.Report = statusreport.Encode(&status)
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&v1alpha1.GitOpsInstall{ObjectMeta: metav1.ObjectMeta{Generation: 3}, Status: status})
	require.NoError(t, err)
	manifest := workv1.ManifestCondition{
		ResourceMeta: workv1.ManifestResourceMeta{Group: InstallID.Group, Resource: InstallID.Resource, Kind: "GitOpsInstall", Name: InstallID.Name},
		Conditions:   []metav1.Condition{{Type: workv1.ManifestAvailable, Status: metav1.ConditionTrue}},
	}
	for _, path := range InstallRules(true)[0].FeedbackRules[0].JsonPaths {
		query := jsonpath.New(path.Name).AllowMissingKeys(true)
		require.NoError(t, query.Parse("{"+path.Path+"}"))
		results, err := query.FindResults(object)
		require.NoError(t, err)
		for _, result := range results[0] {
			value := workv1.FeedbackValue{Name: path.Name}
			switch v := result.Interface().(type) {
			case int64:
				value.Value.Integer = &v
			case string:
				value.Value.String = &v
			default:
				require.Failf(t, "not a scalar", "%s is a %T", path.Path, v)
			}
			manifest.StatusFeedbacks.Values = append(manifest.StatusFeedbacks.Values, value)
		}
	}
	return &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Generation: 2}, Status: workv1.ManifestWorkStatus{
		Conditions:     []metav1.Condition{{Type: workv1.WorkApplied, Status: metav1.ConditionTrue, ObservedGeneration: 2}},
		ResourceStatus: workv1.ManifestResourceStatus{Manifests: []workv1.ManifestCondition{manifest}},
	}}
}

func TestStatusSurvivesTheTrip(t *testing.T) {
	status := v1alpha1.GitOpsInstallStatus{
		Compliant: v1alpha1.Pending, InstalledVersion: "1.14.0", OfferedVersion: "1.14.1", Revision: "abc", ObservedGeneration: 3,
		Agent: v1alpha1.AgentInfo{Version: "0.2.0", Image: "addon:2"}, HealthySince: new(metav1.Unix(1e9, 0)),
		UpgradeStatus: v1alpha1.UpgradeStatus{
			DestinationVersion: "1.14.2", PassingThrough: true, Channel: "gitops-1.14", NewestChannel: "gitops-1.21",
			ChannelHead: "1.14.3-0.1746016855.p", ChannelVersions: "1.14.0 1.14.1 1.14.2 1.14.3-0.1746016855.p",
		},
	}
	for _, conditionType := range v1alpha1.InstallConditions {
		status.Conditions = append(status.Conditions,
			metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: "Some", Message: "about " + conditionType})
	}
	work := workFor(t, status)
	work.Status = Trim(&work.Status)
	assert.Equal(t, Report{Applied: true, Install: &Install{Generation: 3, Status: status}}, Decode(nil, work))
}

func TestAnOldKlusterletIsRecognized(t *testing.T) {
	for generation, want := range map[int64]bool{0: true, 2: false} {
		work := workFor(t, v1alpha1.GitOpsInstallStatus{})
		manifest := &work.Status.ResourceStatus.Manifests[0]
		manifest.Conditions = append(manifest.Conditions, metav1.Condition{Type: workv1.ManifestApplied, Status: metav1.ConditionTrue, ObservedGeneration: generation})
		work.Status = Trim(&work.Status)
		assert.Equal(t, want, Decode(nil, work).Install.Polled)
	}
}

func TestAChannelKeepsOnlyItsHighestVersions(t *testing.T) {
	series := func(format string, from, to int) string {
		var words []string
		for i := from; i <= to; i++ {
			words = append(words, fmt.Sprintf(format, i))
		}
		return strings.Join(words, " ")
	}
	const rebuild = "1.0.%d-0.1746016855.p"
	for name, tc := range map[string]struct{ reported, kept string }{
		"out of order, among other words": {"1.2.0 \x1b[2J latest 1.1.0 1.2.0 9.0.0-" + strings.Repeat("x", 80), "1.1.0 1.2.0"},
		"too many":                        {series("1.0.%d", 1, 120), series("1.0.%d", 21, 120)},
		"too long":                        {series(rebuild, 100, 999), series(rebuild, 956, 999)},
		"one long word":                   {strings.Repeat("1", 5000) + ".0.0", ""},
	} {
		t.Run(name, func(t *testing.T) {
			work := workFor(t, v1alpha1.GitOpsInstallStatus{UpgradeStatus: v1alpha1.UpgradeStatus{ChannelVersions: tc.reported, ChannelHead: "99.0.0"}})
			work.Status = Trim(&work.Status)
			got := Decode(nil, work).Install.Status
			assert.Equal(t, tc.kept, got.ChannelVersions)
			assert.Equal(t, tc.kept[strings.LastIndex(tc.kept, " ")+1:], got.ChannelHead)
		})
	}
}

func TestMalformedStatus(t *testing.T) {
	huge := "\x1b[2J\n" + strings.Repeat("é", 1<<11)
	got := Decode(nil, workFor(t, v1alpha1.GitOpsInstallStatus{
		Compliant: "Splendid", InstalledVersion: huge,
		Conditions: []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "not a reason", Message: huge},
			{Type: v1alpha1.ConditionOperatorReady, Status: "Maybe", Reason: "Fine"},
			{Type: v1alpha1.ConditionDelivered, Status: metav1.ConditionTrue, Reason: "NotTheAgents"},
		},
	})).Install.Status

	assert.Empty(t, got.Compliant)
	assert.LessOrEqual(t, len(got.InstalledVersion), maxWordLength)
	require.Len(t, got.Conditions, 2)
	for _, condition := range got.Conditions {
		assert.Equal(t, metav1.ConditionUnknown, condition.Status)
		assert.Equal(t, v1alpha1.ReasonInvalidReport, condition.Reason)
		assert.LessOrEqual(t, len(condition.Message), v1alpha1.MaxMessageLength)
		assert.False(t, strings.ContainsAny(condition.Message+got.InstalledVersion, "\x1b\n"))
	}
}

func TestWorkState(t *testing.T) {
	assert.Equal(t, Report{}, Decode(nil, nil))

	work := workFor(t, v1alpha1.GitOpsInstallStatus{Compliant: v1alpha1.Compliant})
	work.Generation++
	assert.False(t, Decode(nil, work).Applied, "an older generation was applied")

	work.Status.ResourceStatus.Manifests[0].Conditions = []metav1.Condition{
		{Type: workv1.ManifestApplied, Status: metav1.ConditionFalse, Message: "not\nallowed"},
		{Type: workv1.ManifestAvailable, Status: metav1.ConditionFalse},
	}
	assert.Equal(t, Report{ApplyError: "GitOpsInstall cluster: not allowed"}, Decode(nil, work),
		"feedback about an object that is gone is dropped")
}

func TestRulesNameTheAgent(t *testing.T) {
	assert.Equal(t, manifests.Agent("any").Deployment.Name, AgentID.Name)
}

func TestAReportThatCannotBeDecoded(t *testing.T) {
	for _, report := range []string{"", "{", `{"compliant":1}`, `{"compliant":"Compliant"}` + strings.Repeat(" ", statusreport.MaxLength)} {
		work := workFor(t, v1alpha1.GitOpsInstallStatus{})
		work.Status.ResourceStatus.Manifests[0].StatusFeedbacks.Values[1].Value.String = &report
		assert.Equal(t, &Install{Generation: 3, Malformed: true}, Decode(nil, work).Install)
	}
}

func TestOnlyTheInstallsOwnWorkReportsOnIt(t *testing.T) {
	work := workFor(t, v1alpha1.GitOpsInstallStatus{Compliant: v1alpha1.Compliant})
	assert.Equal(t, Report{}, Decode([]*workv1.ManifestWork{work}, nil))
}
