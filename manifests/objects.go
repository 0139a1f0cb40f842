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
	a.ClusterRole.Rules = append(a.ClusterRole.Rules, grantingRules(resources[rbacv1.GroupName])...)
	if list := allowed.String(); list != kinds.Default {
		container := &a.Deployment.Spec.Template.Spec.Containers[0]
		container.Args = append(container.Args, "--object-kinds="+list)
	}
}

// grantingRules returns what the agent needs to write these RBAC resources. Without bind and escalate, the API server
// lets it grant only the rights that it has itself.
func grantingRules(resources []string) (rules []rbacv1.PolicyRule) {
	for _, need := range []struct {
		resource, verb string
		on             []string
	}{
		{"clusterroles", "escalate", []string{"clusterroles"}},
		{"roles", "escalate", []string{"roles"}},
		{"clusterrolebindings", "bind", []string{"clusterroles"}},
		{"rolebindings", "bind", []string{"clusterroles", "roles"}},
	} {
		if slices.Contains(resources, need.resource) {
			rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{rbacv1.GroupName}, Resources: need.on, Verbs: []string{need.verb}})
		}
	}
	return rules
}
