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
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/statusreport"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const (
	// progressInterval is the least time between two status updates that only report progress. An install has a dozen
	// small steps, and each update causes a write on the cluster and several on the hub.
	progressInterval = 5 * time.Second
	// rewordInterval is the least time between two status updates of a failure that differ only in their messages. The
	// messages quote other controllers, which may say something new at each retry.
	rewordInterval = 30 * time.Second
)

// writeStatus writes the status if it has changed, and an Event for each new obstacle. If it delays the write, it asks
// for a recheck.
func (r *reconciler) writeStatus(ctx context.Context, p *pass.State, result *action.Result) error {
	updated := p.Install.DeepCopy()
	setStatus(updated, result.Findings)
	updated.Status.InstalledVersion, updated.Status.OfferedVersion = p.Operator.Installed, p.Operator.Offered
	updated.Status.UpgradeStatus, updated.Status.BegunRevision = p.Operator.Upgrade, p.BegunRevision
	before, after := &p.Install.Status, &updated.Status
	after.HealthySince = nil
	if after.Compliant == v1alpha1.Compliant {
		after.HealthySince = argocd.HealthySince(before.HealthySince, p.LastPodChange, p.Now)
	}
	after.Agent, after.Applications = r.Identity, p.Applications
	if p.Install.Spec.Applications == nil {
		after.ApplicationBaseline = nil
	}
	after.Report = statusreport.Encode(after)
	r.metrics.SetStatus(after)
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	obstacles := newObstacles(before, after, result.Findings)
	var interval time.Duration
	switch {
	case len(obstacles) == 0 && stillPending(before, after), onlyApplicationsChanged(before, after):
		interval = progressInterval
	case after.Compliant == v1alpha1.NonCompliant && onlyReworded(before, after):
		interval = rewordInterval
	}
	// Argo CD's patience counts from a condition's transition time, so the delay must be much shorter than the
	// patience.
	if due := r.statusWritten.Add(min(interval, r.Patience/10)); time.Now().Before(due) {
		result.Recheck(due)
		return nil
	}
	if err := r.updateStatus(ctx, updated); err != nil {
		return err
	}
	r.statusWritten, p.Install = time.Now(), updated
	for _, condition := range obstacles {
		finding := result.Findings[condition]
		r.event(updated, nil, corev1.EventTypeWarning, finding.Reason, condition, finding.Message)
	}
	return nil
}

func (r *reconciler) updateStatus(ctx context.Context, install *v1alpha1.GitOpsInstall) error {
	switch err := r.client.Status().Update(ctx, install); {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return fmt.Errorf("%w: %w", pass.ErrStale, err)
	case err != nil:
		return fmt.Errorf("writing the status: %w", err)
	}
	r.watches.AwaitWrite(ctx, install, false)
	return nil
}

// onlyApplicationsChanged reports whether two statuses differ in nothing but the counts and names of Applications.
func onlyApplicationsChanged(before, after *v1alpha1.GitOpsInstallStatus) bool {
	same := *before
	same.Applications, same.Report = after.Applications, after.Report
	return before.Applications != nil && equality.Semantic.DeepEqual(&same, after)
}

// stillPending reports whether both statuses are Pending for the same generation.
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

// newObstacles returns the conditions that report a warning, a failure or a wait to begin, and whose reason or message
// is new.
func newObstacles(before, after *v1alpha1.GitOpsInstallStatus, findings map[string]action.Finding) (conditions []string) {
	for condition, finding := range findings {
		was, is := meta.FindStatusCondition(before.Conditions, condition), meta.FindStatusCondition(after.Conditions, condition)
		obstacle := finding.Outcome != action.Met && (finding.Outcome != action.Progressing || v1alpha1.WaitsToBegin(finding.Reason))
		if obstacle && (was == nil || was.Reason != is.Reason || was.Message != is.Message) {
			conditions = append(conditions, condition)
		}
	}
	return conditions
}

func (r *reconciler) event(install *v1alpha1.GitOpsInstall, related runtime.Object, kind, reason, eventAction, message string) {
	r.recorder.Eventf(install, related, kind, reason, eventAction, "%s", text.Clean(message, v1alpha1.MaxMessageLength))
}

// setStatus gives the install one condition for each finding, and sets Ready, Stalled and the compliance from the
// worst.
func setStatus(install *v1alpha1.GitOpsInstall, findings map[string]action.Finding) {
	status := &install.Status
	status.Revision, status.ObservedGeneration = install.Spec.Revision, install.Generation
	ready := summary(findings)
	status.Compliant = ready.Outcome.Compliance()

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

// summary returns the worst finding, or the first of them on a tie. If that leaves the cluster Compliant, it returns
// instead a finding that is Met and repeats every warning.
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
