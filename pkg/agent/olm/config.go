package olm

import (
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/record"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

const (
	// appliedAnnotation has the part of a Subscription's config that came from the policy.
	appliedAnnotation record.Annotation[config] = v1alpha1.Group + "/applied-config"
	// lastWorkingAnnotation has a digest of the last config that the agent replaced while the operator and Argo CD
	// were healthy.
	lastWorkingAnnotation = v1alpha1.Group + "/last-working-config"
)

// proxyVariables are set by OLM from the cluster's proxy, unless the Subscription sets any one of them.
var proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}

type config = operatorsv1alpha1.SubscriptionConfig

// readConfig returns the config in an annotation. One that cannot be read is empty, so nothing is removed for it.
func readConfig(sub *operatorsv1alpha1.Subscription, annotation record.Annotation[config]) *config {
	c, _ := annotation.Lookup(sub)
	return &c
}

func writeConfig(sub *operatorsv1alpha1.Subscription, annotation record.Annotation[config], c *config) {
	if nilIfEmpty(c) == nil {
		annotation.Remove(sub)
	} else {
		annotation.Write(sub, *c)
	}
}

// applyConfig merges as much of the policy's config into the Subscription's as is allowed now. It reports false if
// none of it may be applied.
func (s *decider) applyConfig(sub *operatorsv1alpha1.Subscription) bool {
	have, applied, asked := orEmpty(sub.Spec.Config), readConfig(sub, appliedAnnotation), orEmpty(s.op.Config)
	merged := mergeConfig(have, applied, asked)
	if s.protectsDefaultInstance(have, merged) {
		merged, asked = keepingDisableVariable(merged, have), keepingDisableVariable(asked, applied)
		if s.mayDeleteDefaultInstance(have, merged) {
			return false
		}
	}
	if !equality.Semantic.DeepEqual(have, merged) {
		if !s.operatorFits(have, merged) || !s.mayReconfigure(merged) {
			return false
		}
		if len(s.csvs) > 0 && !s.anythingDown() {
			metav1.SetMetaDataAnnotation(&sub.ObjectMeta, lastWorkingAnnotation, configDigest(have))
		}
		sub.Spec.Config = nilIfEmpty(merged)
	}
	if originalSpec(sub) != nil {
		replaced := intersect(without(have, applied), asked)
		writeConfig(sub, replacedAnnotation, mergeConfig(readConfig(sub, replacedAnnotation), &config{}, replaced))
	}
	writeConfig(sub, appliedAnnotation, asked)
	return true
}

// mayReconfigure reports whether the operator may be restarted with another config now, and reports the wait if not.
// While the operator or Argo CD is down, reverting to the last working config needs no window.
func (s *decider) mayReconfigure(to *config) bool {
	if len(s.csvs) == 0 || s.Window.Open {
		return true
	}
	if !s.revertsToWorkingConfig(to) {
		return s.windowOpen(operatorReady, action.Progressing, "the change of config restarts the operator, and")
	}
	if s.lacksPermit() {
		// Report this on OperatorUpToDate. A failure on OperatorReady would hide it, and the hub must see it to give a
		// permit.
		s.report(upToDate, action.Progressing, v1alpha1.ReasonWaitingForAdmission, "undoing the change of config %s", window.WaitingForPermit)
	}
	return !s.lacksPermit()
}

// revertsToWorkingConfig reports whether a config is the one that last worked, and the operator or Argo CD is down
// now.
func (s *decider) revertsToWorkingConfig(to *config) bool {
	return s.sub != nil && s.sub.Annotations[lastWorkingAnnotation] == configDigest(to) && s.anythingDown()
}

// configDigest returns a digest that ignores the order of a config's lists, which changes when an entry is removed and
// added again.
func configDigest(c *config) string {
	parts := slices.Concat(encodeEach(c.Env), encodeEach(c.EnvFrom), encodeEach(c.Tolerations), encodeEach(c.Volumes), encodeEach(c.VolumeMounts))
	slices.Sort(parts)
	rest := *c
	rest.Env, rest.EnvFrom, rest.Tolerations, rest.Volumes, rest.VolumeMounts = nil, nil, nil, nil, nil
	return digest(append(parts, encode(&rest))...)
}

func encodeEach[T any](list []T) []string {
	encoded := make([]string, len(list))
	for i := range list {
		encoded[i] = encode(list[i])
	}
	return encoded
}

// anythingDown reports whether the operator or Argo CD is not working.
func (s *decider) anythingDown() bool {
	return !s.installFinished() || s.health(s.namedInstance()) == Down
}

// checkProxy warns of a config that makes OLM drop the rest of the cluster's proxy settings.
func (s *decider) checkProxy(c *config) {
	missing := sliceutil.Filter(proxyVariables, func(name string) bool {
		return c == nil || !slices.ContainsFunc(c.Env, func(env corev1.EnvVar) bool { return env.Name == name })
	})
	if len(missing) > 0 && len(missing) < len(proxyVariables) {
		s.report(operatorReady, action.Warning, v1alpha1.ReasonPartialProxy,
			"the Subscription's config sets a proxy variable but not %s, and OLM then passes on none of the cluster's own; set all three in operator.config.env, or none",
			text.List(missing))
	}
}
