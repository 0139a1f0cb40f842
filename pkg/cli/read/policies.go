// Package read has the reads of the hub that several commands share.
package read

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// Policy returns a policy. If it does not exist, the error suggests policies of that name in other namespaces.
func Policy(ctx context.Context, c client.Reader, key client.ObjectKey) (*v1alpha1.GitOpsPolicy, error) {
	policy := &v1alpha1.GitOpsPolicy{}
	switch err := c.Get(ctx, key, policy); {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("namespace %s: %w%s", key.Namespace, err, suggestPolicy(ctx, c, key.Name))
	case err != nil:
		return nil, Error("GitOpsPolicy "+key.String(), err)
	}
	return policy, nil
}

// suggestPolicy names the policies of the same name. The plugin never picks one itself, since it may be production's.
func suggestPolicy(ctx context.Context, c client.Reader, name string) string {
	policies, _ := Policies(ctx, c, "") // Whoever may not list them gets no suggestion.
	var sameName []string
	for i := range policies {
		if policies[i].Name == name {
			sameName = append(sameName, attachment.Ref(&policies[i]).String())
		}
	}
	if len(sameName) == 0 {
		return ""
	}
	return "; did you mean " + text.List(sameName) + "?"
}

// Policies returns the policies of a namespace, or of all if that is empty.
func Policies(ctx context.Context, c client.Reader, namespace string) ([]v1alpha1.GitOpsPolicy, error) {
	var list v1alpha1.GitOpsPolicyList
	if err := c.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, Error("the GitOpsPolicies", err)
	}
	return list.Items, nil
}
