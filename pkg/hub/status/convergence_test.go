package status_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
)

func TestConvergence(t *testing.T) {
	// A step is a minute in which the cluster has been given one revision and reports on another.
	type step struct {
		given, reported string
		change          func(*status.Cluster)
	}
	ready := step{"r1", "r1", nil}
	for name, tt := range map[string]struct {
		steps []step
		want  []time.Duration
	}{
		"a first install":      {[]step{{"r1", "", nil}, {"r1", "r1", drifted}, ready, ready}, []time.Duration{2 * time.Minute}},
		"a change":             {[]step{ready, {"r2", "r1", nil}, {"r2", "r2", offline}, {"r2", "r2", nil}}, []time.Duration{2 * time.Minute}},
		"a change overtaken":   {[]step{ready, {"r2", "r1", nil}, {"r3", "r2", nil}, {"r3", "r3", nil}}, []time.Duration{time.Minute}},
		"a revert":             {[]step{ready, {"r2", "r1", nil}, ready}, nil},
		"a relapse":            {[]step{ready, {"r1", "r1", drifted}, {"r1", "r1", offline}, ready}, nil},
		"a restored empty hub": {[]step{ready, ready}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var got []time.Duration
			last := healthy().Target.Status
			for i, s := range tt.steps {
				c := healthy()
				c.Target.Status, c.Target.Spec.Install.Revision, c.Report.Install.Status.Revision = last, s.given, s.reported
				if s.change != nil {
					s.change(&c)
				}
				last = status.Target(c, now.Add(time.Duration(i)*time.Minute))
				if took, converged := status.Converged(&c.Target.Status, &last); converged {
					got = append(got, took)
				}
			}
			assert.Equal(t, tt.want, got)
			assert.Nil(t, last.Converging)
		})
	}
}
