package rollout

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// ArgoCDRestarts describes the restarts that a change of the instances' settings causes, each as "what, for which
// field". Listing an instance with no settings, or in another order, causes none.
func ArgoCDRestarts(current, next *v1alpha1.Settings) (restarts []string) {
	before, after := current.Instances(), next.Instances()
	for _, instance := range slices.Concat(after, before) {
		key := instance.Key()
		moved, controller := "Argo CD, for nodePlacement", "the ApplicationSet controller, for argoCD.applicationSet"
		if key != before[0].Key() && key != after[0].Key() {
			moved = "ArgoCD " + key.String() + ", for its nodePlacement"
			controller = "the ApplicationSet controller of ArgoCD " + key.String() + ", for its applicationSet"
		}
		oldNodes, oldPolicy := podSettings(before, key)
		newNodes, newPolicy := podSettings(after, key)
		if !equality.Semantic.DeepEqual(oldNodes, newNodes) && !slices.Contains(restarts, moved) {
			restarts = append(restarts, moved)
		}
		if oldPolicy != newPolicy && !slices.Contains(restarts, controller) {
			restarts = append(restarts, controller)
		}
	}
	return restarts
}

// podSettings returns the part of an instance's settings that reaches its pods. It is empty if the instance is not listed.
func podSettings(instances []v1alpha1.ArgoCDInstance, key types.NamespacedName) (nodes v1alpha1.NodePlacement, policy v1alpha1.ApplicationSetSpec) {
	at := slices.IndexFunc(instances, func(i v1alpha1.ArgoCDInstance) bool { return i.Key() == key })
	if at < 0 {
		return nodes, policy
	}
	if placement := instances[at].NodePlacement; placement != nil {
		nodes = *placement
		nodes.Mode = ""
	}
	return nodes, instances[at].ApplicationSet
}
