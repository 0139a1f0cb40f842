package olm

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// OLM's catalog operator runs an InstallPlan again in two cases. In the first, it could not write the result, because
// OLM's other operator has labelled the plan meanwhile. The plan is then still Installing, so a test can wait for it.
// In the second, it reads the plan from a cache that does not have the result yet. That run changes the cluster
// after the plan is Complete, or has been deleted, and nothing shows when it ends.

// refuseStaleRuns stops a run of the second kind before it creates a CSV or replaces a conversion webhook. OLM
// tries to create each of those objects, whether or not it exists, and ends the run at the first error.
func (o *OLM) refuseStaleRuns(ctx context.Context) (err error) {
	if o.staleRuns, err = o.cluster.ServeWebhook(&admission.Webhook{Handler: admission.HandlerFunc(o.admitStep)}); err != nil {
		return err
	}
	return o.cluster.Client.Create(ctx, &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "stale-installplan-runs"},
		Webhooks: []admissionregistrationv1.ValidatingWebhook{{
			Name:                    "stale-installplan-runs.sandbox.example.com",
			AdmissionReviewVersions: []string{"v1"},
			SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
			TimeoutSeconds:          new(int32(30)),
			ClientConfig:            o.staleRuns.ClientConfig,
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create},
				Rule: admissionregistrationv1.Rule{
					APIGroups:   []string{operatorsv1alpha1.GroupName, apiextensionsv1.GroupName},
					APIVersions: []string{"*"},
					Resources:   []string{"clusterserviceversions", "customresourcedefinitions"},
				},
			}},
			ObjectSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: operatorsv1alpha1.CopiedLabelKey, Operator: metav1.LabelSelectorOpDoesNotExist},
			}},
			MatchConditions: []admissionregistrationv1.MatchCondition{
				{Name: "olm", Expression: fmt.Sprintf("request.userInfo.username == %q", user)},
				{Name: "csv-or-webhook", Expression: `request.kind.kind == "ClusterServiceVersion" || object.spec.conversion.strategy == "Webhook"`},
			},
		}},
	})
}

func (o *OLM) admitStep(ctx context.Context, request admission.Request) admission.Response {
	plans := &operatorsv1alpha1.InstallPlanList{}
	if err := o.cluster.Client.List(ctx, plans, client.InNamespace(request.Namespace)); err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	for _, plan := range plans.Items {
		if plan.Status.Phase == operatorsv1alpha1.InstallPlanPhaseInstalling && slices.ContainsFunc(plan.Status.Plan, func(step *operatorsv1alpha1.Step) bool {
			return step.Resource.Kind == request.Kind.Kind && step.Resource.Name == request.Name
		}) {
			return admission.Allowed("")
		}
	}
	return admission.Denied("no running InstallPlan has this object")
}

// RerunCRDSteps has OLM run the CRD steps of a namespace's completed InstallPlans again, and returns once it has.
func (o *OLM) RerunCRDSteps(ctx context.Context, namespace string) error {
	plans := &operatorsv1alpha1.InstallPlanList{}
	if err := o.cluster.Client.List(ctx, plans, client.InNamespace(namespace)); err != nil {
		return err
	}
	for _, plan := range plans.Items {
		if plan.Status.Phase != operatorsv1alpha1.InstallPlanPhaseComplete {
			continue
		}
		patch := client.MergeFrom(plan.DeepCopy())
		plan.Status.Phase, plan.Status.StartTime = operatorsv1alpha1.InstallPlanPhaseInstalling, nil
		for _, step := range plan.Status.Plan {
			if step.Resource.Kind == "CustomResourceDefinition" {
				step.Status = operatorsv1alpha1.StepStatusUnknown
			}
		}
		if err := o.cluster.Client.Status().Patch(ctx, &plan, patch); err != nil {
			return fmt.Errorf("restarting InstallPlan %s: %w", plan.Name, err)
		}
	}
	return kube.Await(ctx, startTimeout, "the InstallPlans to run again", o.checkPlansFinished)
}

func (o *OLM) checkPlansFinished(ctx context.Context) error {
	plans := &operatorsv1alpha1.InstallPlanList{}
	if err := o.cluster.Client.List(ctx, plans); err != nil {
		return err
	}
	for _, plan := range plans.Items {
		phase := plan.Status.Phase
		if plan.Spec.Approved && phase != operatorsv1alpha1.InstallPlanPhaseComplete && phase != operatorsv1alpha1.InstallPlanPhaseFailed {
			return fmt.Errorf("InstallPlan %s is %s", plan.Name, phase)
		}
	}
	return nil
}
