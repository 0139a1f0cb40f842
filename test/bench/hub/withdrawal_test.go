package hub_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const withdrawalRounds = 5

// BenchmarkWithdrawal changes a small policy from enforce to inform, and times that until the works of its
// clusters have the change. Each round does so on an idle hub, and again when an edit of another policy has
// reached a fifth of a large fleet. Every cluster answers.
func BenchmarkWithdrawal(b *testing.B) {
	large := scaled(b, 3500)
	h := startHub(b, large+smallGroup)
	h.installChart(b, "--set=placements.bench/small.policy=small")
	h.answerWorks(b)
	manager := h.startManager(b)
	given := h.watchArrivals(b.Context(), b, installWorks, "channel", "remediationAction")
	h.apply(b, "withdrawal.yaml")
	rest := func() {
		for name, clusters := range map[string]int{"install": large, "small": smallGroup} {
			h.awaitPolicy(b, name, "every cluster to be Compliant", func(s *v1alpha1.GitOpsPolicyStatus) bool { return int(s.Clusters.Compliant) == clusters })
		}
		manager.settle(b)
	}
	withdraw := func() float64 {
		start := time.Now()
		h.patchPolicy(b, "small", `{"spec":{"remediationAction":"inform"}}`)
		given.await(b, setting{"remediationAction", "inform"}, smallGroup)
		return time.Since(start).Seconds()
	}
	restore := func() {
		h.patchPolicy(b, "small", `{"spec":{"remediationAction":"enforce"}}`)
		given.await(b, setting{"remediationAction", "enforce"}, h.clusters)
		rest()
	}

	rest()
	var idle, busy []float64
	for round := range withdrawalRounds {
		idle = append(idle, withdraw())
		restore()

		edit := setting{"channel", fmt.Sprint("round-", round)}
		h.patchPolicy(b, "install", fmt.Sprintf(`{"spec":{"operator":{"channel":%q}}}`, edit.value))
		given.await(b, edit, max(large/5, 1))
		require.Less(b, given.count(edit), large, "the fleet is too small: its delivery ended before the withdrawal began")
		busy = append(busy, withdraw())
		b.Logf("round %d: %.2f s idle, %.2f s busy, by when %d of %d had the other edit", round, idle[round], busy[round], given.count(edit), large)
		given.await(b, edit, large)
		restore()
	}

	b.ReportMetric(median(idle), "idle-s")
	b.ReportMetric(median(busy), "busy-s")
	b.ReportMetric(slices.Max(busy), "slowest-busy-s")
	reportGoal(b, "withdrawal-time-ratio", median(busy)/median(idle), 5)
	b.ReportMetric(0, "ns/op")
}

func (h *hub) patchPolicy(b *testing.B, name, patch string) {
	policy := &v1alpha1.GitOpsPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: policyNamespace, Name: name}}
	require.NoError(b, h.Client.Patch(b.Context(), policy, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
