package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/doctor"
)

func newDoctorCommand(e *env) *cobra.Command {
	var output format
	var strict bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the hub, and say how to fix what is wrong",
		Long: `Check the hub's OCM, the CRDs, the manager, the add-on's policies, cluster-set bindings and Placements, and the
ApplicationSets that read PlacementDecisions. A check that cannot be made does not stop the others.

It exits with 3 if it finds an error, and otherwise with 1 if a check could not be made.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return e.runDoctor(cmd.Context(), &output, strict) },
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "Also exit with 3 for a warning.")
	output.addFlag(cmd)
	return cmd
}

func (e *env) runDoctor(ctx context.Context, output *format, strict bool) error {
	hub, err := e.readForDoctor(ctx)
	if err != nil {
		return err
	}
	report := doctor.Diagnose(hub)
	if err := output.print(e.Out, report, func(w io.Writer, _ bool) { writeDiagnosis(w, report) }); err != nil {
		return err
	}
	switch {
	case report.Has(doctor.Error), strict && report.Has(doctor.Warning):
		return errBadAnswer
	case report.Has(doctor.Unknown):
		return errors.New("not every check could be made")
	default:
		return nil
	}
}

func writeDiagnosis(w io.Writer, report *doctor.Report) {
	for _, check := range report.Checks {
		printf(w, "%-16s %s\n", check.Name, check.Status)
		for _, finding := range check.Findings {
			printf(w, "  %s: %s\n", finding.Status, clean(finding.Message))
			if finding.Fix != "" {
				printf(w, "    Fix: %s\n", clean(finding.Fix))
			}
		}
	}
}
