package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/statusreport"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const (
	// progressInterval is the least time between two reports of mere progress. An install takes a dozen
	// small steps, and each report of one is a write on the cluster and several on the hub.
	progressInterval = 5 * time.Second
	// rewordInterval is the least time between two reports of a failure that differ only in their messages.
	// Those quote other controllers, which may say something new at each retry.
	rewordInterval = 30 * time.Second
)

// writeStatus writes the status if it has changed, and an Event for each new hold. If it puts the
// write off, it asks for a recheck.
func (r *reconciler) writeStatus(ctx context.Context, p *pass, result *action.Result) error {
	updated := p.install.DeepCopy()
	setStatus(updated, result.Findings)
	updated.Status.InstalledVersion, updated.Status.OfferedVersion = p.operator.Installed, p.operator.Offered
	updated.Status.UpgradeStatus, updated.Status.BegunRevision = p.operator.Upgrade, p.begun
	before, after := &p.install.Status, &updated.Status
	after.HealthySince = nil
	if after.Compliant == v1alpha1.Compliant {
		after.HealthySince = argocd.HealthySince(before.HealthySince, p.steadySince, p.now)
	}
	after.Agent = r.Identity
	after.Report = statusreport.Encode(after)
	r.metrics.SetStatus(after)
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	holds := newHolds(before, after, result.Findings)
	var interval time.Duration
	switch {
	case len(holds) == 0 && stillPending(before, after):
		interval = progressInterval
	case after.Compliant == v1alpha1.NonCompliant && onlyReworded(before, after):
		interval = rewordInterval
	}
	// The patience for Argo CD counts from a condition's time, so the delay must be small beside it.
	if due := r.statusWritten.Add(min(interval, r.Patience/10)); time.Now().Before(due) {
		result.Recheck(due)
		return nil
	}
	switch err := r.client.Status().Update(ctx, updated); {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return fmt.Errorf("%w: %w", errStale, err)
	case err != nil:
		return fmt.Errorf("writing the status: %w", err)
	}
	r.statusWritten = time.Now()
	r.watches.AwaitWrite(ctx, updated, false)

	for _, condition := range holds {
		finding := result.Findings[condition]
		r.event(updated, nil, corev1.EventTypeWarning, finding.Reason, condition, finding.Message)
	}
	return nil
}

// stillPending reports whether both statuses say Pending of the same spec.
func stillPending(before, after *v1alpha1.GitOpsInstallStatus) bool {
	return before.Compliant == v1alpha1.Pending && after.Compliant == v1alpha1.Pending && before.ObservedGeneration == after.ObservedGeneration
}

// onlyReworded reports whether two statuses differ in nothing but their conditions' messages.
func onlyReworded(before, after *v1alpha1.GitOpsInstallStatus) bool {
	before, after = before.DeepCopy(), after.DeepCopy()
	before.Report, after.Report = "", ""
	for _, conditions := range [][]metav1.Condition{before.Conditions, after.Conditions} {
		for i := range conditions {
			conditions[i].Message = ""
		}
	}
	return equality.Semantic.DeepEqual(before, after)
}

// newHolds returns the conditions that tell of something in the way, and did not say so before.
func newHolds(before, after *v1alpha1.GitOpsInstallStatus, findings map[string]action.Finding) (conditions []string) {
	for condition, finding := range findings {
		was, is := meta.FindStatusCondition(before.Conditions, condition), meta.FindStatusCondition(after.Conditions, condition)
		hold := finding.Outcome != action.Met && (finding.Outcome != action.Progressing || v1alpha1.WaitsToBegin(finding.Reason))
		if hold && (was == nil || was.Reason != is.Reason || was.Message != is.Message) {
			conditions = append(conditions, condition)
		}
	}
	return conditions
}

func (r *reconciler) event(install *v1alpha1.GitOpsInstall, related runtime.Object, kind, reason, eventAction, message string) {
	r.recorder.Eventf(install, related, kind, reason, eventAction, "%s", text.Clean(message, v1alpha1.MaxMessageLength))
}

// setStatus gives the install one condition for each finding, and those that sum them up.
func setStatus(install *v1alpha1.GitOpsInstall, findings map[string]action.Finding) {
	status := &install.Status
	status.Revision, status.ObservedGeneration = install.Spec.Revision, install.Generation
	ready := summary(findings)
	switch ready.Outcome {
	case action.Met:
		status.Compliant = v1alpha1.Compliant
	case action.Progressing:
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
			finding, applies, truth = ready, ready.Outcome == action.Blocked, metav1.ConditionTrue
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
func summary(findings map[string]action.Finding) action.Finding {
	var worst action.Finding
	var notes []string
	for _, condition := range v1alpha1.InstallConditions {
		finding := findings[condition]
		if finding.Outcome > worst.Outcome {
			worst = finding
		}
		if finding.Outcome != action.Met {
			notes = append(notes, finding.Message)
		}
	}
	if worst.Outcome > action.Deferred {
		return worst
	}
	return action.NewFinding(action.Met, v1alpha1.ReasonCompliant, "%s",
		strings.Join(slices.Insert(notes, 0, "the cluster is as the policy asks"), "; "))
}

func conditionStatus(outcome action.Outcome) metav1.ConditionStatus {
	switch {
	case outcome <= action.Warning:
		return metav1.ConditionTrue
	case outcome == action.Unknown:
		return metav1.ConditionUnknown
	}
	return metav1.ConditionFalse
}
