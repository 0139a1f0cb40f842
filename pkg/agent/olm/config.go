package olm

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// appliedAnnotation holds the part of a Subscription's config that came from the policy.
const appliedAnnotation = v1alpha1.Group + "/applied-config"

type config = operatorsv1alpha1.SubscriptionConfig

// applyConfig lays the policy's config over the Subscription's, as far as it may for now.
func (s *situation) applyConfig(sub *operatorsv1alpha1.Subscription) {
	have, asked := orEmpty(sub.Spec.Config), orEmpty(s.op.Config)
	applied := &config{}
	if json.Unmarshal([]byte(sub.Annotations[appliedAnnotation]), applied) != nil {
		applied = &config{} // So nothing is removed.
	}

	if s.deletesDefaultInstance(have, asked) && !s.op.Acknowledges(v1alpha1.DeleteDefaultInstance) {
		s.report(operatorReady, plan.Blocked, v1alpha1.ReasonDeleteDefaultInstance,
			"%s is not set, because the operator would delete the running Argo CD instance %[2]s/%[2]s; add DeleteDefaultInstance to operator.acknowledge to accept that",
			foreign.DisableDefaultInstanceEnv, v1alpha1.DefaultArgoCD)
		asked.Env = slices.DeleteFunc(asked.Env, disablesDefaultInstance)
	}

	if merged := mergeConfig(have, applied, asked); !equality.Semantic.DeepEqual(have, merged) {
		if len(s.csvs) > 0 && !s.windowOpen(operatorReady, plan.Progressing, "the change of config restarts the operator, and") {
			return
		}
		sub.Spec.Config = merged
		if equality.Semantic.DeepEqual(merged, &config{}) {
			sub.Spec.Config = nil
		}
	}
	if equality.Semantic.DeepEqual(asked, &config{}) {
		delete(sub.Annotations, appliedAnnotation)
	} else {
		metav1.SetMetaDataAnnotation(&sub.ObjectMeta, appliedAnnotation, encode(asked))
	}
}

// disablesDefaultInstance takes a value that comes from elsewhere to be true.
func disablesDefaultInstance(env corev1.EnvVar) bool {
	return env.Name == foreign.DisableDefaultInstanceEnv && (strings.EqualFold(env.Value, "true") || env.ValueFrom != nil)
}

func defaultInstanceDisabled(c *config) bool {
	return c != nil && slices.ContainsFunc(c.Env, disablesDefaultInstance)
}

// deletesDefaultInstance takes an instance that cannot be looked for to exist.
func (s *situation) deletesDefaultInstance(from, to *config) bool {
	exists := s.ArgoCDsErr != nil || slices.Contains(names(s.ArgoCDs), v1alpha1.DefaultArgoCD+"/"+v1alpha1.DefaultArgoCD)
	return exists && !defaultInstanceDisabled(from) && defaultInstanceDisabled(to)
}

func (s *situation) configWarning(from, to *config) string {
	if s.deletesDefaultInstance(from, to) {
		return ", whose " + foreign.DisableDefaultInstanceEnv + " deletes the running default Argo CD instance"
	}
	return ""
}

// orEmpty returns a copy that is never nil.
func orEmpty[T any, P interface {
	*T
	DeepCopy() *T
}](value P) *T {
	return cmp.Or(value.DeepCopy(), new(T))
}

// mergeConfig is a three-way merge: have, less what was applied and is no longer asked, plus what
// is asked.
func mergeConfig(have, applied, asked *config) *config {
	merged := &config{
		Selector:     mergeWhole(have.Selector, applied.Selector, asked.Selector),
		Affinity:     mergeWhole(have.Affinity, applied.Affinity, asked.Affinity),
		NodeSelector: mergeMap(have.NodeSelector, applied.NodeSelector, asked.NodeSelector),
		Annotations:  mergeMap(have.Annotations, applied.Annotations, asked.Annotations),
		Env:          mergeList(have.Env, applied.Env, asked.Env, func(e corev1.EnvVar) string { return e.Name }),
		EnvFrom:      mergeList(have.EnvFrom, applied.EnvFrom, asked.EnvFrom, func(e corev1.EnvFromSource) string { return encode(e) }),
		Tolerations:  mergeList(have.Tolerations, applied.Tolerations, asked.Tolerations, func(t corev1.Toleration) string { return encode(t) }),
		Volumes:      mergeList(have.Volumes, applied.Volumes, asked.Volumes, func(v corev1.Volume) string { return v.Name }),
		VolumeMounts: mergeList(have.VolumeMounts, applied.VolumeMounts, asked.VolumeMounts, func(m corev1.VolumeMount) string { return m.MountPath }),
		Resources:    have.Resources,
	}
	if applied.Resources != nil || asked.Resources != nil {
		h, a, w := orEmpty(have.Resources), orEmpty(applied.Resources), orEmpty(asked.Resources)
		merged.Resources = &corev1.ResourceRequirements{
			Limits:   mergeMap(h.Limits, a.Limits, w.Limits),
			Requests: mergeMap(h.Requests, a.Requests, w.Requests),
			Claims:   mergeList(h.Claims, a.Claims, w.Claims, func(c corev1.ResourceClaim) string { return c.Name }),
		}
		// To OLM, empty resources are not the same as none: they clear the operator's own.
		if asked.Resources == nil && equality.Semantic.DeepEqual(merged.Resources, &corev1.ResourceRequirements{}) {
			merged.Resources = nil
		}
	}
	return merged
}

func mergeWhole[T any](have, applied, asked *T) *T {
	if applied != nil || asked != nil {
		return asked
	}
	return have
}

func mergeMap[M ~map[K]V, K comparable, V any](have, applied, asked M) M {
	merged := M{}
	for key, value := range have {
		if _, ours := applied[key]; !ours {
			merged[key] = value
		}
	}
	maps.Copy(merged, asked)
	return merged
}

// mergeList keeps the order of have, since reordering would restart the operator.
func mergeList[T any](have, applied, asked []T, key func(T) string) []T {
	index := func(list []T, item T) int {
		return slices.IndexFunc(list, func(other T) bool { return key(other) == key(item) })
	}
	var merged []T
	for _, item := range have {
		if i := index(asked, item); i >= 0 {
			merged = append(merged, asked[i])
		} else if index(applied, item) < 0 {
			merged = append(merged, item)
		}
	}
	for _, item := range asked {
		if index(merged, item) < 0 {
			merged = append(merged, item)
		}
	}
	return merged
}
