package agent

import (
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/fit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/objects"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
)

// trim drops the fields that no decision reads from a freshly read object, to save memory. It must not shorten a list
// that the agent patches: even a strategic merge patch deletes the whole list when it removes the last entry that it
// knows of.
func trim(obj client.Object) {
	if item, ok := obj.(*unstructured.Unstructured); ok {
		// An item's object keeps its managed fields, which the comparison with the manifest needs.
		delete(item.Object, "status")
		return
	}
	managed := obj.GetManagedFields()
	obj.SetManagedFields(nil)
	switch obj := obj.(type) {
	case *metav1.PartialObjectMetadata:
		// This entry proves that the agent created the object for an item.
		for _, entry := range managed {
			if entry.Manager == objects.Manager {
				obj.ManagedFields = append(obj.ManagedFields, entry)
			}
		}
		delete(obj.Annotations, corev1.LastAppliedConfigAnnotation)
	case *operatorsv1alpha1.ClusterServiceVersion:
		olm.TrimCSV(obj)
	case *operatorsv1alpha1.InstallPlan:
		olm.TrimPlan(obj)
	case *appsv1.Deployment:
		delete(obj.Annotations, corev1.LastAppliedConfigAnnotation)
		workload.TrimTemplate(&obj.Spec.Template, argocd.EnvNames...)
	case *appsv1.StatefulSet:
		delete(obj.Annotations, corev1.LastAppliedConfigAnnotation)
		obj.Spec.VolumeClaimTemplates = nil
		workload.TrimTemplate(&obj.Spec.Template)
	case *corev1.Pod:
		workload.TrimPod(obj)
	case *corev1.Node:
		fit.TrimNode(obj)
	}
}
