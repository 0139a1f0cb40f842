package status

import (
	"io"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
)

// NewWhyCommand returns the command why.
func NewWhyCommand(e *env.Env) *cobra.Command {
	var format output.Format
	cmd := &cobra.Command{
		Use:               "why CLUSTER",
		Short:             "Name the first thing that blocks a cluster, and the fix",
		Long:              "Name the first thing that blocks a cluster, and the fix.\n\nExits with 3 unless the cluster is Compliant.",
		Example:           "  " + e.Name + " why prod-east-1",
		Args:              env.OneArgument("CLUSTER"),
		ValidArgsFunction: e.CompleteCluster,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(validation.IsDNS1123Label(args[0])) > 0 {
				return exit.Usagef("%q is not the name of a ManagedCluster", args[0])
			}
			c, err := e.Client()
			if err != nil {
				return err
			}
			chain, err := readChain(cmd.Context(), c, args[0])
			if err != nil {
				return err
			}
			if chain.noManager, err = checkManager(cmd.Context(), e, c); err != nil {
				return err
			}
			chain.now = e.Now()
			answer := explainCluster(chain, e.Name)
			if err := format.Print(e.Out, answer, func(w io.Writer, _ bool) { answer.write(w) }); err != nil || !answer.Blocked {
				return err
			}
			return exit.ErrBadAnswer
		},
	}
	format.AddFlag(cmd)
	e.AddManagerFlag(cmd)
	return cmd
}
