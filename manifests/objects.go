package manifests

import (
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

// AllowKinds gives the agent its rights on the kinds of extra objects. It has them whether or not
// the policy has items, since it must prune the last one.
func (a *AgentObjects) AllowKinds(allowed kinds.List) {
	resources := map[string][]string{}
	for _, kind := range allowed {
		resources[kind.Group] = append(resources[kind.Group], kind.Resource)
	}
	for _, group := range slices.Sorted(maps.Keys(resources)) {
		a.ClusterRole.Rules = append(a.ClusterRole.Rules, rbacv1.PolicyRule{
			APIGroups: []string{group},
			Resources: slices.Sorted(slices.Values(resources[group])),
			Verbs:     []string{"get", "list", "watch", "create", "patch", "delete"},
		})
	}
	if list := allowed.String(); list != kinds.Default {
		container := &a.Deployment.Spec.Template.Spec.Containers[0]
		container.Args = append(container.Args, "--object-kinds="+list)
	}
}
