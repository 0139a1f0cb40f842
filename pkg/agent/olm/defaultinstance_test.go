package olm_test

import (
	"testing"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const disable = foreign.DisableDefaultInstanceEnv

var defaultInstance = types.NamespacedName{Namespace: api.DefaultArgoCD, Name: api.DefaultArgoCD}

func newSceneWithInstance() *scene {
	s := newCalmScene()
	s.ArgoCDs = []*foreign.ArgoCD{{ObjectMeta: metav1.ObjectMeta{Namespace: api.DefaultArgoCD, Name: api.DefaultArgoCD}}}
	return s
}

func withEnvFrom(prefix string, c *ops.SubscriptionConfig) *ops.SubscriptionConfig {
	c.EnvFrom = []corev1.EnvFromSource{{Prefix: prefix, ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}}}}
	return c
}

func TestEveryWayToDisableTheDefaultInstanceNeedsConsent(t *testing.T) {
	referred := env(disable, "")
	referred.Env[0].ValueFrom = &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{Key: "off"}}
	for name, c := range map[string]struct {
		from, to *ops.SubscriptionConfig
		held     bool
	}{
		"the variable":                 {nil, env(disable, "True"), true},
		"valueFrom":                    {nil, referred, true},
		"another variable's value":     {nil, env("OFF", "true", disable, "$(OFF)"), true},
		"envFrom":                      {nil, withEnvFrom("", env()), true},
		"envFrom with a prefix of it":  {nil, withEnvFrom("DISABLE_", env()), true},
		"envFrom no longer overridden": {withEnvFrom("", env(disable, "false")), withEnvFrom("", env()), true},
		"envFrom with another prefix":  {nil, withEnvFrom("PROXY_", env()), false},
		"envFrom that is overridden":   {nil, withEnvFrom("", env(disable, "false")), false},
		"envFrom that was there":       {withEnvFrom("", env()), withEnvFrom("", env("A", "1")), false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSceneWithInstance()
			instances := s.ArgoCDs
			s.ArgoCDs, s.op.Config = nil, c.from
			s.settle(t)
			s.ArgoCDs, s.op.Config = instances, c.to
			if finding := s.ready(t); c.held {
				assert.Equal(t, api.ReasonDeleteDefaultInstance, finding.Reason)
				assert.NotEqual(t, c.to, s.sub.Spec.Config)
				s.op.Acknowledge = []api.SideEffect{api.DeleteDefaultInstance}
			}
			assert.Equal(t, api.ReasonInstalled, s.ready(t).Reason)
			assert.Equal(t, c.to, s.sub.Spec.Config)
		})
	}
}

func TestTheDefaultInstanceGoesOnlyOnceItsReplacementIsHealthy(t *testing.T) {
	replacement := types.NamespacedName{Namespace: "team", Name: "main"}
	for name, arrange := range map[string]func(*scene){
		"named": func(s *scene) { s.spec.ArgoCD.Namespace, s.spec.ArgoCD.Name = "team", "main" },
		"only in additionalArgoCDs": func(s *scene) {
			s.spec.AdditionalArgoCDs = []api.ArgoCDInstance{{Namespace: "team", Name: "main"}}
		},
		"among the objects": func(s *scene) {
			s.spec.Objects.Items = []runtime.RawExtension{
				{Raw: []byte(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team"}}`)},
				{Raw: []byte(`{"apiVersion": "argoproj.io/v1beta1", "kind": "ArgoCD", "metadata": {"namespace": "team", "name": "main"}}`)},
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSceneWithInstance()
			s.op.Acknowledge, s.op.Config = []api.SideEffect{api.DeleteDefaultInstance}, env("NEEDED", "1", disable, "true")
			arrange(s)
			assert.Contains(t, s.settle(t).NeedsHealth, replacement)
			for _, health := range []olm.Health{0, olm.Down} {
				s.Health = map[types.NamespacedName]olm.Health{replacement: health}
				assert.Equal(t, api.ReasonWaitingForReplacement, s.ready(t).Reason)
				assert.Equal(t, env("NEEDED", "1"), s.sub.Spec.Config, "the rest of the config does not wait")
			}
			s.Health[replacement] = olm.Healthy
			assert.True(t, s.settle(t).Summary.DefaultInstanceDisabled)
			assert.Equal(t, s.op.Config, s.sub.Spec.Config)
		})
	}
}
