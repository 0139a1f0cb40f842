// Package hubnotice has what the hub holds against a cluster that meets the spec that it was given. The hub sends
// it along, so that a GitOpsCompliance on the cluster is never greener than the cluster's GitOpsTarget.
//
// It travels in an annotation of the GitOpsInstall. A change of it therefore makes no report stale.
package hubnotice

import (
	"encoding/json"
	"fmt"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/applicationcheck"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// Annotation holds a [Notice] as JSON. The hub always sets it, because OCM's work agent removes no annotation.
const Annotation = v1alpha1.Group + "/hub-notice"

// Notice is the part of a GitOpsTarget's spec that decides its compliance, and is not in the GitOpsInstall's spec.
type Notice struct {
	// Hold is why the cluster has not been given the policy's present spec.
	Hold v1alpha1.Hold `json:"hold,omitzero"`
	// MinVersion is the policy's operator.minVersion.
	MinVersion string `json:"minVersion,omitempty"`
	// FailedCheck means that the cluster has failed its rollout while its Applications were being checked.
	FailedCheck bool `json:"failedCheck,omitempty"`
}

// Of returns the notice for a target that has a spec.
func Of(spec *v1alpha1.GitOpsTargetSpec) Notice {
	notice := Notice{
		MinVersion:  spec.MinVersion,
		FailedCheck: spec.Install.Applications != nil && spec.Admission != nil && spec.Admission.Result == v1alpha1.AdmissionFailed,
	}
	if spec.Hold != nil {
		notice.Hold = *spec.Hold
	}
	if notice.Hold.Reason == v1alpha1.ReasonWaitingForRollout {
		// The target's own message changes during the wait, and each change would cost a write.
		notice.Hold.Message = "a change of the policy waits for this cluster's turn in the rollout"
	}
	return notice
}

// Annotations returns the annotations that carry the notice.
func (n Notice) Annotations() map[string]string {
	// Strings and a bool always encode.
	encoded, _ := json.Marshal(n)
	return map[string]string{Annotation: string(encoded)}
}

// Read returns an install's notice. One that was written by hand has an empty notice.
func Read(install *v1alpha1.GitOpsInstall) (notice Notice, err error) {
	if encoded, ok := install.Annotations[Annotation]; ok {
		if err := json.Unmarshal([]byte(encoded), &notice); err != nil {
			return Notice{}, fmt.Errorf("annotation %s of the GitOpsInstall cannot be read: %w", Annotation, err)
		}
	}
	return notice, nil
}

// Violation returns why a cluster is NonCompliant although its agent does not say so, or two empty strings. Neither
// cause changes the cluster's health, or no rollout could bring it the fix.
func (n Notice) Violation(spec *v1alpha1.GitOpsInstallSpec, status *v1alpha1.GitOpsInstallStatus) (reason, message string) {
	if status.Compliant == v1alpha1.Compliant && n.Hold.Reason == "" && n.FailedCheck && spec.Enforced() {
		if problem := applicationcheck.Judge(spec.Applications, status.Applications).Problem; problem != "" {
			return v1alpha1.ReasonApplicationsBroken, problem
		}
	}
	if status.Compliant != v1alpha1.NonCompliant && !spec.Operator.Unwanted() && operatorversion.BelowMinimum(status.InstalledVersion, n.MinVersion) {
		return v1alpha1.ReasonBelowMinVersion, fmt.Sprintf("the cluster runs %s, which is below operator.minVersion %s", status.InstalledVersion, n.MinVersion)
	}
	return "", ""
}
