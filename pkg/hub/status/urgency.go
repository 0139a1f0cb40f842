package status

import (
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Urgency orders clusters for a list that has the worst first: the higher, the more it needs attention.
// The policy's status and the plugin both use it.
func Urgency(state v1alpha1.Compliance, reason string) int {
	urgency := 2 * slices.Index([]v1alpha1.Compliance{v1alpha1.Compliant, v1alpha1.Pending, v1alpha1.ComplianceUnknown, v1alpha1.NonCompliant}, state)
	if v1alpha1.WaitsForTurn(reason) {
		urgency-- // It only waits for its turn.
	}
	return urgency
}
