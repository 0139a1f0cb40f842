package hub_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const restTime = 30 * time.Second

// BenchmarkStagedRollout takes a small fleet, and one ten times its size, from no add-on to Compliant:
// canaries first, and then a tenth at a time.
func BenchmarkStagedRollout(b *testing.B) {
	var small cost
	for _, clusters := range []int{scaled(b, 1000), scaled(b, 10000)} {
		b.Run(fmt.Sprint("clusters=", clusters), func(b *testing.B) {
			c := stagedRollout(b, clusters)
			if small.seconds == 0 {
				small = c
				return
			}
			reportGoal(b, "cpu-ratio", c.cpu/small.cpu, 11)
			reportGoal(b, "time-ratio", c.seconds/small.seconds, 10)
			reportGoal(b, "memory-ratio", c.peak/small.peak, 10)
		})
	}
}

func stagedRollout(b *testing.B, clusters int) cost {
	h := startHub(b, clusters)
	h.installChart(b)
	h.answerWorks(b)

	manager := h.startManager(b)
	rollout := manager.measure(b, "rollout", func() {
		// The pause makes each batch a tenth of the whole fleet, and not of the add-ons that exist so far.
		h.apply(b, "staged.yaml")
		h.awaitPolicy(b, "install", "every cluster to wait", func(s *v1alpha1.GitOpsPolicyStatus) bool { return int(s.Rollout.Waiting) == clusters })
		h.apply(b, "staged.yaml", "paused: true", "paused: false")
		h.awaitPolicy(b, "install", "the rollout to complete", func(s *v1alpha1.GitOpsPolicyStatus) bool {
			require.LessOrEqual(b, int(s.Rollout.InProgress), (clusters+9)/10)
			require.Zero(b, s.Rollout.Failed, s.Rollout.Failures)
			return s.Rollout.State == v1alpha1.RolloutComplete && int(s.Clusters.Compliant) == clusters
		})
	})
	targets := &v1alpha1.GitOpsTargetList{}
	require.NoError(b, h.Client.List(b.Context(), targets))
	for _, target := range targets.Items {
		require.NotNil(b, target.Spec.Admission, "%s was not staged", target.Namespace)
	}
	rest := manager.measure(b, "rest", func() { time.Sleep(restTime) })

	manager.Kill()
	manager = h.startManager(b)
	var restartWrites float64
	for _, e := range manager.requests(b, manager.started) {
		if e.IsWrite() {
			restartWrites++
		}
	}

	rollout.report(b, "rollout")
	b.ReportMetric(rest.writes, "rest-writes")
	b.ReportMetric(restartWrites, "restart-writes")
	b.ReportMetric(cpuSeconds(b, manager.Process), "restart-cpu-s")
	b.ReportMetric(manager.peak(b), "restart-MiB")
	b.ReportMetric(0, "ns/op")
	return rollout
}
