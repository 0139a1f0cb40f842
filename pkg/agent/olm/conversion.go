package olm

import (
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
)

// disableUnservedWebhook turns off the ArgoCD CRD's conversion webhook while no operator serves it.
//
// OLM reads every ArgoCD in each version before it updates the CRD, so with a dead webhook every InstallPlan fails,
// including the one that would bring the operator back. OLM makes this same change when a CSV is deleted, but a plan
// that runs afterwards can undo it. The new CSV turns the webhook on again.
func (s *decider) disableUnservedWebhook() bool {
	if !s.spec.Enforced() || s.nothingToInstall || !s.webhookUnserved() {
		return proceed
	}
	s.decision.NeedsCRD = true
	crd := s.ArgoCDCRD
	if crd == nil || crd.Spec.Conversion == nil || crd.Spec.Conversion.Strategy != foreign.WebhookConversion || s.sharedWithAnother(crd) {
		return proceed
	}
	without := crd.DeepCopy()
	without.Spec.Conversion = &foreign.Conversion{Strategy: foreign.NoConversion}
	return s.do(operatorReady, action.Patch(crd, without, "turn off the conversion webhook of CRD %s, which no operator serves", crd.Name).AsIrreversible())
}

// webhookUnserved reports whether there is no operator to serve the webhook, or an InstallPlan is failing because none
// does.
func (s *decider) webhookUnserved() bool {
	if len(s.csvs) == 0 {
		return true
	}
	return s.planFailing() && !mayHavePod(s.newest()) &&
		(!slices.ContainsFunc(s.csvs, mayHavePod) || strings.Contains(s.lastApprovedPlan().failure(), "conversion webhook"))
}

// mayHavePod reports whether a CSV may have a pod. One that has only ever been Pending has none.
func mayHavePod(csv *installedCSV) bool {
	status := &csv.object.Status
	waiting := func(phase operatorsv1alpha1.ClusterServiceVersionPhase) bool {
		return phase == operatorsv1alpha1.CSVPhaseNone || phase == operatorsv1alpha1.CSVPhasePending
	}
	return !waiting(status.Phase) || slices.ContainsFunc(status.Conditions, func(c operatorsv1alpha1.ClusterServiceVersionCondition) bool { return !waiting(c.Phase) })
}

// planFailing reports whether the package's last approved plan has failed, or has a step that OLM keeps retrying.
func (s *decider) planFailing() bool {
	p := s.lastApprovedPlan()
	return p != nil && (p.Status.Phase == operatorsv1alpha1.InstallPlanPhaseFailed || p.running() && (p.stepFailing() || p.Status.Message != ""))
}

// sharedWithAnother reports whether another installed operator owns the CRD too, and so may serve its webhook.
func (s *decider) sharedWithAnother(crd *foreign.CustomResourceDefinition) bool {
	return slices.ContainsFunc(s.CSVs, func(csv *operatorsv1alpha1.ClusterServiceVersion) bool {
		for label := range csv.Labels {
			if _, shared := crd.Labels[label]; shared && strings.HasPrefix(label, operatorLabelPrefix) && !s.hasCSV(csv.Name) {
				return true
			}
		}
		return false
	})
}
