package olm_test

import (
	"testing"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestADeadConversionWebhook(t *testing.T) {
	const owner = "operators.coreos.com/argocd-operator.operators"
	stuck := func(phase ops.ClusterServiceVersionPhase, more func(*scene)) func(*scene) {
		return func(s *scene) {
			s.ArgoCDCRD = &foreign.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: foreign.ArgoCDCRD, Labels: map[string]string{owner: ""}}}
			s.ArgoCDCRD.Spec.Conversion = &foreign.Conversion{Strategy: foreign.WebhookConversion, Webhook: &foreign.ConversionWebhook{}}
			p := s.offer(v1)
			p.Spec.Approved, p.Status.Phase, s.CSVs[0].Status.Phase = true, ops.InstallPlanPhaseFailed, phase
			more(s)
		}
	}
	check(t, []example{
		{"is turned off", stuck(ops.CSVPhasePending, func(*scene) {}), "turn off the conversion webhook", ""},
		{"once", stuck(ops.CSVPhasePending, func(s *scene) { s.ArgoCDCRD.Spec.Conversion.Strategy = foreign.NoConversion }), "", api.ReasonInstallPlanFailed},
		{"is not one that an operator may serve", stuck(ops.CSVPhaseReplacing, func(*scene) {}), "", api.ReasonInstallPlanFailed},
		{"is one that OLM could not reach during an upgrade", stuck(ops.CSVPhaseReplacing, func(s *scene) {
			s.CSVs = append(s.CSVs, newCSV(v2, ops.CSVPhasePending, epoch))
			s.Plans[0].Status.Message = "conversion webhook for argoproj.io/v1beta1, Kind=ArgoCD failed"
		}), "turn off the conversion webhook", ""},
		{"is not another operator's", stuck(ops.CSVPhasePending, func(s *scene) {
			other := newCSV(otherReleases[0], ops.CSVPhaseSucceeded, epoch)
			other.Namespace, other.Labels = "operators", map[string]string{owner: ""}
			s.CSVs = append(s.CSVs, other)
		}), "", api.ReasonInstallPlanFailed},
	})
}
