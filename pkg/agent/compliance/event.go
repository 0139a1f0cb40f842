package compliance

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Change is a new status for a template.
type Change struct {
	Template *v1alpha1.GitOpsCompliance
	// Event is nil unless the template is in a Policy and has a new message. Send it before the status is written, so
	// that a failure to send it is retried.
	Event *corev1.Event
}

// eventFor returns a template's newest message in the only form that a framework before v0.17 reads. A newer one reads
// both, and drops the duplicate.
func eventFor(template *v1alpha1.GitOpsCompliance) *corev1.Event {
	policy := ownerPolicy(template)
	if policy == nil {
		return nil
	}
	newest := template.Status.History[0]
	event := &corev1.Event{
		// The framework takes the exact time from the name.
		ObjectMeta: metav1.ObjectMeta{Namespace: template.Namespace, Name: fmt.Sprintf("%s.%x", policy.Name, newest.LastTimestamp.UnixNano())},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: policy.APIVersion, Kind: policy.Kind, Namespace: template.Namespace, Name: policy.Name, UID: policy.UID,
		},
		Reason: fmt.Sprintf("policy: %s/%s", template.Namespace, template.Name), Message: newest.Message,
		Type: corev1.EventTypeNormal, Source: corev1.EventSource{Component: pass.AgentName},
		FirstTimestamp: metav1.Time(newest.LastTimestamp), LastTimestamp: metav1.Time(newest.LastTimestamp), Count: 1,
	}
	if template.Status.Compliant == v1alpha1.NonCompliant {
		event.Type = corev1.EventTypeWarning
	}
	return event
}

// ownerPolicy returns the Policy that a template is in, or nil.
func ownerPolicy(template *v1alpha1.GitOpsCompliance) *metav1.OwnerReference {
	if owner := metav1.GetControllerOf(template); owner != nil && owner.Kind == "Policy" {
		return owner
	}
	return nil
}
