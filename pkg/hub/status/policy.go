package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// clusterRow is what a policy's status takes from one cluster.
type clusterRow struct {
	v1alpha1.ClusterState
	stalled bool
	version string
}

// clusterGroup is all that a policy's status counts and orders its clusters by, apart from their names.
type clusterGroup struct {
	state v1alpha1.Compliance
	// urgency is the answer of [Urgency].
	urgency             int
	stalled, converging bool
}

func (r *clusterRow) group() clusterGroup {
	g := clusterGroup{state: r.Compliant, urgency: Urgency(r.Compliant, r.Reason), stalled: r.stalled}
	g.converging = r.Compliant == v1alpha1.Pending ||
		slices.Contains([]string{v1alpha1.ReasonStaleReport, v1alpha1.ReasonWorkNotApplied, v1alpha1.ReasonAgentNotReady}, r.Reason)
	return g
}

// totals is what a policy's status is made from.
type totals struct {
	// groups and versions count the clusters.
	groups   map[clusterGroup]int32
	versions map[string]int32
	// notCompliant has at least the first MaxNeedsAttention clusters, by name, of each group that is not Compliant.
	notCompliant []*clusterRow
}

// Policy returns a policy's status, given a decision for each of its clusters. [Summary] gives the same
// answer from only the decisions that changed.
func Policy(policy *v1alpha1.GitOpsPolicy, outcome rollout.Outcome, now time.Time) v1alpha1.GitOpsPolicyStatus {
	t := totals{groups: map[clusterGroup]int32{}, versions: map[string]int32{}}
	for i := range outcome.Decisions {
		row := rowOf(&outcome.Decisions[i])
		t.groups[row.group()]++
		if row.version != "" {
			t.versions[row.version]++
		}
		if row.Compliant != v1alpha1.Compliant {
			t.notCompliant = append(t.notCompliant, row)
		}
	}
	return t.status(policy, outcome, now)
}

func (t *totals) status(policy *v1alpha1.GitOpsPolicy, outcome rollout.Outcome, now time.Time) v1alpha1.GitOpsPolicyStatus {
	slices.SortFunc(t.notCompliant, func(a, b *clusterRow) int {
		return cmp.Or(
			cmp.Compare(Urgency(b.Compliant, b.Reason), Urgency(a.Compliant, a.Reason)),
			cmp.Compare(a.Name, b.Name),
		)
	})
	status := v1alpha1.GitOpsPolicyStatus{
		ObservedGeneration: policy.Generation, Clusters: t.clusterCounts(), Versions: t.versionCounts(), Rollout: outcome.Status,
		ApprovedVersions: outcome.ApprovedVersions,
	}
	for _, row := range t.notCompliant[:min(len(t.notCompliant), v1alpha1.MaxNeedsAttention)] {
		status.NeedsAttention = append(status.NeedsAttention, row.ClusterState)
	}
	if len(t.notCompliant) > 0 {
		status.Compliant = t.notCompliant[0].Compliant
	} else if status.Clusters.Total > 0 {
		status.Compliant = v1alpha1.Compliant
	}
	conditions := withRollout(t.conditions(status.Clusters.Total), outcome)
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

// rowOf uses the target's status, unless that is about an earlier spec than the one that was just decided.
func rowOf(d *rollout.Decision) *clusterRow {
	row := &clusterRow{ClusterState: v1alpha1.ClusterState{Name: d.Cluster, Compliant: v1alpha1.Pending}}
	hold := d.Spec.Hold
	if hold != nil {
		row.Reason, row.Message, row.stalled = hold.Reason, hold.Message, hold.NeedsPerson()
	} else {
		row.Reason, row.Message = v1alpha1.ReasonStaleReport, "waiting for the cluster to take the present spec"
	}
	if d.Target == nil {
		return row
	}
	reported := &d.Target.Status
	row.version = reported.InstalledVersion
	ready := meta.FindStatusCondition(reported.Conditions, v1alpha1.ConditionReady)
	if d.Write || reported.ObservedGeneration != d.Target.Generation || ready == nil || hold != nil && reported.Compliant == v1alpha1.Compliant {
		return row
	}
	row.Compliant = reported.Compliant
	if hold == nil || (reported.Compliant == v1alpha1.ComplianceUnknown || ready.Reason == v1alpha1.ReasonBelowMinVersion) && !row.stalled {
		row.Reason, row.Message = ready.Reason, ready.Message
		row.stalled = meta.IsStatusConditionTrue(reported.Conditions, v1alpha1.ConditionStalled)
	}
	return row
}

func (t *totals) clusterCounts() v1alpha1.ClusterCounts {
	var counts v1alpha1.ClusterCounts
	for group, n := range t.groups {
		counts.Total += n
		switch group.state {
		case v1alpha1.Compliant:
			counts.Compliant += n
		case v1alpha1.NonCompliant:
			counts.NonCompliant += n
		case v1alpha1.Pending:
			counts.Pending += n
		default:
			counts.Unknown += n
		}
	}
	return counts
}

func (t *totals) versionCounts() []v1alpha1.VersionCount {
	var counts []v1alpha1.VersionCount
	for version, n := range t.versions {
		counts = append(counts, v1alpha1.VersionCount{Version: version, Clusters: n})
	}
	slices.SortFunc(counts, func(a, b v1alpha1.VersionCount) int {
		return cmp.Or(cmp.Compare(b.Clusters, a.Clusters), cmp.Compare(a.Version, b.Version))
	})
	return counts[:min(len(counts), v1alpha1.MaxVersionCounts)]
}

// conditions needs notCompliant to be sorted, worst first.
func (t *totals) conditions(total int32) []metav1.Condition {
	const ready = v1alpha1.ConditionReady
	if total == 0 {
		return []metav1.Condition{condition(ready, metav1.ConditionTrue, v1alpha1.ReasonNoClusters, "no cluster follows this policy")}
	}
	if len(t.notCompliant) == 0 {
		return []metav1.Condition{condition(ready, metav1.ConditionTrue, v1alpha1.ReasonCompliant, "%d of %d clusters are Compliant", total, total)}
	}

	worst := t.notCompliant[0].Compliant
	status, reason := metav1.ConditionFalse, v1alpha1.ReasonClustersPending
	switch worst {
	case v1alpha1.NonCompliant:
		reason = v1alpha1.ReasonClustersNonCompliant
	case v1alpha1.ComplianceUnknown:
		status, reason = metav1.ConditionUnknown, v1alpha1.ReasonClustersUnknown
	default:
	}
	message := t.describe(total, string(worst), func(g clusterGroup) bool { return g.state == worst })
	conditions := []metav1.Condition{condition(ready, status, reason, "%s", message)}

	// kstatus reads Stalled and Reconciling as exclusive.
	if message := t.describe(total, "stalled", func(g clusterGroup) bool { return g.stalled }); message != "" {
		return append(conditions, condition(v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonClustersStalled, "%s", message))
	}
	if message := t.describe(total, "converging", func(g clusterGroup) bool { return g.converging }); message != "" {
		return append(conditions, condition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, v1alpha1.ReasonClustersPending, "%s", message))
	}
	return conditions
}

// describe returns a message about the clusters of some groups that are not Compliant, or "" if there are none.
func (t *totals) describe(total int32, adjective string, selected func(clusterGroup) bool) string {
	var worst *clusterRow
	var names []string
	for _, row := range t.notCompliant {
		if selected(row.group()) {
			worst, names = cmp.Or(worst, row), append(names, row.Name)
		}
	}
	if worst == nil {
		return ""
	}
	var count int32
	for group, n := range t.groups {
		if group.state != v1alpha1.Compliant && selected(group) {
			count += n
		}
	}
	slices.Sort(names)
	return fmt.Sprintf("%d of %d clusters are %s (%s); %s: %s", count, total, adjective, text.ListOf(names, int(count)), worst.Name, worst.Message)
}
