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
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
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
	behindCatalog   = policyDesc("clusters_behind_catalog", "A policy's clusters whose own catalog has a newer patch, or a newer minor version.", "behind")
	belowMinimum    = policyDesc("clusters_below_min_version", "A policy's clusters that last reported a version below operator.minVersion.")
	deprecated      = policyDesc("clusters_deprecated", "A policy's clusters whose catalog deprecates their package, channel or version.")
	frozen          = policyDesc("clusters_frozen", "A policy's clusters that are in a freeze or an exemption.")
	brokenApps      = policyDesc("applications_broken", "The Applications that a change has broken, on those of a policy's clusters that have yet to succeed.")
	stageState      = policyDesc("rollout_stage_state", "1 for the state of a stage of a policy's rollout, and 0 for the others.", "stage", "state")
	stageClusters   = policyDesc("rollout_stage_clusters", "A stage's clusters, by their progress in the rollout.", "stage", "progress")
	rolloutState    = policyDesc("rollout_state", "1 for the state of a policy's rollout, and 0 for the others.", "state")
	rolloutClusters = policyDesc("rollout_clusters", "A policy's clusters, by their progress in its rollout.", "progress")

	rolloutStates = []v1alpha1.RolloutState{v1alpha1.RolloutProgressing, v1alpha1.RolloutPaused, v1alpha1.RolloutHalted, v1alpha1.RolloutComplete}
	stageStates   = []v1alpha1.StageState{
		v1alpha1.StageWaiting, v1alpha1.StageWaitingForSignOff, v1alpha1.StageProgressing, v1alpha1.StageSoaking, v1alpha1.StageFailed, v1alpha1.StageDone,
	}
	waitReasons = []string{
		v1alpha1.ReasonUpgradeHeld, v1alpha1.ReasonUpgradeNotAllowed, v1alpha1.ReasonWaitingForWindow, v1alpha1.ReasonWaitingForAdmission, v1alpha1.ReasonFrozen, other,
	}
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

	p.collectLag(out)
	if p.Status.Rollout != nil {
		p.collectRollout(out, p.Status.Rollout)
	}
}

// collectLag reports who is behind, and what may hold them.
func (p Policy) collectLag(out chan<- prometheus.Metric) {
	count := func(desc *prometheus.Desc, counts func(*v1alpha1.GitOpsTarget) bool, labels ...string) {
		out <- metrics.Gauge(desc, len(sliceutil.Filter(p.Targets, counts)), p.labels(labels...)...)
	}
	count(behindCatalog, func(t *v1alpha1.GitOpsTarget) bool { return t.Status.Behind.Patches > 0 }, "patch")
	count(behindCatalog, func(t *v1alpha1.GitOpsTarget) bool { return t.Status.Behind.Minors > 0 }, "minor")
	count(belowMinimum, func(t *v1alpha1.GitOpsTarget) bool {
		return operatorversion.BelowMinimum(t.Status.InstalledVersion, t.Spec.MinVersion)
	})
	count(deprecated, func(t *v1alpha1.GitOpsTarget) bool { return t.Status.Deprecation != "" })
	count(frozen, func(t *v1alpha1.GitOpsTarget) bool {
		return t.Spec.Install != nil && t.Spec.Install.FreezeAt(p.Now) != nil
	})
	var broken int
	for _, t := range p.Targets {
		if t.Status.Applications != nil {
			broken += int(t.Status.Applications.Broken)
		}
	}
	out <- metrics.Gauge(brokenApps, broken, p.labels()...)
}

func (p Policy) collectRollout(out chan<- prometheus.Metric, rollout *v1alpha1.RolloutStatus) {
	progress := func(desc *prometheus.Desc, counts v1alpha1.Progress, labels ...string) {
		for name, count := range map[string]int32{"Waiting": counts.Waiting, "InProgress": counts.InProgress, "Failed": counts.Failed, "Done": counts.Done} {
			out <- metrics.Gauge(desc, count, append(p.labels(labels...), name)...)
		}
	}
	for _, state := range rolloutStates {
		out <- metrics.Flag(rolloutState, rollout.State == state, p.labels(string(state))...)
	}
	progress(rolloutClusters, rollout.Progress)
	for _, stage := range rollout.Stages {
		for _, state := range stageStates {
			out <- metrics.Flag(stageState, stage.State == state, p.labels(stage.Name, string(state))...)
		}
		progress(stageClusters, stage.Progress, stage.Name)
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
