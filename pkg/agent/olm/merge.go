package olm

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// orEmpty returns a copy that is never nil.
func orEmpty[T any, P interface {
	*T
	DeepCopy() *T
}](value P) *T {
	return cmp.Or(value.DeepCopy(), new(T))
}

// mergeConfig is a three-way merge. It starts from have, removes what was applied before and is no longer asked for,
// and adds what is asked for.
func mergeConfig(have, applied, asked *config) *config {
	merged := &config{
		Selector:     mergeWhole(have.Selector, applied.Selector, asked.Selector),
		Affinity:     mergeWhole(have.Affinity, applied.Affinity, asked.Affinity),
		NodeSelector: mergeMap(have.NodeSelector, applied.NodeSelector, asked.NodeSelector),
		Annotations:  mergeMap(have.Annotations, applied.Annotations, asked.Annotations),
		Env:          mergeList(have.Env, applied.Env, asked.Env, envName),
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

func envName(env corev1.EnvVar) string { return env.Name }

// without returns the parts of a config that another does not name.
func without(c, other *config) *config { return mergeConfig(c, other, &config{}) }

// intersect returns the parts of a config that another names too.
func intersect(c, other *config) *config { return without(c, without(c, other)) }

func nilIfEmpty(c *config) *config {
	if equality.Semantic.DeepEqual(c, &config{}) {
		return nil
	}
	return c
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
	if maps.Copy(merged, asked); len(merged) == 0 {
		return nil
	}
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
