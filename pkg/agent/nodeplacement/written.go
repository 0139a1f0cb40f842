package nodeplacement

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
)

// WrittenTolerations returns what the agent has added to an ArgoCD's spec.nodePlacement.tolerations.
func WrittenTolerations(instance metav1.Object) ([]corev1.Toleration, error) {
	memory, err := carrierKey.Read(instanceKind, instance)
	return memory.Added, err
}

// WrittenAnnotations returns the key of the selector that the agent holds on a namespace. If its
// record cannot be read, that may be either.
func WrittenAnnotations(namespace metav1.Object) []string {
	switch memory, err := namespaceKey.Read("namespace", namespace); {
	case err != nil:
		return []string{fit.OpenShiftAnnotation, fit.AlphaAnnotation}
	case memory.Claim != nil:
		return []string{memory.Claim.Key}
	}
	return nil
}
