package olm_test

import (
	"testing"
	"time"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

func (s *scene) closeWindow() { s.Window = window.State{Opens: s.Now.Add(time.Hour)} }

func TestOnlyUndoingAConfigThatBrokeSomethingNeedsNoWindow(t *testing.T) {
	good, bad := env("A", "1", "B", "1"), env("B", "broken")
	argoCDDown := func(s *scene) { s.Health = map[types.NamespacedName]olm.Health{defaultInstance: olm.Down} }
	for name, c := range map[string]struct {
		breaks  func(*scene)
		to      *ops.SubscriptionConfig
		waitsAs string
	}{
		"the operator is down": {func(s *scene) { s.CSVs[0].Status.Phase = ops.CSVPhaseFailed }, good, ""},
		"Argo CD is down":      {argoCDDown, good, ""},
		"after a second bad try": {func(s *scene) {
			argoCDDown(s)
			s.Window, s.op.Config = window.State{Open: true}, env("B", "worse")
			s.settle(t)
			s.closeWindow()
		}, good, ""},
		"nothing is down":   {func(*scene) {}, good, api.ReasonWaitingForWindow},
		"it is no undo":     {argoCDDown, env("B", "new"), api.ReasonWaitingForWindow},
		"the hub said stop": {func(s *scene) { argoCDDown(s); s.Window.NoPermit = true }, good, api.ReasonWaitingForAdmission},
	} {
		t.Run(name, func(t *testing.T) {
			s := newCalmScene()
			for _, s.op.Config = range []*ops.SubscriptionConfig{good, bad} {
				s.settle(t)
			}
			require.Equal(t, bad, s.sub.Spec.Config)
			s.closeWindow()
			c.breaks(s)
			s.op.Config = c.to
			_, reasons := outline(s.settle(t))
			if c.waitsAs == "" {
				assert.ElementsMatch(t, good.Env, s.sub.Spec.Config.Env)
				return
			}
			assert.Equal(t, bad, s.sub.Spec.Config)
			assert.Contains(t, reasons, c.waitsAs)
		})
	}
}

func TestAPartialSetOfProxyVariablesIsWarnedOf(t *testing.T) {
	s := newCalmScene()
	s.op.Config = env("HTTPS_PROXY", "http://proxy.example.com")
	finding := s.ready(t)
	assert.Equal(t, api.ReasonPartialProxy, finding.Reason)
	assert.Contains(t, finding.Message, "HTTP_PROXY")
	assert.Contains(t, finding.Message, "NO_PROXY")

	s.op.Config = env("HTTPS_PROXY", "http://proxy.example.com", "HTTP_PROXY", "", "NO_PROXY", ".svc")
	assert.Equal(t, api.ReasonInstalled, s.ready(t).Reason)
}
