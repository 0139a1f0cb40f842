package doctor

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
)

// NewCommand returns the command doctor.
func NewCommand(e *env.Env) *cobra.Command {
	var format output.Format
	var strict bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the hub, and say how to fix what is wrong",
		Long: `Check the hub's OCM, the CRDs, the manager, the add-on's policies, cluster-set bindings and Placements, each
cluster's two ManifestWorks, and the ApplicationSets that read PlacementDecisions.
A check that cannot be made does not stop the others.

It exits with 3 if it finds an error, and otherwise with 1 if a check could not be made.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), e, &format, strict) },
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "Also exit with 3 for a warning.")
	format.AddFlag(cmd)
	return cmd
}

func run(ctx context.Context, e *env.Env, format *output.Format, strict bool) error {
	hub, err := readHub(ctx, e)
	if err != nil {
		return err
	}
	report := Diagnose(hub)
	if err := format.Print(e.Out, report, func(w io.Writer, _ bool) { writeDiagnosis(w, report) }); err != nil {
		return err
	}
	switch {
	case report.Has(Error), strict && report.Has(Warning):
		return exit.ErrBadAnswer
	case report.Has(Unknown):
		return errors.New("not every check could be made")
	default:
		return nil
	}
}

func writeDiagnosis(w io.Writer, report *Report) {
	for _, check := range report.Checks {
		output.Printf(w, "%-16s %s\n", check.Name, check.Status)
		for _, finding := range check.Findings {
			output.Printf(w, "  %s: %s\n", finding.Status, output.Clean(finding.Message))
			if finding.Fix != "" {
				output.Printf(w, "    Fix: %s\n", output.Clean(finding.Fix))
			}
		}
	}
}
