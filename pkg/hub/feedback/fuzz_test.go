package feedback_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/statusreport"
)

const (
	controls = "\x1b[2J\u009b\r\u202e\xff"
	healthy  = `{"observedGeneration":1,"revision":"r1","compliant":"Compliant","installedVersion":"1.14.0","conditions":[["Ready","True","Compliant","*"]]`
	stalled  = `{"observedGeneration":1,"revision":"r1","compliant":"NonCompliant","conditions":[["Ready","False","No"],["Stalled","True","No","*"]]`
	// maxTrimmed bounds a trimmed status as JSON, in which a byte may take six.
	maxTrimmed = 6 * (statusreport.MaxLength + 10*v1alpha1.MaxMessageLength)
)

// The bits of a fuzzed input that spoil something other than the values.
const (
	workNotApplied = 1 << iota
	manifestNotApplied
	installGone
	installRepeated
	workNotWritten
	clusterOffline
)

// FuzzDecode follows what a cluster may write on the hub into every status that the manager writes.
// In the report, * stands for the filler, repeated.
func FuzzDecode(f *testing.F) {
	f.Add(healthy+`}`, "", uint16(0), uint8(0))
	f.Add(healthy+`,"offeredVersion":"*","padding":"*","agent":{"version":"*","image":"*"}}`, controls, uint16(200), uint8(0))
	f.Add(healthy+`,"channel":"*","newestChannel":"*","destinationVersion":"*","channelVersions":"*1.14.1","passingThrough":true}`, "1.14.0 "+controls, uint16(100), uint8(0))
	f.Add(healthy+`,"installedVersion":"*.0.0","healthySince":"9999-12-31T23:59:59.5-23:00"}`, "9", uint16(40), uint8(installRepeated))
	f.Add(stalled+`}`, "é", uint16(600), uint8(0))
	f.Add(`{"conditions":[["OperatorReady","*"],["CatalogReady","True","*"]]}`, "é", uint16(600), uint8(0))
	f.Add(healthy+`,"channel":"**"}`, "x", uint16(16000), uint8(0))
	f.Add(healthy+`}`, controls, uint16(400), uint8(workNotApplied|manifestNotApplied))
	f.Add(healthy+`}`, controls, uint16(400), uint8(workNotWritten|installGone))
	f.Add(healthy+`}`, controls, uint16(1), uint8(clusterOffline))
	f.Fuzz(func(t *testing.T, values, filler string, repeats uint16, spoilt uint8) {
		filler = strings.Repeat(filler, min(int(repeats), (16<<10)/(len(filler)+1)))
		work := fuzzedWork(values, filler, spoilt)
		report := feedback.Decode([]*workv1.ManifestWork{work}, work)
		requireSafeText(t, reflect.ValueOf(report))

		work.Status = feedback.Trim(&work.Status)
		require.Equal(t, report, feedback.Decode([]*workv1.ManifestWork{work}, work), "trimming changed the report")
		require.Equal(t, work.Status, feedback.Trim(&work.Status), "a cache may trim an object twice")
		encoded, err := json.Marshal(work.Status)
		require.NoError(t, err)
		require.Less(t, len(encoded), maxTrimmed)

		requireSafeStatuses(t, fuzzedCluster(report, filler, spoilt))
	})
}

func condition(conditionType string, holds bool, message string) metav1.Condition {
	c := metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: message, Message: message}
	if holds {
		c.Status = metav1.ConditionTrue
	}
	return c
}

func fuzzedWork(values, filler string, spoilt uint8) *workv1.ManifestWork {
	manifest := func(id workv1.ResourceIdentifier, values string, available bool) workv1.ManifestCondition {
		m := workv1.ManifestCondition{
			ResourceMeta: workv1.ManifestResourceMeta{Group: id.Group, Resource: id.Resource, Name: id.Name, Kind: filler},
			Conditions: []metav1.Condition{
				condition(workv1.ManifestApplied, spoilt&manifestNotApplied == 0, filler), condition(workv1.ManifestAvailable, available, filler),
			},
		}
		quoted, _ := json.Marshal(filler)
		report := strings.Replace(values, "*", string(quoted[1:len(quoted)-1]), 8)
		m.StatusFeedbacks.Values = []workv1.FeedbackValue{
			{Name: "generation", Value: workv1.FieldValue{Integer: new(int64(1)), JsonRaw: &filler}},
			{Name: "readyReplicas", Value: workv1.FieldValue{Integer: new(int64(1)), String: &filler}},
			{Name: "report", Value: workv1.FieldValue{String: &report}},
			{Name: filler, Value: workv1.FieldValue{String: &filler}},
		}
		return m
	}
	install, agent := feedback.InstallID, feedback.AgentID
	var manifests []workv1.ManifestCondition
	if spoilt&installRepeated != 0 {
		manifests = append(manifests, manifest(install, stalled+"}", true))
	}
	manifests = append(manifests, manifest(install, values, spoilt&installGone == 0), manifest(agent, values, true))
	return &workv1.ManifestWork{Status: workv1.ManifestWorkStatus{
		Conditions:     []metav1.Condition{condition(workv1.WorkApplied, spoilt&workNotApplied == 0, filler)},
		ResourceStatus: workv1.ManifestResourceStatus{Manifests: manifests},
	}}
}

// fuzzedCluster has been admitted to revision r1. It writes the conditions of its ManagedCluster and add-on too.
func fuzzedCluster(report feedback.Report, filler string, spoilt uint8) status.Cluster {
	c := status.Cluster{Report: report, Target: &v1alpha1.GitOpsTarget{}, AddOn: &addonv1beta1.ManagedClusterAddOn{}, ManagedCluster: &clusterv1.ManagedCluster{}}
	c.Target.Spec = v1alpha1.GitOpsTargetSpec{
		Policy:    v1alpha1.PolicyReference{Namespace: "apps", Name: "prod"},
		Install:   &v1alpha1.GitOpsInstallSpec{Revision: "r1", Settings: v1alpha1.Settings{RemediationAction: v1alpha1.Enforce}},
		Admission: &v1alpha1.Admission{Rollout: 1},
	}
	c.ManagedCluster.Status.Conditions = []metav1.Condition{condition(clusterv1.ManagedClusterConditionAvailable, spoilt&clusterOffline == 0, filler)}
	if spoilt&workNotWritten != 0 {
		failed := condition(addonv1beta1.ManagedClusterAddOnManifestApplied, false, filler)
		failed.Reason = addonv1beta1.AddonManifestAppliedReasonWorkApplyFailed
		c.AddOn.Status.Conditions = []metav1.Condition{failed}
	}
	return c
}

func requireSafeStatuses(t *testing.T, c status.Cluster) {
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	c.Target.Status = status.Target(c, now)
	require.Equal(t, c.Target.Status, status.Target(c, now.Add(time.Hour)), "the same report must cause no second write")
	// The add-on's own conditions come first, and are not the manager's.
	addOn := status.AddOn(c, false, now).Conditions[len(c.AddOn.Status.Conditions):]

	policy := &v1alpha1.GitOpsPolicy{Spec: v1alpha1.GitOpsPolicySpec{Rollout: &v1alpha1.Rollout{}}}
	member := rollout.NewMember("cluster", c.ManagedCluster, c.Target)
	member.Wanted = resolve.Result{Install: c.Target.Spec.Install}
	outcome := rollout.Decide(&rollout.Input{Ref: c.Target.Spec.Policy, Policy: policy, Members: []rollout.Member{member}, Now: now})
	summary := status.Policy(policy, outcome, now)

	requireSafeText(t, reflect.ValueOf([]any{c.Target.Status, addOn, outcome.Decisions[0].Spec, summary}))
	for _, conditions := range [][]metav1.Condition{c.Target.Status.Conditions, addOn, summary.Conditions} {
		require.Empty(t, metav1validation.ValidateConditions(conditions, field.NewPath("conditions")))
	}
}

// requireSafeText checks that every string in a value is bounded and printable.
func requireSafeText(t *testing.T, v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		s := v.String()
		require.LessOrEqual(t, len(s), v1alpha1.MaxMessageLength)
		require.True(t, utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }), "%q", s)
	case reflect.Pointer, reflect.Interface:
		requireSafeText(t, v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			requireSafeText(t, v.Field(i))
		}
	case reflect.Slice:
		for i := range v.Len() {
			requireSafeText(t, v.Index(i))
		}
	default:
	}
}
