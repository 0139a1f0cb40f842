package api_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

// checkLargestPolicyIsStored stores a policy at the manager's size limit, with as many annotations as an
// object may have, and then the copy of its spec that a completed rollout keeps.
func checkLargestPolicyIsStored(t *testing.T, c client.Client) {
	policyOf := func(kiB int) *v1alpha1.GitOpsPolicy {
		policy := &v1alpha1.GitOpsPolicy{
			TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "GitOpsPolicy"},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "default", Name: "largest",
				Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: strings.Repeat("x", 255<<10)},
			},
		}
		policy.Spec.Rollout = &v1alpha1.Rollout{}
		policy.Spec.Objects.Items = []runtime.RawExtension{{Raw: fmt.Appendf(nil,
			`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"a":"{{hub if false hub}}%s{{hub end hub}}"}}`,
			strings.Repeat("x", kiB<<10))}}
		return policy
	}
	refusal := func(policy *v1alpha1.GitOpsPolicy) error {
		return resolve.NewResolver(&policy.ObjectMeta, &policy.Spec, resolve.DefaultObjectRules()).Err()
	}
	require.ErrorContains(t, refusal(policyOf(600)), "too large")
	policy := policyOf(599)
	require.NoError(t, refusal(policy))

	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(policy)
	require.NoError(t, err)
	stored := &unstructured.Unstructured{Object: content}
	require.NoError(t, c.Create(t.Context(), stored))

	spec, err := json.Marshal(&policy.Spec)
	require.NoError(t, err)
	policy.Status.Rollout = &v1alpha1.RolloutStatus{
		State: v1alpha1.RolloutComplete, Completed: &v1alpha1.CompletedRollout{Number: 1, Spec: runtime.RawExtension{Raw: spec}},
	}
	stored.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&policy.Status)
	require.NoError(t, err)
	require.NoError(t, c.Status().Update(t.Context(), stored))

	recorded, _, err := unstructured.NestedMap(stored.Object, "status", "rollout", "completed", "spec")
	require.NoError(t, err)
	assert.True(t, assert.ObjectsAreEqual(stored.Object["spec"], recorded), "the status has the whole spec")
	assert.NotEmpty(t, stored.GetManagedFields(), "the API server drops them from an object that is too large")
}
