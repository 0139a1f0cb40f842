package olm_test

import (
	"testing"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestAFirstInstallThatNeverCameUp(t *testing.T) {
	first := func(more func(*scene)) func(*scene) {
		return func(s *scene) {
			s.CSVs, s.sub.Status.InstalledCSV = nil, ""
			s.offer(v3)
			s.keepBooks()
			s.Plans = nil
			s.run(v3)
			s.CSVs[0].Status.Phase, s.op.UpgradeApproval, s.op.MaxVersion = ops.CSVPhaseFailed, api.UpgradeNone, v2.base()
			more(s)
		}
	}
	history := func(s *scene, length int, phase ops.ClusterServiceVersionPhase) {
		for range length {
			s.CSVs[0].Status.Conditions = append(s.CSVs[0].Status.Conditions, ops.ClusterServiceVersionCondition{Phase: phase})
		}
	}
	check(t, []example{
		{"is replaced once it is not allowed", first(func(*scene) {}), "never came up", ""},
		{"by the highest allowed version", first(func(s *scene) { s.keepBooks(); s.CSVs = nil }), "startingCSV gitops.v1.1.1", ""},
		{"stays while it is allowed", first(func(s *scene) { s.op.MaxVersion = "" }), "", api.ReasonOperatorFailed},
		{"stays if nothing else is allowed", first(func(s *scene) { s.op.MaxVersion = "1.0.0" }), "", api.ReasonOperatorFailed},
		{"is not one that once ran", first(func(s *scene) { history(s, 1, ops.CSVPhaseSucceeded) }), "", api.ReasonOperatorFailed},
		{"is not one that may have run", first(func(s *scene) {
			history(s, ops.ConditionsLengthLimit, ops.CSVPhaseFailed)
			s.ArgoCDs = []*foreign.ArgoCD{{}}
		}), "", api.ReasonOperatorFailed},
		{"is not one that was adopted", first(func(s *scene) { s.Namespace.Annotations = nil }), "", api.ReasonOperatorFailed},
	})
}
