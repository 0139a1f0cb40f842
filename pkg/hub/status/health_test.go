package status_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
)

func TestTheHealthClockAfterAGap(t *testing.T) {
	replaced := func(c *status.Cluster) { c.Report.Applied, c.Report.Install = false, nil }
	first, second := new(metav1.Unix(1, 0)), new(metav1.Unix(2, 0))
	for name, tt := range map[string]struct {
		// before and after are the agent's own healthySince.
		before, after *metav1.Time
		gap           func(*status.Cluster)
		lasts         time.Duration
		goesOn        bool
	}{
		"the agent saw no trouble":            {first, first, offline, 24 * time.Hour, true},
		"the agent saw trouble":               {first, second, offline, time.Minute, false},
		"a new agent image":                   {first, first, func(c *status.Cluster) { c.Target.Spec.AgentImage = "addon:2" }, time.Hour, true},
		"an agent with no record is replaced": {nil, second, replaced, 5 * time.Minute, true},
		"that takes long":                     {nil, second, replaced, time.Hour, false},
		"an agent with no record was offline": {nil, second, offline, time.Minute, false},
		"an agent with no record was down":    {nil, second, func(c *status.Cluster) { c.Report.Agent.Ready = false }, time.Minute, false},
	} {
		t.Run(name, func(t *testing.T) {
			before, during, after := healthy(), healthy(), healthy()
			before.Report.Install.Status.HealthySince, after.Report.Install.Status.HealthySince = tt.before, tt.after
			tt.gap(&during)
			during.Target.Status = status.Target(before, now)
			during.Target.Status = status.Target(during, now.Add(time.Hour))
			after.Target.Status = status.Target(during, now.Add(time.Hour+time.Second))
			assert.Nil(t, after.Target.Status.HealthySince)

			end := now.Add(time.Hour + tt.lasts)
			want := end
			if tt.goesOn {
				want = now
			}
			assert.Equal(t, &metav1.Time{Time: want}, status.Target(after, end).HealthySince)
		})
	}
}
