// Package statusreport is the format of a GitOpsInstall's status.report: the status as one JSON
// string, which is all that the hub asks a cluster to feed back.
//
// A rollout leaves agents of several releases in a fleet, so a field may be added here, and none
// may change its meaning.
package statusreport

import (
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// MaxLength is the length of the longest report that is read. It has room for every condition with
// a message of the greatest length, in which each character is escaped.
const MaxLength = 32 << 10

// report has the parts of a status that the hub uses.
type report struct {
	ObservedGeneration int64               `json:"observedGeneration,omitempty"`
	Revision           string              `json:"revision,omitempty"`
	Compliant          v1alpha1.Compliance `json:"compliant,omitempty"`
	InstalledVersion   string              `json:"installedVersion,omitempty"`
	OfferedVersion     string              `json:"offeredVersion,omitempty"`
	v1alpha1.UpgradeStatus
	HealthySince *metav1.Time                `json:"healthySince,omitempty"`
	Agent        v1alpha1.AgentInfo          `json:"agent,omitzero"`
	Applications *v1alpha1.ApplicationReport `json:"applications,omitempty"`
	Conditions   []condition                 `json:"conditions,omitempty"`
}

// condition is a type, a status, a reason and a message.
type condition [4]string

// Encode returns the report of a status.
func Encode(status *v1alpha1.GitOpsInstallStatus) string {
	r := report{
		ObservedGeneration: status.ObservedGeneration, Revision: status.Revision, Compliant: status.Compliant,
		InstalledVersion: status.InstalledVersion, OfferedVersion: status.OfferedVersion, UpgradeStatus: status.UpgradeStatus,
		HealthySince: status.HealthySince, Agent: status.Agent, Applications: status.Applications,
	}
	for _, c := range status.Conditions {
		r.Conditions = append(r.Conditions, condition{c.Type, string(c.Status), c.Reason, c.Message})
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	// Strings, numbers and a time always encode.
	_ = encoder.Encode(r)
	return strings.TrimSpace(encoded.String())
}

// Decode returns the status that a report stands for. It checks none of the values.
func Decode(encoded string) (v1alpha1.GitOpsInstallStatus, error) {
	var r report
	if len(encoded) > MaxLength {
		return v1alpha1.GitOpsInstallStatus{}, fmt.Errorf("the report has more than %d bytes", MaxLength)
	}
	if err := json.Unmarshal([]byte(encoded), &r); err != nil {
		return v1alpha1.GitOpsInstallStatus{}, fmt.Errorf("decoding the report: %w", err)
	}
	status := v1alpha1.GitOpsInstallStatus{
		ObservedGeneration: r.ObservedGeneration, Revision: r.Revision, Compliant: r.Compliant,
		InstalledVersion: r.InstalledVersion, OfferedVersion: r.OfferedVersion, UpgradeStatus: r.UpgradeStatus,
		HealthySince: r.HealthySince, Agent: r.Agent, Applications: r.Applications,
	}
	for _, c := range r.Conditions {
		status.Conditions = append(status.Conditions, metav1.Condition{Type: c[0], Status: metav1.ConditionStatus(c[1]), Reason: c[2], Message: c[3]})
	}
	return status, nil
}
