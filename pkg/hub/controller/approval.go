package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
)

const (
	// admissionDelay is how long the API servers may take to enforce a new ValidatingAdmissionPolicy.
	admissionDelay = 2 * time.Second
	// restoredLabel is on every object that Velero restores. The chart lets a restore keep another user's name in approvedBy.
	restoredLabel = "velero.io/restore-name"
)

// approvalReconciler writes the status of a GitOpsApproval.
type approvalReconciler struct {
	cache interface {
		Approval(namespace, name string) *v1alpha1.GitOpsApproval
		Policy(ref v1alpha1.PolicyReference) (*resolve.Policy, error)
	}
	client    client.Client
	admission admissionclient.AdmissionregistrationV1Interface
}

func approvalSources(s *store.Store) []source.TypedSource[client.ObjectKey] {
	// judgedBy is what a verdict reads of a policy's status.
	judgedBy := func(policy *unstructured.Unstructured) []string {
		run, _, _ := unstructured.NestedString(policy.Object, "status", "rollout", "run", "name")
		versions, _, _ := unstructured.NestedStringSlice(policy.Object, "status", "approvedVersions")
		return append(versions, run)
	}
	return []source.TypedSource[client.ObjectKey]{
		watch(s.Approvals, 0, always, func(a client.Object) []client.ObjectKey { return []client.ObjectKey{client.ObjectKeyFromObject(a)} }),
		watch(s.Policies, changeDelay, func(before, after *unstructured.Unstructured) bool {
			return specChanged(before, after) || !slices.Equal(judgedBy(before), judgedBy(after))
		}, func(policy *unstructured.Unstructured) (keys []client.ObjectKey) {
			for _, a := range s.ApprovalsOf(v1alpha1.PolicyReference(client.ObjectKeyFromObject(policy))) {
				keys = append(keys, client.ObjectKeyFromObject(a))
			}
			return keys
		}),
	}
}

func (r *approvalReconciler) Reconcile(ctx context.Context, key client.ObjectKey) (reconcile.Result, error) {
	a := r.cache.Approval(key.Namespace, key.Name).DeepCopy()
	if a == nil {
		return finish(0, nil)
	}
	resolvable, err := r.cache.Policy(store.PolicyOf(a))
	if err != nil {
		return finish(0, err)
	}
	var policy *v1alpha1.GitOpsPolicy
	if resolvable != nil {
		policy = resolvable.Object
	}
	if changed := meta.SetStatusCondition(&a.Status.Conditions, approval.Judge(a, policy)); !changed && a.Status.Identity != "" {
		return finish(0, nil)
	}
	if a.Status.Identity == "" {
		if a.Status.Identity, err = r.identityOf(ctx, a); err != nil {
			return finish(0, fmt.Errorf("checking who created GitOpsApproval %s: %w", key, err))
		}
	}
	if err := r.client.Status().Update(ctx, a); err != nil {
		return finish(0, fmt.Errorf("writing the status of GitOpsApproval %s: %w", key, err))
	}
	return finish(0, nil)
}

// identityOf says whether the API server checked approvedBy, which it did if the chart's admission policy was in force by then.
func (r *approvalReconciler) identityOf(ctx context.Context, a *v1alpha1.GitOpsApproval) (v1alpha1.Identity, error) {
	policy, policyErr := r.admission.ValidatingAdmissionPolicies().Get(ctx, v1alpha1.ApproverPolicyName, metav1.GetOptions{})
	binding, bindingErr := r.admission.ValidatingAdmissionPolicyBindings().Get(ctx, v1alpha1.ApproverPolicyName, metav1.GetOptions{})
	// A hub that does not serve the API gives the same answer.
	if apierrors.IsNotFound(policyErr) || apierrors.IsNotFound(bindingErr) {
		return v1alpha1.IdentityUnverified, nil
	}
	if err := errors.Join(policyErr, bindingErr); err != nil {
		return "", err
	}
	inForce := func(since metav1.Time) bool { return a.CreationTimestamp.After(since.Add(admissionDelay)) }
	denies := binding.Spec.PolicyName == policy.Name && binding.Spec.MatchResources == nil && slices.Contains(binding.Spec.ValidationActions, admissionv1.Deny)
	if _, restored := a.Labels[restoredLabel]; restored || !denies || !inForce(policy.CreationTimestamp) || !inForce(binding.CreationTimestamp) {
		return v1alpha1.IdentityUnverified, nil
	}
	return v1alpha1.IdentityVerified, nil
}
