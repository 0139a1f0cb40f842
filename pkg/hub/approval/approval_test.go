package approval_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
)

func TestTheApprovedVersions(t *testing.T) {
	var all []*v1alpha1.GitOpsApproval
	for _, version := range []string{"1.21.10", "1.20.7", "v1.21.9", "1.21.x", "", "1.22.0", "1.23.0"} {
		all = append(all, &v1alpha1.GitOpsApproval{
			Spec: v1alpha1.GitOpsApprovalSpec{Version: version}, Status: v1alpha1.GitOpsApprovalStatus{Identity: v1alpha1.IdentityUnverified},
		})
	}
	all[5].DeletionTimestamp, all[6].Spec.RecordOnly = new(metav1.Now()), true
	assert.Equal(t, []string{"1.20.7", "1.21.10"}, approval.NewSet(all).Versions(&v1alpha1.OperatorSpec{}))
}

func TestJudge(t *testing.T) {
	policy := &v1alpha1.GitOpsPolicy{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
spec: {operator: {versions: [1.21.x], maxVersion: 1.21.4}, freezes: [{name: year-end}], rollout: {stages: [{name: rest}]}}
status: {approvedVersions: [1.21.2], rollout: {run: {name: prod-2}}}`), policy))
	for spec, want := range map[string]string{
		"{version: 1.21.1}": v1alpha1.ReasonNewerApproved,
		"{version: 1.21.4, overrideFreezes: [year-end]}": v1alpha1.ReasonEffective,
		"{version: 1.21.5}":                             v1alpha1.ReasonVersionNotAllowed,
		"{version: 1.20.0}":                             v1alpha1.ReasonVersionNotAllowed,
		"{version: 1.21.04}":                            v1alpha1.ReasonVersionNotAllowed,
		"{version: 1.21.4, overrideFreezes: [yearend]}": v1alpha1.ReasonFreezeNotFound,
		"{rollout: prod-2, stage: rest}":                v1alpha1.ReasonEffective,
		"{rollout: prod-1, stage: rest}":                v1alpha1.ReasonRolloutNotCurrent,
		"{rollout: prod-2, stage: ring}":                v1alpha1.ReasonStageNotFound,
	} {
		a := &v1alpha1.GitOpsApproval{}
		require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &a.Spec))
		assert.Equal(t, want, approval.Judge(a, policy).Reason, spec)
		assert.Equal(t, v1alpha1.ReasonPolicyNotFound, approval.Judge(a, nil).Reason)
	}
}
