package status_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
)

func oneOf[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func randomDecision(random *rand.Rand, cluster string, states []v1alpha1.Compliance) rollout.Decision {
	target := &v1alpha1.GitOpsTarget{Status: v1alpha1.GitOpsTargetStatus{
		Compliant:        oneOf(random, states...),
		InstalledVersion: oneOf(random, "", "1.14.0", fmt.Sprint("1.15.", random.IntN(30))),
		Conditions: []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Reason: oneOf(random, v1alpha1.ReasonStaleReport, v1alpha1.ReasonClusterOffline), Message: fmt.Sprint(random.Int())},
			{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionFalse},
		},
	}}
	d := rollout.Decision{Member: rollout.Member{Cluster: cluster, Target: target}}
	switch random.IntN(60) {
	case 0:
		d.Target = nil
	case 1:
		d.Write = true
	case 2:
		target.Status.Conditions[1].Status = metav1.ConditionTrue
	case 3, 4, 5, 6, 7, 8:
		d.Spec.Hold = &v1alpha1.Hold{Reason: v1alpha1.ReasonWaitingForRollout}
	}
	return d
}

func TestSummaryAgreesWithPolicy(t *testing.T) {
	states := []v1alpha1.Compliance{v1alpha1.Compliant, v1alpha1.Pending, v1alpha1.ComplianceUnknown, v1alpha1.NonCompliant}
	for seed := range 12 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		size, policy := []int{3, 30, 200}[seed%3], &v1alpha1.GitOpsPolicy{}
		summary, decisions := status.NewSummary(), map[string]rollout.Decision{}
		for step := range 500 {
			cluster := fmt.Sprint("c", random.IntN(size))
			if random.IntN(4) == 0 {
				summary.Remove(cluster)
				delete(decisions, cluster)
			} else {
				d := randomDecision(random, cluster, states[:1+seed%4])
				summary.Set(&d)
				decisions[cluster] = d
			}
			want := status.Policy(policy, rollout.Outcome{Decisions: slices.Collect(maps.Values(decisions))}, now)
			require.Equal(t, want, summary.Status(policy, rollout.Outcome{}, now), "seed %d, step %d", seed, step)
		}
	}
}

func TestSummaryCountsTheClustersThatItDoesNotName(t *testing.T) {
	summary := status.NewSummary()
	for i := range 100 {
		summary.Set(&rollout.Decision{Member: rollout.Member{Cluster: fmt.Sprintf("c%02d", i)}})
	}
	assert.Equal(t, "100 of 100 clusters are Pending (c00, c01, c02, c03, c04 and 95 more); c00: waiting for the cluster to take the present spec",
		summary.Status(&v1alpha1.GitOpsPolicy{}, rollout.Outcome{}, now).Conditions[0].Message)
}
