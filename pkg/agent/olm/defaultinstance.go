package olm

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// disableSetting is how a config sets DISABLE_DEFAULT_ARGOCD_INSTANCE, which makes the operator delete its default
// instance.
type disableSetting struct {
	// certain means that the variable has the literal value true.
	certain bool
	// source identifies where the value may come from, if that is somewhere the agent cannot read.
	source string
	// named means that env has the variable. That overrides every envFrom.
	named bool
}

func isDisableVariable(env corev1.EnvVar) bool { return env.Name == foreign.DisableDefaultInstanceEnv }

func disableSettingOf(c *config) disableSetting {
	c = orEmpty(c)
	for _, env := range slices.Backward(c.Env) {
		switch {
		case !isDisableVariable(env):
			continue
		case env.ValueFrom != nil:
			return disableSetting{named: true, source: encode(env)}
		case strings.Contains(env.Value, "$("):
			return disableSetting{named: true, source: encode([]any{c.Env, c.EnvFrom})}
		}
		return disableSetting{named: true, certain: strings.EqualFold(env.Value, "true")}
	}
	if sources := sliceutil.Filter(c.EnvFrom, func(from corev1.EnvFromSource) bool {
		_, mayYieldIt := strings.CutPrefix(foreign.DisableDefaultInstanceEnv, from.Prefix)
		return mayYieldIt
	}); len(sources) > 0 {
		return disableSetting{source: encode(sources)}
	}
	return disableSetting{}
}

// hasDefaultInstance reports whether the default instance exists. If the instances cannot be listed, it assumes so.
func (s *decider) hasDefaultInstance() bool {
	return s.ArgoCDsErr != nil || slices.Contains(names(s.ArgoCDs), defaultInstance.String())
}

// defaultInstanceDisabled reports whether the Subscription turns the default instance off. A value that the agent
// cannot read counts as true only if the instance does not exist, and either env names the variable or the policy
// acknowledges DeleteDefaultInstance.
func (s *decider) defaultInstanceDisabled() bool {
	var d disableSetting
	if recorded := s.records[s.pkg].Subscription; s.sub != nil {
		d = disableSettingOf(s.sub.Spec.Config)
	} else if s.moving() && recorded != nil {
		d = disableSettingOf(recorded.Spec.Config)
	}
	return d.certain || d.source != "" && !s.hasDefaultInstance() && (d.named || s.op.Acknowledges(v1alpha1.DeleteDefaultInstance))
}

// mayDeleteDefaultInstance reports whether a change of config could make the operator delete the default instance. A
// new value that the agent cannot read is assumed to be true.
func (s *decider) mayDeleteDefaultInstance(from, to *config) bool {
	before, after := disableSettingOf(from), disableSettingOf(to)
	return s.hasDefaultInstance() && !before.certain && (after.certain || after.source != "" && after.source != before.source)
}

// protectsDefaultInstance reports whether a change of config must wait because it could delete the default instance,
// and reports why.
func (s *decider) protectsDefaultInstance(from, to *config) bool {
	switch consent := s.op.Acknowledges(v1alpha1.DeleteDefaultInstance); {
	case !s.mayDeleteDefaultInstance(from, to):
		return false
	case !consent && disableSettingOf(to).certain:
		s.report(operatorReady, action.Blocked, v1alpha1.ReasonDeleteDefaultInstance,
			"%s is not set, because the operator would delete the running Argo CD instance %s; add DeleteDefaultInstance to operator.acknowledge to accept that",
			foreign.DisableDefaultInstanceEnv, defaultInstance)
	case !consent:
		s.report(operatorReady, action.Blocked, v1alpha1.ReasonDeleteDefaultInstance,
			`a change of config is not applied, because it may set %s from a source that the agent cannot read, and the operator would delete the running Argo CD instance %s; set that variable to "false" in operator.config.env, or add DeleteDefaultInstance to operator.acknowledge`,
			foreign.DisableDefaultInstanceEnv, defaultInstance)
	default:
		return s.spec.Enforced() && s.awaitsReplacement()
	}
	return true
}

// awaitsReplacement reports whether an instance that replaces the default one is not healthy yet, and reports the
// wait.
func (s *decider) awaitsReplacement() bool {
	var unready []string
	for _, instance := range s.replacementInstances() {
		if s.health(instance) != Healthy {
			unready = append(unready, instance.String())
		}
	}
	if len(unready) > 0 {
		s.report(operatorReady, action.Progressing, v1alpha1.ReasonWaitingForReplacement,
			"the config that may delete Argo CD instance %s waits until ArgoCD %s is healthy", defaultInstance, text.List(unready))
	}
	return len(unready) > 0
}

// keepingDisableVariable returns a copy of c that takes DISABLE_DEFAULT_ARGOCD_INSTANCE, and all of envFrom, from as.
func keepingDisableVariable(c, as *config) *config {
	c = c.DeepCopy()
	kept := sliceutil.Filter(as.Env, isDisableVariable)
	c.Env = mergeList(c.Env, sliceutil.Filter(c.Env, isDisableVariable), kept, envName)
	c.EnvFrom = as.EnvFrom
	return c
}

func (s *decider) configWarning(from, to *config) string {
	switch {
	case !s.mayDeleteDefaultInstance(from, to):
		return ""
	case disableSettingOf(to).certain:
		return ", whose " + foreign.DisableDefaultInstanceEnv + " deletes the running default Argo CD instance"
	}
	return ", which may set " + foreign.DisableDefaultInstanceEnv + " and so delete the running default Argo CD instance"
}
