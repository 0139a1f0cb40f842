package clusterinfo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/clusterinfo"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// settle applies one decision, and checks that nothing is left to do.
func settle(t *testing.T, spec *v1alpha1.GitOpsInstallSpec, s *clusterinfo.Snapshot) action.Finding {
	t.Helper()
	for _, act := range clusterinfo.Decide(spec, *s).Actions {
		switch object := act.Object.(type) {
		case *corev1.Namespace:
			s.Namespace = object
		case *corev1.ConfigMap:
			if s.ConfigMap = object; act.Verb == action.VerbDelete {
				s.ConfigMap = nil
			}
		}
	}
	result := clusterinfo.Decide(spec, *s)
	require.Empty(t, result.Actions)
	return result.Findings[v1alpha1.ConditionClusterInfoReady]
}

func TestOnlyTheAgentsOwnKeysAreRemoved(t *testing.T) {
	s := &clusterinfo.Snapshot{
		OperatorNamespace: "ops",
		Namespace:         &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"team": "a"}}},
		ConfigMap:         &corev1.ConfigMap{Data: map[string]string{"theirs": "x", "apiServerURL": "https://set-by-hand"}},
	}
	spec := &v1alpha1.GitOpsInstallSpec{}
	spec.ClusterInfo.ClusterName, spec.ClusterInfo.Environment = "c1", "dev"
	spec.ClusterInfo.Data = map[string]string{"empty": ""}
	assert.Equal(t, v1alpha1.ReasonAPIServerURLMissing, settle(t, spec, s).Reason)
	assert.Equal(t, map[string]string{"theirs": "x", "apiServerURL": "https://set-by-hand", "clusterName": "c1", "environment": "dev", "empty": ""}, s.ConfigMap.Data)
	assert.Equal(t, map[string]string{"team": "a", "environment": "dev", "managed-cluster-name": "c1"}, s.Namespace.Labels)

	spec.ClusterInfo = v1alpha1.ResolvedClusterInfo{}
	assert.Equal(t, action.Met, settle(t, spec, s).Outcome)
	assert.Equal(t, map[string]string{"theirs": "x", "apiServerURL": "https://set-by-hand"}, s.ConfigMap.Data)
	assert.Equal(t, map[string]string{"team": "a"}, s.Namespace.Labels)

	spec.Operator.ComplianceType = v1alpha1.MustNotHave
	settle(t, spec, s)
	assert.NotNil(t, s.ConfigMap, "the agent did not create it")
}

func TestTheConfigMapWaitsForItsNamespaceAndGoesWithTheOperator(t *testing.T) {
	spec := &v1alpha1.GitOpsInstallSpec{Settings: v1alpha1.Settings{RemediationAction: v1alpha1.Enforce}}
	s := &clusterinfo.Snapshot{OperatorNamespace: "ops"}
	assert.Equal(t, v1alpha1.ReasonWaitingForOperator, settle(t, spec, s).Reason)

	s.Namespace = &corev1.Namespace{}
	settle(t, spec, s)
	assert.NotNil(t, s.ConfigMap)

	spec.Operator.ComplianceType = v1alpha1.MustNotHave
	settle(t, spec, s)
	assert.Nil(t, s.ConfigMap)
}

func TestASharedNamespaceIsLabelledOnlyWithConsent(t *testing.T) {
	found := map[string]string{"team": "a", "environment": "theirs"}
	for name, withdraw := range map[string]func(*v1alpha1.OperatorSpec){
		"consent withdrawn": func(op *v1alpha1.OperatorSpec) { op.Acknowledge = nil },
		"handed back":       func(op *v1alpha1.OperatorSpec) { op.ManagementState = v1alpha1.Unmanaged },
		"removed":           func(op *v1alpha1.OperatorSpec) { op.ComplianceType = v1alpha1.MustNotHave },
	} {
		t.Run(name, func(t *testing.T) {
			s := &clusterinfo.Snapshot{OperatorNamespace: "openshift-operators", Shared: true, Namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: found}}}
			spec := &v1alpha1.GitOpsInstallSpec{}
			spec.ClusterInfo.ClusterName, spec.ClusterInfo.APIServerURL, spec.ClusterInfo.Environment = "c1", "https://c1", "dev"
			assert.Contains(t, settle(t, spec, s).Message, "SharedNamespace")
			assert.Equal(t, metav1.ObjectMeta{Labels: found}, s.Namespace.ObjectMeta)
			assert.Equal(t, "dev", s.ConfigMap.Data["environment"])

			spec.Operator.Acknowledge = []v1alpha1.SideEffect{v1alpha1.SharedNamespace}
			settle(t, spec, s)
			assert.Equal(t, map[string]string{"team": "a", "environment": "dev", "managed-cluster-name": "c1"}, s.Namespace.Labels)

			withdraw(&spec.Operator)
			settle(t, spec, s)
			assert.Equal(t, found, s.Namespace.Labels)
			assert.Empty(t, s.Namespace.Annotations)
		})
	}
}

func TestLabelsGivenToASharedNamespaceWithoutConsentAreTakenOff(t *testing.T) {
	s := &clusterinfo.Snapshot{OperatorNamespace: "openshift-operators", Shared: true, Namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Labels:      map[string]string{"team": "a", "environment": "dev", "managed-cluster-name": "c1"},
		Annotations: map[string]string{v1alpha1.Group + "/labels": "environment,managed-cluster-name"},
	}}}
	spec := &v1alpha1.GitOpsInstallSpec{}
	spec.ClusterInfo.ClusterName, spec.ClusterInfo.Environment = "c1", "dev"
	settle(t, spec, s)
	assert.Equal(t, map[string]string{"team": "a"}, s.Namespace.Labels)
	assert.Empty(t, s.Namespace.Annotations)
}

func TestANamespaceThatTheOperatorHasLeftLosesItsLabels(t *testing.T) {
	labels := map[string]string{"team": "a", clusterinfo.ClusterLabel: "c1"}
	former := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: "openshift-operators", Labels: labels, Annotations: map[string]string{v1alpha1.Group + "/labels": clusterinfo.ClusterLabel},
	}}
	theirs := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "theirs", Labels: labels}}
	spec := &v1alpha1.GitOpsInstallSpec{}
	spec.Operator.ComplianceType = v1alpha1.MustNotHave
	actions := clusterinfo.Decide(spec, clusterinfo.Snapshot{OperatorNamespace: "ops", Labelled: []*corev1.Namespace{former, theirs}}).Actions
	require.Len(t, actions, 1)
	assert.Equal(t, former.Name, actions[0].Object.GetName())
	assert.Equal(t, map[string]string{"team": "a"}, actions[0].Object.GetLabels())
}
