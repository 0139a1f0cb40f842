package env

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
)

// completionTimeout keeps a hub that does not answer from hanging the shell.
const completionTimeout = 10 * time.Second

// CompletePolicy completes POLICY: names under --namespace, and otherwise NAMESPACE/NAME.
func (e *Env) CompletePolicy(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return e.completeFromHub(cmd, args, prefix, func(ctx context.Context, c client.Reader) ([]string, error) {
		policies, err := read.Policies(ctx, c, *e.Flags.Namespace)
		names := make([]string, len(policies))
		for i := range policies {
			if names[i] = policies[i].Name; *e.Flags.Namespace == "" {
				names[i] = attachment.Ref(&policies[i]).String()
			}
		}
		return names, err
	})
}

// CompleteCluster completes CLUSTER.
func (e *Env) CompleteCluster(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return e.completeFromHub(cmd, args, prefix, read.ClusterNames)
}

// completeFromHub completes a command's only argument.
func (e *Env) completeFromHub(cmd *cobra.Command, args []string, prefix string, list func(context.Context, client.Reader) ([]string, error),
) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	e.Flags.Timeout = new(completionTimeout.String())
	c, err := e.Client()
	var names, matches []string
	if err == nil {
		names, err = list(cmd.Context(), c)
	}
	if err != nil {
		cobra.CompDebugln(err.Error(), false)
	}
	for _, name := range names {
		if strings.HasPrefix(name, prefix) {
			matches = append(matches, output.Clean(name))
		}
	}
	return matches, cobra.ShellCompDirectiveNoFileComp
}
