package controller

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	admissionfake "k8s.io/client-go/kubernetes/typed/admissionregistration/v1/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestAnApproverIsVerifiedOnlyIfTheAPIServerHasChecked(t *testing.T) {
	type hub struct {
		approval *v1alpha1.GitOpsApproval
		policy   *admissionv1.ValidatingAdmissionPolicy
		binding  *admissionv1.ValidatingAdmissionPolicyBinding
	}
	installed := time.Unix(1e9, 0)
	identity := func(change func(hub)) v1alpha1.Identity {
		name := metav1.ObjectMeta{Name: v1alpha1.ApproverPolicyName, CreationTimestamp: metav1.NewTime(installed)}
		h := hub{
			&v1alpha1.GitOpsApproval{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(installed.Add(time.Minute))}},
			&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name},
			&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
				PolicyName: name.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
			}},
		}
		change(h)
		scheme, fake := runtime.NewScheme(), &clienttesting.Fake{}
		require.NoError(t, admissionv1.AddToScheme(scheme))
		objects := clienttesting.NewObjectTracker(scheme, nil)
		require.NoError(t, objects.Add(h.policy))
		require.NoError(t, objects.Add(h.binding))
		fake.AddReactor("*", "*", clienttesting.ObjectReaction(objects))
		got, err := (&approvalReconciler{admission: &admissionfake.FakeAdmissionregistrationV1{Fake: fake}}).identityOf(t.Context(), h.approval)
		require.NoError(t, err)
		return got
	}
	assert.Equal(t, v1alpha1.IdentityVerified, identity(func(hub) {}))
	for name, change := range map[string]func(hub){
		"no policy":                 func(h hub) { h.policy.Name = "other" },
		"no binding":                func(h hub) { h.binding.Name = "other" },
		"a binding that only warns": func(h hub) { h.binding.Spec.ValidationActions[0] = admissionv1.Warn },
		"a narrowed binding":        func(h hub) { h.binding.Spec.MatchResources = &admissionv1.MatchResources{} },
		"a later binding":           func(h hub) { h.binding.CreationTimestamp = metav1.NewTime(installed.Add(time.Hour)) },
		"a restore":                 func(h hub) { h.approval.Labels = map[string]string{restoredLabel: ""} },
	} {
		assert.Equal(t, v1alpha1.IdentityUnverified, identity(change), name)
	}
}
