package olm

import (
	"slices"
	"strings"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
)

// monitoringLabel lets OpenShift's own Prometheus scrape the ServiceMonitor in the operator's bundle.
const monitoringLabel = "openshift.io/cluster-monitoring"

// globalOperatorNamespaces are the shared namespaces for cluster-wide operators, on OpenShift and on plain OLM.
var globalOperatorNamespaces = []string{"openshift-operators", "operators"}

// UnlabelledNamespaces returns the shared namespaces that may have a record although they lack [RecordLabel].
func UnlabelledNamespaces(groups []*operatorsv1.OperatorGroup) []string {
	namespaces := slices.Clone(globalOperatorNamespaces)
	for _, group := range groups {
		if group.Annotations[CopyAnnotation] != "" && !slices.Contains(namespaces, group.Namespace) {
			namespaces = append(namespaces, group.Namespace)
		}
	}
	return namespaces
}

// sharedNamespace reports whether other operators use the operator's namespace too.
func (s *decider) sharedNamespace() bool {
	if s.Namespace == nil || action.Created(s.Namespace) {
		return false
	}
	return slices.Contains(globalOperatorNamespaces, s.OperatorNamespace) ||
		slices.ContainsFunc(s.neighbours, func(n *operatorsv1alpha1.Subscription) bool { return n.Annotations[generatedAnnotation] == "" })
}

// withMonitoringLabel turns monitoring on for an openshift-* namespace that the agent created, unless the label
// already has a value. It modifies its argument.
func withMonitoringLabel(namespace *corev1.Namespace) *corev1.Namespace {
	if action.Created(namespace) && strings.HasPrefix(namespace.Name, "openshift-") && !metav1.HasLabel(namespace.ObjectMeta, monitoringLabel) {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, monitoringLabel, "true")
	}
	return namespace
}

func createdMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{action.CreatedLabel: "true"}}
}
