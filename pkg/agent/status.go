package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// writeStatus writes the status if it has changed, and an Event for each new hold.
func (r *reconciler) writeStatus(ctx context.Context, p *pass, findings map[string]plan.Finding) error {
	updated := p.install.DeepCopy()
	setStatus(updated, findings)
	updated.Status.InstalledVersion, updated.Status.OfferedVersion = p.operator.Installed, p.operator.Offered
	r.metrics.SetStatus(&updated.Status)
	if equality.Semantic.DeepEqual(updated.Status, p.install.Status) {
		return nil
	}
	switch err := r.client.Status().Update(ctx, updated); {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return fmt.Errorf("%w: %w", errStale, err)
	case err != nil:
		return fmt.Errorf("writing the status: %w", err)
	}
	r.watches.AwaitWrite(ctx, updated, false)

	for condition, finding := range findings {
		before := meta.FindStatusCondition(p.install.Status.Conditions, condition)
		after := meta.FindStatusCondition(updated.Status.Conditions, condition)
		hold := finding.Outcome != plan.Met && (finding.Outcome != plan.Progressing || finding.Reason == v1alpha1.ReasonWaitingForWindow)
		if hold && (before == nil || before.Reason != after.Reason || before.Message != after.Message) {
			r.event(updated, nil, corev1.EventTypeWarning, finding.Reason, condition, finding.Message)
		}
	}
	return nil
}

func (r *reconciler) event(install *v1alpha1.GitOpsInstall, related runtime.Object, kind, reason, action, message string) {
	r.recorder.Eventf(install, related, kind, reason, action, "%s", text.Clean(message, v1alpha1.MaxMessageLength))
}

// setStatus gives the install one condition for each finding, and those that sum them up.
func setStatus(install *v1alpha1.GitOpsInstall, findings map[string]plan.Finding) {
	status := &install.Status
	status.Revision, status.ObservedGeneration = install.Spec.Revision, install.Generation
	ready := summary(findings)
	switch ready.Outcome {
	case plan.Met:
		status.Compliant = v1alpha1.Compliant
	case plan.Progressing:
		status.Compliant = v1alpha1.Pending
	default:
		status.Compliant = v1alpha1.NonCompliant
	}

	for _, condition := range v1alpha1.InstallConditions {
		finding, applies := findings[condition]
		truth := conditionStatus(finding.Outcome)
		switch condition {
		case v1alpha1.ConditionReady:
			finding, applies, truth = ready, true, conditionStatus(ready.Outcome)
		case v1alpha1.ConditionStalled:
			finding, applies, truth = ready, ready.Outcome == plan.Blocked, metav1.ConditionTrue
		}
		if !applies {
			meta.RemoveStatusCondition(&status.Conditions, condition)
			continue
		}
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: condition, Status: truth, Reason: finding.Reason, ObservedGeneration: install.Generation,
			Message: text.Clean(finding.Message, v1alpha1.MaxMessageLength),
		})
	}
}

// summary returns the first of the worst findings. If that leaves the cluster Compliant, it returns
// a finding that is Met and repeats every warning.
func summary(findings map[string]plan.Finding) plan.Finding {
	var worst plan.Finding
	var notes []string
	for _, condition := range v1alpha1.InstallConditions {
		finding := findings[condition]
		if finding.Outcome > worst.Outcome {
			worst = finding
		}
		if finding.Outcome != plan.Met {
			notes = append(notes, finding.Message)
		}
	}
	if worst.Outcome > plan.Held {
		return worst
	}
	return plan.Found(plan.Met, v1alpha1.ReasonCompliant, "%s",
		strings.Join(slices.Insert(notes, 0, "the cluster is as the policy asks"), "; "))
}

func conditionStatus(outcome plan.Outcome) metav1.ConditionStatus {
	switch {
	case outcome <= plan.Noted:
		return metav1.ConditionTrue
	case outcome == plan.Unknown:
		return metav1.ConditionUnknown
	}
	return metav1.ConditionFalse
}
