package approve

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/clitest"
)

func TestDecidePause(t *testing.T) {
	for name, tc := range map[string]struct {
		state                          v1alpha1.RolloutState
		pause, changed, warns, refused bool
	}{
		"pause":                  {state: v1alpha1.RolloutProgressing, pause: true, changed: true},
		"pause again":            {state: v1alpha1.RolloutPaused, pause: true},
		"pause with no rollout":  {pause: true, refused: true},
		"resume":                 {state: v1alpha1.RolloutPaused, changed: true},
		"resume a halt":          {state: v1alpha1.RolloutHalted, warns: true},
		"resume with no rollout": {},
	} {
		t.Run(name, func(t *testing.T) {
			p := clitest.ReadyPolicy()
			if tc.state != "" {
				clitest.WithRolloutIn(p, tc.state)
			}
			report, err := decidePause(p, tc.pause)
			assert.Equal(t, tc.refused, err != nil)
			assert.Equal(t, tc.changed, report.Changed)
			assert.Equal(t, tc.warns, len(report.Warnings) > 0)
		})
	}
}
