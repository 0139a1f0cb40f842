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

// relink repairs a Subscription whose status has lost touch with the CSV, which OLM never does. It
// points the status at the CSV that exists, or clears it so that OLM installs the startingCSV.
// Unlike recreating the Subscription, that loses nothing if the agent dies half way.
func (s *situation) relink() bool {
	if s.deleting() {
		s.await(operatorReady, s.newest().object.CreationTimestamp.Time, v1alpha1.ReasonInstalling,
			"look at its finalizers", "a CSV of %s is being deleted", s.pkg)
		return stop
	}
	var csv string
	if newest := s.newest(); newest != nil {
		csv = newest.CSV
	}
	if s.unstarted || s.linked(csv) {
		return carryOn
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

// linked reports whether OLM can go on from the Subscription's status, given the newest CSV or "".
func (s *situation) linked(csv string) bool {
	status := &s.sub.Status
	if csv != "" && status.CurrentCSV == csv {
		// OLM fills in installedCSV only as the state changes.
		return status.InstalledCSV == csv || status.State != operatorsv1alpha1.SubscriptionStateAtLatest
	}
	if status.InstalledCSV != csv {
		return false
	}
	if status.State != operatorsv1alpha1.SubscriptionStateUpgradePending {
		return true
	}
	// It is waiting for a CSV, so there has to be a plan that may yet create it. OLM itself notices
	// the loss of a plan that it knew to be pending.
	if p := s.referredPlan(); p != nil {
		return p.Status.Phase != operatorsv1alpha1.InstallPlanPhaseComplete
	}
	return status.InstallPlanRef != nil && noticedPlan(s.sub)
}

func (s *situation) referredPlan() *installPlan {
	return find(s.plans, func(p *installPlan) bool { return slices.Contains(p.referrers, s.sub) })
}

// retryFailedPlan gives the package's last approved plan a few more tries, since to OLM Failed is final.
func (s *situation) retryFailedPlan() bool {
	p := s.lastApprovedPlan()
	if p == nil || p.Status.Phase != operatorsv1alpha1.InstallPlanPhaseFailed {
		return carryOn
	}
	halfDone := s.hasCSV(p.ours.CSV)
	// A plan that was requested loses its Subscription when the request is withdrawn.
	wanted := s.next.CSV != "" && s.settled() && p.ours.replaces == s.newest().CSV && s.limits.Allows(p.ours.Release)
	if p != s.referredPlan() && !wanted && (!halfDone || s.settled()) {
		return carryOn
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
	// A cluster that has lost its operator is never given up on.
	lost := s.record.CSV != "" && !s.neverRan() && !slices.ContainsFunc(s.csvs, deployed)
	if r := &s.notes.Plan; lost && r.spent() && s.passed(r.Last.Add(2*s.Patience)) {
		r.Count = len(retryShares) - 1
	}
	if (!halfDone || s.limits.Lists(p.ours.Release)) && s.retry(&s.notes.Plan, s.cause(p.ours.CSV), "the InstallPlan for "+p.ours.CSV) {
		if halfDone {
			// OLM would make no new plan for a CSV that exists, so this one has to finish.
			resumed := p.DeepCopy()
			resumed.Status.Phase, resumed.Status.StartTime = operatorsv1alpha1.InstallPlanPhaseInstalling, nil
			s.do(s.progress(), action.PatchStatus(p.InstallPlan, resumed, "resume the failed InstallPlan for %s", p.ours.CSV).AsIrreversible())
		} else {
			s.do(s.progress(), action.Delete(p.InstallPlan, "delete the failed InstallPlan for %s, so that OLM makes another", p.ours.CSV))
		}
	}
	outcome, next := action.Failing, "enforce retries it a few times"
	if s.notes.Plan.spent() {
		outcome, next = action.Blocked, "remove the cause, and any change to the policy or the channel retries it"
	}
	s.report(operatorReady, outcome, v1alpha1.ReasonInstallPlanFailed, "the InstallPlan for %s failed: %s; %s", p.ours.CSV, p.failure(), next)
	return stop
}

// retryUnpack has OLM retry a bundle that it could not unpack, which by default it does not.
func (s *situation) retryUnpack() bool {
	if !holds(s.sub, operatorsv1alpha1.SubscriptionBundleUnpackFailed) {
		return carryOn
	}
	failure := s.sub.Status.GetCondition(operatorsv1alpha1.SubscriptionBundleUnpackFailed)
	// OLM also uses this condition when it could not write a plan, which a mere conflict causes. It then tries again.
	if failure.Reason == "EnsureInstallPlanFailed" {
		s.await(s.progress(), s.lastChange(), v1alpha1.ReasonResolving, failure.Message, "OLM is making a plan for Subscription %s", name(s.sub))
		s.retry(&s.notes.Unpack, s.cause("plan", s.from()), "OLM's write of a plan")
		return stop
	}
	s.report(s.progress(), action.Failing, v1alpha1.ReasonBundleUnpackFailed,
		"OLM could not unpack a bundle: %s; check that the cluster can pull its image", failure.Message)
	if len(s.Groups) == 1 && s.Groups[0].Annotations[unpackRetryAnnotation] == "" {
		group := s.Groups[0].DeepCopy()
		metav1.SetMetaDataAnnotation(&group.ObjectMeta, unpackRetryAnnotation, unpackRetryInterval)
		s.do(s.progress(), action.Patch(s.Groups[0], group, "have OLM retry failed unpacks in namespace %s every %s", s.Home, unpackRetryInterval))
	}
	s.retry(&s.notes.Unpack, s.cause("unpack", s.from()), "an unpack")
	// The bundle may be that of a release above the next hop.
	return !s.wantsRequest || s.request() != nil
}
