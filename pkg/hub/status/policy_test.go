package status_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
)

func settled(name string, changes ...func(*status.Cluster)) rollout.Decision {
	c := healthy()
	for _, change := range changes {
		change(&c)
	}
	c.Target.Status = status.Target(c, now)
	return rollout.Decision{Member: rollout.Member{Cluster: name, Target: c.Target}, Spec: c.Target.Spec}
}

func TestPolicy(t *testing.T) {
	edited, behind, unobserved := settled("b"), settled("b"), settled("b")
	edited.Write = true
	behind.Spec.Hold = &v1alpha1.Hold{Reason: v1alpha1.ReasonWaitingForOCM}
	unobserved.Target.Generation++
	converging := []string{"Ready False ClustersPending", "Reconciling True ClustersPending"}

	for name, tt := range map[string]struct {
		decisions  []rollout.Decision
		compliant  v1alpha1.Compliance
		conditions []string
		attention  []string
	}{
		"no clusters":    {nil, "", []string{"Ready True NoClusters"}, nil},
		"all compliant":  {[]rollout.Decision{settled("a"), settled("b")}, "Compliant", []string{"Ready True Compliant"}, nil},
		"just edited":    {[]rollout.Decision{settled("a"), edited}, "Pending", converging, []string{"b StaleReport"}},
		"not yet judged": {[]rollout.Decision{unobserved}, "Pending", converging, []string{"b StaleReport"}},
		"OCM is behind":  {[]rollout.Decision{behind}, "Pending", converging, []string{"b WaitingForOCM"}},
		"one offline":    {[]rollout.Decision{settled("a"), settled("b", offline)}, "Unknown", []string{"Ready Unknown ClustersUnknown"}, []string{"b ClusterOffline"}},
		"worst first": {
			[]rollout.Decision{settled("a", frozen), settled("b", offline), settled("c", drifted)}, "NonCompliant",
			[]string{"Ready False ClustersNonCompliant", "Stalled True ClustersStalled"},
			[]string{"c NotEnforced", "b ClusterOffline", "a PolicyNotFound"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			policy := &v1alpha1.GitOpsPolicy{}
			policy.Status = status.Policy(policy, rollout.Outcome{Decisions: tt.decisions}, now)
			var conditions, attention []string
			for _, c := range policy.Status.Conditions {
				conditions = append(conditions, fmt.Sprintf("%s %s %s", c.Type, c.Status, c.Reason))
			}
			for _, c := range policy.Status.NeedsAttention {
				attention = append(attention, c.Name+" "+c.Reason)
			}
			assert.Equal(t, tt.compliant, policy.Status.Compliant)
			assert.Equal(t, tt.conditions, conditions)
			assert.Equal(t, tt.attention, attention)
			assert.Equal(t, policy.Status, status.Policy(policy, rollout.Outcome{Decisions: tt.decisions}, now.Add(time.Hour)), "time alone changes nothing")
		})
	}
}

func TestPolicyStatusDoesNotGrowWithTheFleet(t *testing.T) {
	decisions := []rollout.Decision{settled("good"), settled("fine"), settled("away", offline), settled("held", frozen)}
	for i := range 10000 {
		decisions = append(decisions, settled(fmt.Sprint("c", i), drifted, func(c *status.Cluster) {
			c.Report.Install.Status.InstalledVersion = fmt.Sprint("2.0.", i)
		}))
	}
	got := status.Policy(&v1alpha1.GitOpsPolicy{}, rollout.Outcome{Decisions: decisions}, now)
	assert.Equal(t, v1alpha1.ClusterCounts{Total: 10004, Compliant: 2, NonCompliant: 10000, Pending: 1, Unknown: 1}, got.Clusters)
	assert.Len(t, got.NeedsAttention, v1alpha1.MaxNeedsAttention)
	assert.Len(t, got.Versions, v1alpha1.MaxVersionCounts)
	assert.Equal(t, v1alpha1.VersionCount{Version: "1.14.0", Clusters: 4}, got.Versions[0])
}
