package olm

import (
	"cmp"
	"fmt"
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	// unpackRetryAnnotation, on the OperatorGroup, makes OLM retry a failed unpack Job.
	unpackRetryAnnotation = "operatorframework.io/bundle-unpack-min-retry-interval"
	unpackRetryInterval   = "5m"
)

// repairSubscriptionStatus fixes a Subscription whose status does not match the CSV that exists, which OLM never does
// itself. It points the status at that CSV, or clears it so that OLM installs the startingCSV. Unlike recreating the
// Subscription, this loses nothing if the agent crashes halfway.
func (s *decider) repairSubscriptionStatus() bool {
	if s.deleting() {
		s.reportWaiting(operatorReady, s.newest().object.CreationTimestamp.Time, v1alpha1.ReasonInstalling,
			"look at its finalizers", "a CSV of %s is being deleted", s.pkg)
		return stop
	}
	var csv string
	if newest := s.newest(); newest != nil {
		csv = newest.CSV
	}
	if s.nothingToInstall || s.statusMatchesCSV(csv) {
		return proceed
	}
	sub := s.sub.DeepCopy()
	status := &sub.Status
	status.InstalledCSV, status.CurrentCSV, status.State = csv, csv, operatorsv1alpha1.SubscriptionStateAtLatest
	status.InstallPlanRef, status.Install, status.LastUpdated = nil, nil, metav1.NewTime(s.Now)
	status.RemoveConditions(operatorsv1alpha1.SubscriptionInstallPlanMissing, operatorsv1alpha1.SubscriptionInstallPlanPending,
		operatorsv1alpha1.SubscriptionInstallPlanFailed)
	what := fmt.Sprintf("point Subscription %s at CSV %s", name(sub), csv)
	if csv == "" {
		status.State = operatorsv1alpha1.SubscriptionStateNone
		what = fmt.Sprintf("reset Subscription %s, whose CSV is missing, to start at %s", name(sub), cmp.Or(sub.Spec.StartingCSV, "the head of its channel"))
	}
	return s.do(operatorReady, action.PatchStatus(s.sub, sub, "%s", what).AsIrreversible())
}

// statusMatchesCSV reports whether OLM can continue from the Subscription's status. csv is the name of the newest CSV,
// or "".
func (s *decider) statusMatchesCSV(csv string) bool {
	status := &s.sub.Status
	if csv != "" && status.CurrentCSV == csv {
		// OLM fills in installedCSV only when the state changes, so it would stay wrong in AtLatestKnown.
		return status.InstalledCSV == csv || status.State != operatorsv1alpha1.SubscriptionStateAtLatest
	}
	if status.InstalledCSV != csv {
		return false
	}
	if status.State != operatorsv1alpha1.SubscriptionStateUpgradePending {
		return true
	}
	// The Subscription is waiting for a CSV, so there must be a plan that can still create it. If a plan that OLM knew
	// to be pending is deleted, OLM recovers by itself.
	if p := s.referredPlan(); p != nil {
		return p.Status.Phase != operatorsv1alpha1.InstallPlanPhaseComplete
	}
	return status.InstallPlanRef != nil && hasPlanCondition(s.sub)
}

func (s *decider) referredPlan() *installPlan {
	return find(s.plans, func(p *installPlan) bool { return slices.Contains(p.referrers, s.sub) })
}

// retryFailedPlan retries the package's last approved plan a few times, since OLM never retries a Failed plan.
func (s *decider) retryFailedPlan() bool {
	p := s.lastApprovedPlan()
	if p == nil || p.Status.Phase != operatorsv1alpha1.InstallPlanPhaseFailed {
		return proceed
	}
	halfDone := s.hasCSV(p.ours.CSV)
	// Once a request is deleted, no Subscription refers to its plan, but the plan may still be the one that is needed.
	wanted := s.next.CSV != "" && s.installFinished() && p.ours.replaces == s.newest().CSV && s.limits.Allows(p.ours.Release)
	if p != s.referredPlan() && !wanted && (!halfDone || s.installFinished()) {
		return proceed
	}
	s.wantsRequest = false

	if !halfDone && !p.deletable() {
		s.awaitResolution()
		return stop
	}
	// An attempt takes OLM a minute, so the wait runs from its end.
	if failed := p.Status.GetCondition(operatorsv1alpha1.InstallPlanInstalled).LastUpdateTime; failed != nil && failed.After(s.notes.Plan.Last.Time) {
		s.notes.Plan.Last = *failed
	}
	// If the cluster has lost its operator, keep retrying indefinitely, at a longer interval.
	lost := s.record.CSV != "" && !s.neverRan() && !slices.ContainsFunc(s.csvs, mayHavePod)
	if r := &s.notes.Plan; lost && r.exhausted() && s.timeReached(r.Last.Add(2*s.Patience)) {
		r.Count = len(retryDivisors) - 1
	}
	if (!halfDone || s.mayRestore(p.ours.Release)) && s.retry(&s.notes.Plan, s.causeDigest(p.ours.CSV), "the InstallPlan for "+p.ours.CSV) {
		if halfDone {
			// OLM would make no new plan for a CSV that exists, so this one has to finish.
			resumed := p.DeepCopy()
			resumed.Status.Phase, resumed.Status.StartTime = operatorsv1alpha1.InstallPlanPhaseInstalling, nil
			s.do(s.progressCondition(), action.PatchStatus(p.InstallPlan, resumed, "resume the failed InstallPlan for %s", p.ours.CSV).AsIrreversible())
		} else {
			s.do(s.progressCondition(), action.Delete(p.InstallPlan, "delete the failed InstallPlan for %s, so that OLM makes another", p.ours.CSV))
		}
	}
	outcome, next := action.Failing, "enforce retries it a few times"
	if s.notes.Plan.exhausted() {
		outcome, next = action.Blocked, "remove the cause, and any change to the policy or the channel retries it"
	}
	s.report(operatorReady, outcome, v1alpha1.ReasonInstallPlanFailed, "the InstallPlan for %s failed: %s; %s", p.ours.CSV, p.failure(), next)
	return stop
}

// retryUnpack has OLM retry a bundle that it could not unpack, which by default it does not.
func (s *decider) retryUnpack() bool {
	if !hasCondition(s.sub, operatorsv1alpha1.SubscriptionBundleUnpackFailed) {
		return proceed
	}
	failure := s.sub.Status.GetCondition(operatorsv1alpha1.SubscriptionBundleUnpackFailed)
	// OLM also uses this condition when it could not write a plan, which a mere conflict causes. It then tries again.
	if failure.Reason == "EnsureInstallPlanFailed" {
		// If the plan was for a request that is gone, OLM has nothing to resolve, and never clears the condition.
		if len(s.requests) == 0 && s.offer() != nil {
			return proceed
		}
		s.reportWaiting(s.progressCondition(), s.lastChange(), v1alpha1.ReasonResolving, failure.Message, "OLM is making a plan for Subscription %s", name(s.sub))
		s.retry(&s.notes.Unpack, s.causeDigest("plan", s.fromVersionSuffix()), "OLM's write of a plan")
		return stop
	}
	s.report(s.progressCondition(), action.Failing, v1alpha1.ReasonBundleUnpackFailed,
		"OLM could not unpack a bundle: %s; check that the cluster can pull its image", failure.Message)
	if len(s.Groups) == 1 && s.Groups[0].Annotations[unpackRetryAnnotation] == "" {
		group := s.Groups[0].DeepCopy()
		metav1.SetMetaDataAnnotation(&group.ObjectMeta, unpackRetryAnnotation, unpackRetryInterval)
		s.do(s.progressCondition(), action.Patch(s.Groups[0], group, "have OLM retry failed unpacks in namespace %s every %s", s.OperatorNamespace, unpackRetryInterval))
	}
	s.retry(&s.notes.Unpack, s.causeDigest("unpack", s.fromVersionSuffix()), "an unpack")
	// Go on to create a request if one is wanted: the failed bundle may be that of a release above the next hop.
	return !s.wantsRequest || s.request() != nil
}
