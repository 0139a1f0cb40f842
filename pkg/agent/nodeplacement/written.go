package nodeplacement

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
)

// WrittenTolerations returns what the agent has added to an ArgoCD's spec.nodePlacement.tolerations.
func WrittenTolerations(instance metav1.Object) ([]corev1.Toleration, error) {
	stored, err := crKey.Read(instanceKind, instance)
	return stored.Added, err
}

// WrittenAnnotations returns the key of the selector annotation that the agent has written on a namespace. If the
// record cannot be read, it returns both possible keys.
func WrittenAnnotations(namespace metav1.Object) []string {
	switch stored, err := namespaceKey.Read("namespace", namespace); {
	case err != nil:
		return []string{fit.OpenShiftAnnotation, fit.AlphaAnnotation}
	case stored.Selector != nil:
		return []string{stored.Selector.Key}
	}
	return nil
}
