package metrics_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/metrics"
)

var prod = v1alpha1.PolicyReference{Namespace: "apps", Name: "prod"}

func collectorOf(fleet *metrics.Fleet) *metrics.Collector {
	return metrics.NewCollector(func() (metrics.Fleet, error) { return *fleet, nil })
}

// samples returns the lines of a scrape, without the prefix and prod's labels.
func samples(t *testing.T, c prometheus.Collector) []string {
	registry := prometheus.NewPedanticRegistry()
	require.NoError(t, registry.Register(c))
	families, err := registry.Gather()
	require.NoError(t, err)
	var text strings.Builder
	for _, family := range families {
		family.Help = nil
		_, err := expfmt.MetricFamilyToText(&text, family)
		require.NoError(t, err)
	}
	const labels = `policy="prod",policy_namespace="apps"`
	return strings.Split(strings.NewReplacer("gitops_policy_", "", labels+",", "", ","+labels, "", "{"+labels+"}", "").Replace(text.String()), "\n")
}

func running(version string) *v1alpha1.GitOpsTarget {
	return &v1alpha1.GitOpsTarget{Status: v1alpha1.GitOpsTargetStatus{InstalledVersion: version}}
}

func offered(reason string) *v1alpha1.GitOpsTarget {
	target := running("1.14.0")
	target.Status.OfferedVersion = "1.14.1"
	target.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionOperatorUpToDate, Status: metav1.ConditionFalse, Reason: reason}}
	return target
}

func TestAPolicy(t *testing.T) {
	stalled := running("")
	stalled.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue}}
	c := collectorOf(&metrics.Fleet{WithoutPolicy: 7, Policies: []metrics.Policy{{
		Ref: prod,
		Status: &v1alpha1.GitOpsPolicyStatus{
			Clusters: v1alpha1.ClusterCounts{Compliant: 4, NonCompliant: 3, Pending: 2, Unknown: 1},
			Rollout:  &v1alpha1.RolloutStatus{State: v1alpha1.RolloutHalted, Progress: v1alpha1.Progress{Waiting: 1, InProgress: 2, Failed: 3, Done: 4}},
		},
		Targets: []*v1alpha1.GitOpsTarget{stalled, running("1.14.1"), offered("UpgradeHeld"), offered("Upgrading"), offered("MadeUp")},
	}}})
	assert.Subset(t, samples(t, c), []string{
		`manager_active 1`, `clusters_without_policy 7`, `clusters_stalled 1`,
		`clusters{state="Compliant"} 4`, `clusters{state="NonCompliant"} 3`, `clusters{state="Pending"} 2`, `clusters{state="Unknown"} 1`,
		`clusters_by_version{version="1.14.0"} 3`, `clusters_by_version{version="1.14.1"} 1`,
		`clusters_upgrade_waiting{reason="UpgradeHeld"} 1`, `clusters_upgrade_waiting{reason="WaitingForWindow"} 0`, `clusters_upgrade_waiting{reason="other"} 1`,
		`rollout_state{state="Halted"} 1`, `rollout_state{state="Complete"} 0`,
		`rollout_clusters{progress="Waiting"} 1`, `rollout_clusters{progress="InProgress"} 2`, `rollout_clusters{progress="Failed"} 3`, `rollout_clusters{progress="Done"} 4`,
	})
	problems, err := testutil.CollectAndLint(c)
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestAWaitForTheHubsPermitHasItsOwnReason(t *testing.T) {
	targets := []*v1alpha1.GitOpsTarget{offered(v1alpha1.ReasonWaitingForAdmission)}
	c := collectorOf(&metrics.Fleet{Policies: []metrics.Policy{{Ref: prod, Status: &v1alpha1.GitOpsPolicyStatus{}, Targets: targets}}})
	assert.Subset(t, samples(t, c), []string{`clusters_upgrade_waiting{reason="WaitingForAdmission"} 1`, `clusters_upgrade_waiting{reason="other"} 0`})
}

func TestClustersBehindTheirChannelsHead(t *testing.T) {
	targets := []*v1alpha1.GitOpsTarget{running("1.21.9"), running("1.21.10"), running("1.22.0"), running("")}
	for _, target := range targets {
		target.Status.ChannelHead = "1.21.10"
	}
	c := collectorOf(&metrics.Fleet{Policies: []metrics.Policy{{Ref: prod, Status: &v1alpha1.GitOpsPolicyStatus{}, Targets: append(targets, running("1.0.0"))}}})
	assert.Contains(t, samples(t, c), `clusters_behind_channel_head 1`)
}

func TestChangeControl(t *testing.T) {
	now, behind := time.Now(), running("1.20.4")
	behind.Spec.MinVersion, behind.Status.Behind.Minors, behind.Status.Deprecation = "1.20.5", 2, "the channel is deprecated"
	behind.Status.Applications = &v1alpha1.ApplicationReport{Broken: 3}
	behind.Spec.Install = &v1alpha1.GitOpsInstallSpec{Freezes: []v1alpha1.ClusterFreeze{{FreezePeriod: v1alpha1.FreezePeriod{End: metav1.NewTime(now.Add(time.Hour))}}}}
	status := &v1alpha1.GitOpsPolicyStatus{Rollout: &v1alpha1.RolloutStatus{Stages: []v1alpha1.StageStatus{
		{Name: "rest", State: v1alpha1.StageWaitingForSignOff, Progress: v1alpha1.Progress{Waiting: 5}},
	}}}
	c := collectorOf(&metrics.Fleet{Policies: []metrics.Policy{{Ref: prod, Status: status, Targets: []*v1alpha1.GitOpsTarget{behind, running("1.20.5")}, Now: now}}})
	assert.Subset(t, samples(t, c), []string{
		`clusters_behind_catalog{behind="minor"} 1`, `clusters_behind_catalog{behind="patch"} 0`, `clusters_below_min_version 1`, `clusters_deprecated 1`,
		`clusters_frozen 1`, `applications_broken 3`, `rollout_stage_clusters{progress="Waiting",stage="rest"} 5`,
		`rollout_stage_state{stage="rest",state="WaitingForSignOff"} 1`, `rollout_stage_state{stage="rest",state="Done"} 0`,
	})
}

func TestVersionsAreBounded(t *testing.T) {
	targets := []*v1alpha1.GitOpsTarget{running("9.0.0"), running("9.0.0"), running("\xff"), running("\xff"), running("other")}
	for i := range 10000 {
		targets = append(targets, running(fmt.Sprint("1.0.", i)))
	}
	c := collectorOf(&metrics.Fleet{Policies: []metrics.Policy{{Ref: prod, Status: &v1alpha1.GitOpsPolicyStatus{}, Targets: targets}}})
	assert.Equal(t, v1alpha1.MaxVersionCounts+1, testutil.CollectAndCount(c, "gitops_policy_clusters_by_version"))
	assert.Subset(t, samples(t, c), []string{`clusters_by_version{version="9.0.0"} 2`, `clusters_by_version{version="other"} 9988`})
}

func TestConvergenceLastsAsLongAsItsPolicy(t *testing.T) {
	policies := []metrics.Policy{{Ref: prod, Status: &v1alpha1.GitOpsPolicyStatus{}}}
	fleet := &metrics.Fleet{Policies: policies}
	c := collectorOf(fleet)
	c.Converged(prod, time.Minute)
	c.Converged(prod, -time.Second)
	for range 2 {
		assert.Subset(t, samples(t, c), []string{`convergence_duration_seconds_count 2`, `convergence_duration_seconds_sum 60`})
	}
	fleet.Policies = nil
	assert.Equal(t, 2, testutil.CollectAndCount(c), "only the manager's own two are left")
	fleet.Policies = policies
	assert.Contains(t, samples(t, c), `convergence_duration_seconds_count 0`)
}

func TestAFailedReadFailsTheScrape(t *testing.T) {
	_, err := testutil.CollectAndLint(metrics.NewCollector(func() (metrics.Fleet, error) { return metrics.Fleet{}, errors.New("no index") }))
	assert.ErrorContains(t, err, "no index")
}
