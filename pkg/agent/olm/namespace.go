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

// globalOperatorNamespaces are for everybody's operators, on OpenShift and elsewhere.
var globalOperatorNamespaces = []string{"openshift-operators", "operators"}

// Unlabelled returns the namespaces that may hold a record although they lack [RecordLabel].
func Unlabelled(groups []*operatorsv1.OperatorGroup) []string {
	namespaces := slices.Clone(globalOperatorNamespaces)
	for _, group := range groups {
		if group.Annotations[CopyAnnotation] != "" && !slices.Contains(namespaces, group.Namespace) {
			namespaces = append(namespaces, group.Namespace)
		}
	}
	return namespaces
}

// shared reports whether the home namespace is there for other operators too.
func (s *situation) shared() bool {
	if s.Namespace == nil || action.Created(s.Namespace) {
		return false
	}
	return slices.Contains(globalOperatorNamespaces, s.Home) ||
		slices.ContainsFunc(s.neighbours, func(n *operatorsv1alpha1.Subscription) bool { return n.Annotations[generatedAnnotation] == "" })
}

// monitored turns monitoring on for an openshift-* namespace that the agent created, unless somebody
// has given the label a value. It changes its argument.
func monitored(namespace *corev1.Namespace) *corev1.Namespace {
	if action.Created(namespace) && strings.HasPrefix(namespace.Name, "openshift-") && !metav1.HasLabel(namespace.ObjectMeta, monitoringLabel) {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, monitoringLabel, "true")
	}
	return namespace
}

func createdMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{action.CreatedLabel: "true"}}
}
