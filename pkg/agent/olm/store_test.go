package olm_test

import (
	"encoding/json"
	"testing"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	password = "hunter2"
	// wholeRecord is a namespace's record in the form that holds the whole Subscription.
	wholeRecord = `{"openshift-gitops-operator":{"csv":"openshift-gitops-operator.v1.1.0","version":"1.1.0","subscription":{"name":"mine",` +
		`"labels":{"team":"a"},"annotations":{"gitops.open-cluster-management.io/applied-config":"{\"env\":[{\"name\":\"OURS\",\"value\":\"hunter2\"}]}"},` +
		`"spec":{"source":"redhat-operators","sourceNamespace":"openshift-marketplace","name":"openshift-gitops-operator","channel":"latest",` +
		`"installPlanApproval":"Manual","config":{"env":[{"name":"THEIRS","value":"hunter2"},{"name":"OURS","value":"hunter2"}]}}}}}`
)

func asJSON(t *testing.T, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	return string(encoded)
}

func withWholeRecord(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{olm.RecordLabel: "true"}, Annotations: map[string]string{olm.RecordLabel: wholeRecord},
	}}
}

func TestNoValueOfTheSubscriptionReachesTheNamespace(t *testing.T) {
	s := newUntouchedScene()
	s.sub.Annotations = map[string]string{"theirs": password}
	s.sub.Spec.Config = env("THEIRS", password, "REPLACED", password)
	s.sub.Spec.Config.Annotations = map[string]string{"token": password}
	s.sub.Spec.Config.Volumes = []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{GitRepo: &corev1.GitRepoVolumeSource{Repository: password}}}}
	s.op.Config = env("OURS", password, "REPLACED", "x")
	s.settle(t)
	assert.Contains(t, s.Namespace.Annotations[olm.RecordLabel], v1.csv())
	assert.NotContains(t, asJSON(t, s.Namespace), password)

	was := s.sub
	s.Subscriptions, s.CSVs = nil, nil
	s.settle(t)
	require.NotSame(t, was, s.sub)
	assert.Equal(t, was.Spec.Config, s.sub.Spec.Config)
	assert.Equal(t, password, s.sub.Annotations["theirs"])
	assert.Equal(t, v1.csv(), s.sub.Spec.StartingCSV)
	assert.NotContains(t, asJSON(t, s.Namespace), password)
}

func TestAWholeRecordIsMovedOffTheNamespaceAndLosesNothing(t *testing.T) {
	for name, arrange := range map[string]func(*scene){
		"enforce":               func(*scene) {},
		"with no OperatorGroup": func(s *scene) { s.Groups = nil },
		"inform":                func(s *scene) { s.spec.RemediationAction = api.Inform },
		"beside a rival": func(s *scene) {
			s.ConfigurationPolicies = []*foreign.ConfigurationPolicy{{Subscriptions: []foreign.SubscriptionRef{{Package: gitops}}}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newCalmScene()
			s.Namespace, s.Subscriptions, s.CSVs, s.op.Config = withWholeRecord(home), nil, nil, env("OURS", password)
			s.Recorded = []*corev1.Namespace{s.Namespace, withWholeRecord("former")}
			arrange(s)
			s.settle(t)
			assert.NotContains(t, asJSON(t, s.Recorded), password)

			s.spec.RemediationAction, s.ConfigurationPolicies = api.Enforce, nil
			s.settle(t)
			assert.Equal(t, "mine", s.sub.Name)
			assert.Equal(t, map[string]string{"team": "a"}, s.sub.Labels)
			assert.Equal(t, v1.csv(), s.sub.Spec.StartingCSV)
			assert.Equal(t, env("THEIRS", password, "OURS", password), s.sub.Spec.Config)
		})
	}
}

func TestConfigThatIsLostWithItsCopyIsNamed(t *testing.T) {
	s := newUntouchedScene()
	s.sub.Spec.Config, s.op.Config = env("THEIRS", password, foreign.DisableDefaultInstanceEnv, "true"), env("OURS", password)
	s.settle(t)
	s.Subscriptions, s.Groups = nil, nil
	finding := s.ready(t)
	assert.Equal(t, api.ReasonConfigLost, finding.Reason)
	assert.Contains(t, finding.Message, "without env/THEIRS of")
	assert.Equal(t, env(foreign.DisableDefaultInstanceEnv, "true", "OURS", password), s.sub.Spec.Config)

	s.sub.Spec.Config.Env = append(s.sub.Spec.Config.Env, env("THEIRS", "again").Env...)
	assert.NotEqual(t, api.ReasonConfigLost, s.ready(t).Reason)
}

func TestASharedNamespaceLosesTheRecordsLabelAndIsStillFound(t *testing.T) {
	s := newCalmScene()
	s.settle(t)
	require.Contains(t, s.Namespace.Labels, olm.RecordLabel)
	require.NotContains(t, olm.UnlabelledNamespaces(s.Groups), home)

	s.addNeighbour(ops.ApprovalManual)
	assert.True(t, s.settle(t).Summary.SharedNamespace)
	assert.Empty(t, s.Namespace.Labels)
	assert.Contains(t, olm.UnlabelledNamespaces(s.Groups), home)
	assert.Equal(t, home, olm.Locate(&api.OperatorSpec{Namespace: "elsewhere"}, nil, nil, []*corev1.Namespace{s.Namespace}))
}

func TestOnlyAnOpenShiftNamespaceThatTheAgentCreatedIsMonitored(t *testing.T) {
	const label = "openshift.io/cluster-monitoring"
	after := func(name string, labels map[string]string) string {
		s := newCalmScene()
		if s.empty(); labels != nil {
			s.Namespace = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}
		}
		s.OperatorNamespace = name
		s.settle(t)
		return s.Namespace.Labels[label]
	}
	assert.Equal(t, "true", after(home, nil))
	assert.Equal(t, "true", after(home, map[string]string{action.CreatedLabel: "true"}))
	assert.Equal(t, "false", after(home, map[string]string{action.CreatedLabel: "true", label: "false"}))
	assert.Empty(t, after(home, map[string]string{}))
	assert.Empty(t, after("gitops", nil))
}
