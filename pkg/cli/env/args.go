package env

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
)

// PolicyKey reads POLICY, which is NAME or NAMESPACE/NAME.
func (e *Env) PolicyKey(arg string) (client.ObjectKey, error) {
	namespace, name, qualified := strings.Cut(arg, "/")
	if !qualified {
		name = arg
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 || qualified && len(validation.IsDNS1123Label(namespace)) > 0 {
		return client.ObjectKey{}, exit.Usagef("%q is not a policy's NAME or NAMESPACE/NAME", arg)
	}
	if !qualified {
		namespace, err := e.Namespace()
		return client.ObjectKey{Namespace: namespace, Name: name}, err
	}
	if flag := *e.Flags.Namespace; flag != "" && flag != namespace {
		return client.ObjectKey{}, exit.Usagef("%s is not in --namespace %s", arg, flag)
	}
	return client.ObjectKey{Namespace: namespace, Name: name}, nil
}

// FindPolicy returns the policy that POLICY names, and the client that read it.
func (e *Env) FindPolicy(ctx context.Context, arg string) (client.Client, *v1alpha1.GitOpsPolicy, error) {
	key, err := e.PolicyKey(arg)
	if err != nil {
		return nil, nil, err
	}
	c, err := e.Client()
	if err != nil {
		return nil, nil, err
	}
	policy, err := read.Policy(ctx, c, key)
	return c, policy, err
}

// OneArgument is cobra.ExactArgs(1) with an error that names the argument.
func OneArgument(name string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return exit.Usagef("expected one %s, got %d", name, len(args))
		}
		return nil
	}
}
