package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const (
	// targetPageSize is how many GitOpsTargets one request lists.
	targetPageSize = 1000
	// completionTimeout keeps a hub that does not answer from hanging the shell.
	completionTimeout = 10 * time.Second
)

// policyKey reads POLICY, which is NAME or NAMESPACE/NAME.
func (e *env) policyKey(arg string) (client.ObjectKey, error) {
	namespace, name, qualified := strings.Cut(arg, "/")
	if !qualified {
		name = arg
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 || qualified && len(validation.IsDNS1123Label(namespace)) > 0 {
		return client.ObjectKey{}, usageErrorf("%q is not a policy's NAME or NAMESPACE/NAME", arg)
	}
	if !qualified {
		namespace, err := e.namespace()
		return client.ObjectKey{Namespace: namespace, Name: name}, err
	}
	if flag := *e.flags.Namespace; flag != "" && flag != namespace {
		return client.ObjectKey{}, usageErrorf("%s is not in --namespace %s", arg, flag)
	}
	return client.ObjectKey{Namespace: namespace, Name: name}, nil
}

// findPolicy returns the policy that POLICY names, and the client that read it.
func (e *env) findPolicy(ctx context.Context, arg string) (client.Client, *v1alpha1.GitOpsPolicy, error) {
	key, err := e.policyKey(arg)
	if err != nil {
		return nil, nil, err
	}
	c, err := e.client()
	if err != nil {
		return nil, nil, err
	}
	policy, err := readPolicy(ctx, c, key)
	return c, policy, err
}

func readPolicy(ctx context.Context, c client.Reader, key client.ObjectKey) (*v1alpha1.GitOpsPolicy, error) {
	policy := &v1alpha1.GitOpsPolicy{}
	switch err := c.Get(ctx, key, policy); {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("namespace %s: %w%s", key.Namespace, err, suggestPolicy(ctx, c, key.Name))
	case err != nil:
		return nil, readError("GitOpsPolicy "+key.String(), err)
	}
	return policy, nil
}

// suggestPolicy points to policies of the same name. One is never taken unasked: it may be production's.
func suggestPolicy(ctx context.Context, c client.Reader, name string) string {
	policies, _ := readPolicies(ctx, c, "") // Whoever may not list them gets no suggestion.
	var namesakes []string
	for i := range policies {
		if policies[i].Name == name {
			namesakes = append(namesakes, policyRef(&policies[i]).String())
		}
	}
	if len(namesakes) == 0 {
		return ""
	}
	return "; did you mean " + text.List(namesakes) + "?"
}

func readPolicies(ctx context.Context, c client.Reader, namespace string) ([]v1alpha1.GitOpsPolicy, error) {
	var list v1alpha1.GitOpsPolicyList
	if err := c.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, readError("the GitOpsPolicies", err)
	}
	return list.Items, nil
}

// readTargets returns the targets of the clusters that follow a wanted policy, or did until they lost the add-on.
func readTargets(ctx context.Context, c client.Reader, wanted func(v1alpha1.PolicyReference) bool) ([]v1alpha1.GitOpsTarget, error) {
	var targets []v1alpha1.GitOpsTarget
	for next := ""; ; {
		var page v1alpha1.GitOpsTargetList
		if err := c.List(ctx, &page, client.Limit(targetPageSize), client.Continue(next)); err != nil {
			return nil, readError("the GitOpsTargets", err)
		}
		for _, target := range page.Items {
			if wanted(attachment.FollowedPolicy(&target)) || attachment.Orphaned(&target) && wanted(target.Spec.Policy) {
				target.ManagedFields = nil
				targets = append(targets, target)
			}
		}
		if next = page.Continue; next == "" {
			return targets, nil
		}
	}
}

// readTargetsOf returns the targets of a policy's clusters, and of those that have lost the add-on while they followed it.
func readTargetsOf(ctx context.Context, c client.Reader, policy *v1alpha1.GitOpsPolicy) (followers, orphans []v1alpha1.GitOpsTarget, err error) {
	targets, err := readTargets(ctx, c, func(ref v1alpha1.PolicyReference) bool { return ref == policyRef(policy) })
	followers, orphans = splitOrphans(targets)
	return followers, orphans, err
}

func readError(what string, err error) error {
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("reading %s: this cluster is not a hub with the add-on; check the context: %w", what, err)
	}
	return fmt.Errorf("reading %s: %w", what, err)
}

func policyRef(policy *v1alpha1.GitOpsPolicy) v1alpha1.PolicyReference {
	return v1alpha1.PolicyReference{Namespace: policy.Namespace, Name: policy.Name}
}

// editPolicy changes a policy, provided that its spec is still the one that was read. The manager's
// writes to the status change the resourceVersion too, so a conflict alone is tried again.
func editPolicy(ctx context.Context, c client.Client, read *v1alpha1.GitOpsPolicy, edit func(*v1alpha1.GitOpsPolicySpec)) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := readPolicy(ctx, c, client.ObjectKeyFromObject(read))
		if err != nil {
			return err
		}
		if current.UID != read.UID || current.Generation != read.Generation {
			return errors.New("someone else has edited it meanwhile; run the command again")
		}
		patch := client.MergeFromWithOptions(current.DeepCopy(), client.MergeFromWithOptimisticLock{})
		edit(&current.Spec)
		return c.Patch(ctx, current, patch, client.FieldOwner("kubectl-gitops"))
	})
	if err != nil {
		return fmt.Errorf("changing GitOpsPolicy %s: %w", policyRef(read), err)
	}
	return nil
}

// sourceWarnings names the tool that delivers a policy, and so may undo an edit on the hub.
func sourceWarnings(policy *v1alpha1.GitOpsPolicy) []string {
	var tool string
	switch {
	case policy.Annotations["argocd.argoproj.io/tracking-id"] != "":
		tool = "Argo CD"
	case policy.Labels["kustomize.toolkit.fluxcd.io/name"] != "":
		tool = "Flux"
	case policy.Annotations["meta.helm.sh/release-name"] != "":
		tool = "Helm"
	default:
		return nil
	}
	return []string{tool + " manages this policy and may undo the change: make it at the source too"}
}

// completePolicy completes POLICY: names under --namespace, and otherwise NAMESPACE/NAME.
func (e *env) completePolicy(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return e.completeFromHub(cmd, args, prefix, func(ctx context.Context, c client.Reader) ([]string, error) {
		policies, err := readPolicies(ctx, c, *e.flags.Namespace)
		names := make([]string, len(policies))
		for i := range policies {
			if names[i] = policies[i].Name; *e.flags.Namespace == "" {
				names[i] = policyRef(&policies[i]).String()
			}
		}
		return names, err
	})
}

// completeFromHub completes a command's only argument.
func (e *env) completeFromHub(cmd *cobra.Command, args []string, prefix string, list func(context.Context, client.Reader) ([]string, error),
) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	e.flags.Timeout = new(completionTimeout.String())
	c, err := e.client()
	var names, matches []string
	if err == nil {
		names, err = list(cmd.Context(), c)
	}
	if err != nil {
		cobra.CompDebugln(err.Error(), false)
	}
	for _, name := range names {
		if strings.HasPrefix(name, prefix) {
			matches = append(matches, clean(name))
		}
	}
	return matches, cobra.ShellCompDirectiveNoFileComp
}

// oneArgument is cobra.ExactArgs(1) with an error that names the argument.
func oneArgument(name string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usageErrorf("expected one %s, got %d", name, len(args))
		}
		return nil
	}
}
