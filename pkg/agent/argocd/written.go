package argocd

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// WrittenEnv returns the variables that the agent has put in an ArgoCD's spec.applicationSet.env.
func WrittenEnv(instance metav1.Object) ([]corev1.EnvVar, error) {
	stored, err := envKey.Read("ArgoCD", instance)
	return stored.Applied, err
}
