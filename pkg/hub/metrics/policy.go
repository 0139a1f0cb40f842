package metrics

import (
	"cmp"
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/metrics"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

const (
	// Prometheus gives "namespace" to the pod that it scrapes.
	namespaceLabel = "policy_namespace"
	nameLabel      = "policy"

	// other stands for what clusters report beyond the values that a label may have.
	other = "other"
)

var (
	byState         = policyDesc("clusters", "A policy's clusters, by state.", "state")
	byVersion       = policyDesc("clusters_by_version", "A policy's clusters, by the operator version that they last reported.", "version")
	stalled         = policyDesc("clusters_stalled", "A policy's clusters on which a person has to act.")
	upgradeWaiting  = policyDesc("clusters_upgrade_waiting", "A policy's clusters that are offered an upgrade and are not taking it, by reason.", "reason")
	behindHead      = policyDesc("clusters_behind_channel_head", "A policy's clusters whose channel has a newer version than the one that they run.")
	rolloutState    = policyDesc("rollout_state", "1 for the state of a policy's rollout, and 0 for the others.", "state")
	rolloutClusters = policyDesc("rollout_clusters", "A policy's clusters, by their progress in its rollout.", "progress")

	rolloutStates = []v1alpha1.RolloutState{v1alpha1.RolloutProgressing, v1alpha1.RolloutPaused, v1alpha1.RolloutHalted, v1alpha1.RolloutComplete}
	waitReasons   = []string{v1alpha1.ReasonUpgradeHeld, v1alpha1.ReasonUpgradeNotAllowed, v1alpha1.ReasonWaitingForWindow, v1alpha1.ReasonWaitingForAdmission, other}
)

func policyDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, append([]string{namespaceLabel, nameLabel}, labels...), nil)
}

func (p Policy) labels(more ...string) []string {
	return append([]string{p.Ref.Namespace, p.Ref.Name}, more...)
}

func (p Policy) collect(out chan<- prometheus.Metric) {
	counts := p.Status.Clusters
	out <- metrics.Gauge(byState, counts.Compliant, p.labels(string(v1alpha1.Compliant))...)
	out <- metrics.Gauge(byState, counts.NonCompliant, p.labels(string(v1alpha1.NonCompliant))...)
	out <- metrics.Gauge(byState, counts.Pending, p.labels(string(v1alpha1.Pending))...)
	out <- metrics.Gauge(byState, counts.Unknown, p.labels(string(v1alpha1.ComplianceUnknown))...)

	var needPerson, behind int
	versions, waiting := map[string]int{}, map[string]int{}
	for _, target := range p.Targets {
		if meta.IsStatusConditionTrue(target.Status.Conditions, v1alpha1.ConditionStalled) {
			needPerson++
		}
		if version := target.Status.InstalledVersion; version != "" {
			versions[version]++
		}
		if isBehind(&target.Status) {
			behind++
		}
		if reason, waits := waitReason(&target.Status); waits {
			waiting[reason]++
		}
	}
	out <- metrics.Gauge(stalled, needPerson, p.labels()...)
	out <- metrics.Gauge(behindHead, behind, p.labels()...)
	for version, clusters := range boundVersions(versions) {
		out <- metrics.Gauge(byVersion, clusters, p.labels(version)...)
	}
	for _, reason := range waitReasons {
		out <- metrics.Gauge(upgradeWaiting, waiting[reason], p.labels(reason)...)
	}

	if rollout := p.Status.Rollout; rollout != nil {
		for _, state := range rolloutStates {
			out <- metrics.Flag(rolloutState, rollout.State == state, p.labels(string(state))...)
		}
		out <- metrics.Gauge(rolloutClusters, rollout.Waiting, p.labels("Waiting")...)
		out <- metrics.Gauge(rolloutClusters, rollout.InProgress, p.labels("InProgress")...)
		out <- metrics.Gauge(rolloutClusters, rollout.Failed, p.labels("Failed")...)
		out <- metrics.Gauge(rolloutClusters, rollout.Done, p.labels("Done")...)
	}
}

func isBehind(status *v1alpha1.GitOpsTargetStatus) bool {
	installed, installedErr := operatorversion.Parse(status.InstalledVersion)
	head, headErr := operatorversion.Parse(status.ChannelHead)
	return installedErr == nil && headErr == nil && head.Compare(installed) > 0
}

// waitReason returns one of waitReasons for a cluster that is not taking the upgrade that it is
// offered. A cluster that is Unknown has no such condition, and so does not count.
func waitReason(status *v1alpha1.GitOpsTargetStatus) (string, bool) {
	upToDate := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionOperatorUpToDate)
	switch {
	case status.OfferedVersion == "" || upToDate == nil || upToDate.Status != metav1.ConditionFalse || upToDate.Reason == v1alpha1.ReasonUpgrading:
		return "", false
	case slices.Contains(waitReasons, upToDate.Reason):
		return upToDate.Reason, true
	}
	return other, true
}

// boundVersions keeps the most common versions. The rest, and text that is no version, become other.
func boundVersions(reported map[string]int) map[string]int {
	commonFirst := slices.SortedFunc(maps.Keys(reported), func(a, b string) int {
		return cmp.Or(cmp.Compare(reported[b], reported[a]), cmp.Compare(a, b))
	})
	bounded := map[string]int{}
	var rest int
	for _, version := range commonFirst {
		if len(bounded) < v1alpha1.MaxVersionCounts && isVersion(version) {
			bounded[version] = reported[version]
		} else {
			rest += reported[version]
		}
	}
	if rest > 0 {
		bounded[other] = rest
	}
	return bounded
}

func isVersion(text string) bool {
	_, err := operatorversion.Parse(text)
	return err == nil
}
