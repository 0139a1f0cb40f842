package status

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// worstFirst orders the states.
var worstFirst = []v1alpha1.Compliance{v1alpha1.NonCompliant, v1alpha1.ComplianceUnknown, v1alpha1.Pending, v1alpha1.Compliant}

// standing is one cluster's part in the summary.
type standing struct {
	v1alpha1.ClusterState
	stalled bool
}

// queued is 1 for a cluster that is only waiting for its turn, and so is the least of anyone's worries.
func (s standing) queued() int {
	if s.Reason == v1alpha1.ReasonWaitingForRollout {
		return 1
	}
	return 0
}

// Policy sums up a policy's clusters, given what the rollout has decided.
func Policy(policy *v1alpha1.GitOpsPolicy, outcome rollout.Outcome, now time.Time) v1alpha1.GitOpsPolicyStatus {
	decisions := outcome.Decisions
	status := v1alpha1.GitOpsPolicyStatus{ObservedGeneration: policy.Generation, Versions: countVersions(decisions), Rollout: outcome.Status}
	var unwell []standing
	for i := range decisions {
		s := standingOf(&decisions[i])
		count(&status.Clusters, s.Compliant)
		if s.Compliant != v1alpha1.Compliant {
			unwell = append(unwell, s)
		}
	}
	slices.SortFunc(unwell, func(a, b standing) int {
		return cmp.Or(
			cmp.Compare(slices.Index(worstFirst, a.Compliant), slices.Index(worstFirst, b.Compliant)),
			cmp.Compare(a.queued(), b.queued()),
			cmp.Compare(a.Name, b.Name),
		)
	})
	for _, s := range unwell[:min(len(unwell), v1alpha1.MaxNeedsAttention)] {
		status.NeedsAttention = append(status.NeedsAttention, s.ClusterState)
	}
	if len(unwell) > 0 {
		status.Compliant = unwell[0].Compliant
	} else if len(decisions) > 0 {
		status.Compliant = v1alpha1.Compliant
	}
	conditions := withRollout(policyConditions(status.Clusters.Total, unwell), outcome)
	status.Conditions = stamp(conditions, policy.Status.Conditions, policy.Generation, now)
	return status
}

// withRollout keeps a policy from being Ready while its rollout is unfinished, although every
// cluster may be Compliant.
func withRollout(conditions []metav1.Condition, outcome rollout.Outcome) []metav1.Condition {
	if r := outcome.Status; r != nil && r.State == v1alpha1.RolloutHalted {
		halted := condition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonRolloutHalted, "the rollout is halted: %s", r.Message)
		conditions = []metav1.Condition{restate(halted, v1alpha1.ConditionReady, metav1.ConditionFalse), halted}
	} else if r != nil && r.State != v1alpha1.RolloutComplete && conditions[0].Status == metav1.ConditionTrue {
		rolling := condition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, v1alpha1.ReasonClustersPending, "the rollout is not complete: %s", r.Message)
		conditions = []metav1.Condition{restate(rolling, v1alpha1.ConditionReady, metav1.ConditionFalse), rolling}
	}
	if outcome.Promotion != nil {
		conditions = append(conditions, *outcome.Promotion)
	}
	return conditions
}

// standingOf takes the target's word, unless that is about something other than what was just decided.
func standingOf(d *rollout.Decision) standing {
	s := standing{ClusterState: v1alpha1.ClusterState{Name: d.Cluster, Compliant: v1alpha1.Pending}}
	hold := d.Spec.Hold
	if hold != nil {
		s.Reason, s.Message, s.stalled = hold.Reason, hold.Message, hold.NeedsPerson()
	} else {
		s.Reason, s.Message = v1alpha1.ReasonStaleReport, "waiting for the cluster to take the present spec"
	}
	if d.Target == nil || d.Write || d.Target.Status.ObservedGeneration != d.Target.Generation {
		return s
	}
	reported := &d.Target.Status
	ready := meta.FindStatusCondition(reported.Conditions, v1alpha1.ConditionReady)
	if ready == nil || hold != nil && reported.Compliant == v1alpha1.Compliant {
		return s
	}
	s.Compliant = reported.Compliant
	if hold == nil || reported.Compliant == v1alpha1.ComplianceUnknown && !s.stalled {
		s.Reason, s.Message = ready.Reason, ready.Message
		s.stalled = meta.IsStatusConditionTrue(reported.Conditions, v1alpha1.ConditionStalled)
	}
	return s
}

func count(counts *v1alpha1.ClusterCounts, state v1alpha1.Compliance) {
	counts.Total++
	switch state {
	case v1alpha1.Compliant:
		counts.Compliant++
	case v1alpha1.NonCompliant:
		counts.NonCompliant++
	case v1alpha1.Pending:
		counts.Pending++
	default:
		counts.Unknown++
	}
}

func countVersions(decisions []rollout.Decision) []v1alpha1.VersionCount {
	clusters := map[string]int32{}
	for i := range decisions {
		if target := decisions[i].Target; target != nil && target.Status.InstalledVersion != "" {
			clusters[target.Status.InstalledVersion]++
		}
	}
	var counts []v1alpha1.VersionCount
	for version, n := range clusters {
		counts = append(counts, v1alpha1.VersionCount{Version: version, Clusters: n})
	}
	slices.SortFunc(counts, func(a, b v1alpha1.VersionCount) int {
		return cmp.Or(cmp.Compare(b.Clusters, a.Clusters), cmp.Compare(a.Version, b.Version))
	})
	return counts[:min(len(counts), v1alpha1.MaxVersionCounts)]
}

// policyConditions takes the clusters that are not Compliant, worst first.
func policyConditions(total int32, unwell []standing) []metav1.Condition {
	const t = v1alpha1.ConditionReady
	if total == 0 {
		return []metav1.Condition{condition(t, metav1.ConditionTrue, v1alpha1.ReasonNoClusters, "no cluster follows this policy")}
	}
	if len(unwell) == 0 {
		return []metav1.Condition{condition(t, metav1.ConditionTrue, v1alpha1.ReasonCompliant, "%d of %d clusters are Compliant", total, total)}
	}

	describe := func(conditionType string, status metav1.ConditionStatus, reason, state string, clusters []standing) metav1.Condition {
		names := make([]string, len(clusters))
		for i, s := range clusters {
			names[i] = s.Name
		}
		return condition(conditionType, status, reason, "%d of %d clusters are %s (%s); %s: %s",
			len(clusters), total, state, text.List(names), clusters[0].Name, clusters[0].Message)
	}
	worst := unwell[0].Compliant
	status, reason := metav1.ConditionFalse, v1alpha1.ReasonClustersPending
	switch worst {
	case v1alpha1.NonCompliant:
		reason = v1alpha1.ReasonClustersNonCompliant
	case v1alpha1.ComplianceUnknown:
		status, reason = metav1.ConditionUnknown, v1alpha1.ReasonClustersUnknown
	default:
	}
	conditions := []metav1.Condition{
		describe(t, status, reason, string(worst), filter(unwell, func(s standing) bool { return s.Compliant == worst })),
	}

	// kstatus reads Stalled and Reconciling as exclusive.
	if stalled := filter(unwell, func(s standing) bool { return s.stalled }); len(stalled) > 0 {
		return append(conditions, describe(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonClustersStalled, "stalled", stalled))
	}
	if moving := filter(unwell, converging); len(moving) > 0 {
		return append(conditions, describe(v1alpha1.ConditionReconciling, metav1.ConditionTrue, v1alpha1.ReasonClustersPending, "converging", moving))
	}
	return conditions
}

func converging(s standing) bool {
	return s.Compliant == v1alpha1.Pending ||
		slices.Contains([]string{v1alpha1.ReasonStaleReport, v1alpha1.ReasonWorkNotApplied, v1alpha1.ReasonAgentNotReady}, s.Reason)
}

func filter(clusters []standing, keep func(standing) bool) []standing {
	return slices.DeleteFunc(slices.Clone(clusters), func(s standing) bool { return !keep(s) })
}
