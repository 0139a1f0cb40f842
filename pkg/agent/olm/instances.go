package olm

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Health is the state of an Argo CD instance.
type Health int

// The states of an instance. The zero value means that the instance is not expected, or could not be checked.
const (
	Healthy Health = iota + 1
	Down
)

var defaultInstance = types.NamespacedName{Namespace: v1alpha1.DefaultArgoCD, Name: v1alpha1.DefaultArgoCD}

// namedInstance returns the instance that the policy's argoCD names.
func (s *decider) namedInstance() types.NamespacedName {
	return types.NamespacedName{Namespace: s.spec.ArgoCD.InstanceNamespace(), Name: s.spec.ArgoCD.InstanceName()}
}

// replacementInstances returns the instances that replace the default one: the one that the policy's argoCD names, or
// else those in additionalArgoCDs and in its objects.
func (s *decider) replacementInstances() (instances []types.NamespacedName) {
	if named := s.namedInstance(); named != defaultInstance {
		return []types.NamespacedName{named}
	}
	for _, listed := range s.spec.AdditionalArgoCDs {
		instances = append(instances, listed.Key())
	}
	for _, item := range s.spec.Objects.Items {
		var object metav1.PartialObjectMetadata
		if json.Unmarshal(item.Raw, &object) != nil || object.GroupVersionKind().GroupKind() != Operands[foreign.ArgoCDCRD].GroupKind() {
			continue
		}
		if instance := (types.NamespacedName{Namespace: object.Namespace, Name: object.Name}); instance != defaultInstance {
			instances = append(instances, instance)
		}
	}
	return instances
}

// health returns an instance's health from the snapshot. If the entry is missing, it adds the instance to NeedsHealth.
func (s *decider) health(instance types.NamespacedName) Health {
	health, judged := s.Health[instance]
	if !judged && !slices.Contains(s.decision.NeedsHealth, instance) {
		s.decision.NeedsHealth = append(s.decision.NeedsHealth, instance)
	}
	return health
}
