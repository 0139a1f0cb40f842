package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// TrimTemplate keeps what decides where a pod runs, and the named environment variables. The agent
// patches only a template's annotations, so the lists that this shortens are never written back.
func TrimTemplate(template *corev1.PodTemplateSpec, keepEnv ...string) {
	spec := &template.Spec
	var containers []corev1.Container
	for _, c := range spec.Containers {
		env := slices.DeleteFunc(c.Env, func(e corev1.EnvVar) bool { return !slices.Contains(keepEnv, e.Name) })
		if len(env) > 0 {
			containers = append(containers, corev1.Container{Name: c.Name, Env: slices.Clone(env)})
		}
	}
	*spec = corev1.PodSpec{
		NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations, Affinity: spec.Affinity,
		Containers: containers,
	}
}
