package olm

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Health is how an Argo CD instance stands.
type Health int

// The states of an instance. The zero value is for one that is not expected, or has not been judged.
const (
	Healthy Health = iota + 1
	Down
)

var defaultInstance = types.NamespacedName{Namespace: v1alpha1.DefaultArgoCD, Name: v1alpha1.DefaultArgoCD}

// namedInstance returns the instance that the policy's argoCD names.
func (s *situation) namedInstance() types.NamespacedName {
	return types.NamespacedName{Namespace: s.spec.ArgoCD.InstanceNamespace(), Name: s.spec.ArgoCD.InstanceName()}
}

// replacements returns the instances that are to take over from the default one: the one that the
// policy names, or else those among its objects.
func (s *situation) replacements() (instances []types.NamespacedName) {
	if named := s.namedInstance(); named != defaultInstance {
		return []types.NamespacedName{named}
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

// health asks for an instance's entry in the snapshot.
func (s *situation) health(instance types.NamespacedName) Health {
	health, judged := s.Health[instance]
	if !judged && !slices.Contains(s.out.NeedsHealth, instance) {
		s.out.NeedsHealth = append(s.out.NeedsHealth, instance)
	}
	return health
}
