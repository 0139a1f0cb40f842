package manifests

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

// AllowKinds lets the agent keep a policy's objects of these kinds: it gets the list, and the rights.
func (a *AgentObjects) AllowKinds(allowed kinds.List) {
	container := &a.Deployment.Spec.Template.Spec.Containers[0]
	container.Args = append(container.Args, "--object-kinds="+allowed.String())
	for _, kind := range allowed {
		a.ClusterRole.Rules = append(a.ClusterRole.Rules, rbacv1.PolicyRule{
			APIGroups: []string{kind.Group},
			Resources: []string{kind.Resource},
			Verbs:     []string{"get", "list", "watch", "create", "patch", "delete"},
		})
	}
}
