package olm

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// disabling is what a config does to the variable that makes the operator delete its default instance.
type disabling struct {
	// certain means that the variable is plainly true.
	certain bool
	// source identifies where the variable may come from, if the agent cannot read it there.
	source string
	// named means that env has the variable. That overrides every envFrom.
	named bool
}

func isDisableVariable(env corev1.EnvVar) bool { return env.Name == foreign.DisableDefaultInstanceEnv }

func disablingOf(c *config) disabling {
	c = orEmpty(c)
	for _, env := range slices.Backward(c.Env) {
		switch {
		case !isDisableVariable(env):
			continue
		case env.ValueFrom != nil:
			return disabling{named: true, source: encode(env)}
		case strings.Contains(env.Value, "$("):
			return disabling{named: true, source: encode([]any{c.Env, c.EnvFrom})}
		}
		return disabling{named: true, certain: strings.EqualFold(env.Value, "true")}
	}
	if sources := filter(c.EnvFrom, func(from corev1.EnvFromSource) bool {
		_, mayYieldIt := strings.CutPrefix(foreign.DisableDefaultInstanceEnv, from.Prefix)
		return mayYieldIt
	}); len(sources) > 0 {
		return disabling{source: encode(sources)}
	}
	return disabling{}
}

// hasDefaultInstance takes an instance that cannot be looked for to exist.
func (s *situation) hasDefaultInstance() bool {
	return s.ArgoCDsErr != nil || slices.Contains(names(s.ArgoCDs), defaultInstance.String())
}

// defaultInstanceDisabled believes a value that it cannot read only if the instance is not there, and
// the variable is named or its effect acknowledged.
func (s *situation) defaultInstanceDisabled() bool {
	if s.sub == nil {
		return false
	}
	d := disablingOf(s.sub.Spec.Config)
	return d.certain || d.source != "" && !s.hasDefaultInstance() && (d.named || s.op.Acknowledges(v1alpha1.DeleteDefaultInstance))
}

// mayDeleteDefaultInstance takes a value that it cannot read to be true.
func (s *situation) mayDeleteDefaultInstance(from, to *config) bool {
	before, after := disablingOf(from), disablingOf(to)
	return s.hasDefaultInstance() && !before.certain && (after.certain || after.source != "" && after.source != before.source)
}

// holdsDefaultInstance reports whether a change of config has to wait for the default instance's sake,
// and says why.
func (s *situation) holdsDefaultInstance(from, to *config) bool {
	switch consent := s.op.Acknowledges(v1alpha1.DeleteDefaultInstance); {
	case !s.mayDeleteDefaultInstance(from, to):
		return false
	case !consent && disablingOf(to).certain:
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

// awaitsReplacement reports whether an instance that is to take over is not healthy yet, and says so.
func (s *situation) awaitsReplacement() bool {
	var unready []string
	for _, instance := range s.replacements() {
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

// keepingDisableVariable returns a copy of a config in which the variable, and every envFrom, are as in another.
func keepingDisableVariable(c, as *config) *config {
	c = c.DeepCopy()
	kept := filter(as.Env, isDisableVariable)
	c.Env = mergeList(c.Env, filter(c.Env, isDisableVariable), kept, envName)
	c.EnvFrom = as.EnvFrom
	return c
}

func (s *situation) configWarning(from, to *config) string {
	switch {
	case !s.mayDeleteDefaultInstance(from, to):
		return ""
	case disablingOf(to).certain:
		return ", whose " + foreign.DisableDefaultInstanceEnv + " deletes the running default Argo CD instance"
	}
	return ", which may set " + foreign.DisableDefaultInstanceEnv + " and so delete the running default Argo CD instance"
}
