package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/preview"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

type planOptions struct {
	*env
	files        []string
	output       format
	failOnChange bool
}

func newPlanCommand(e *env) *cobra.Command {
	o := &planOptions{env: e}
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what applying policies would do to each cluster",
		Long: `Show what applying GitOpsPolicies, and the ConfigMaps that their templates read, would do: the difference in each
cluster's resolved spec, the rollout's order, and who would install, upgrade, restart, prune or be removed. From inform
to enforce it also lists what each agent has reported that it would do. It writes nothing.

It exits with 3 if a policy cannot be resolved for a cluster, or if its channel does not fit its maxVersion or the
installed version.`,
		Example:           fmt.Sprintf("  %[1]s plan -f prod.yaml\n  kustomize build policies | %[1]s plan -f - -o json", e.name),
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	cmd.Flags().StringArrayVarP(&o.files, "filename", "f", nil, "A YAML or JSON file, or - for standard input. May be repeated.")
	cmd.Flags().BoolVar(&o.failOnChange, "fail-on-change", false, "Also exit with 3 if a policy would change.")
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	o.output.addFlag(cmd)
	return cmd
}

func (o *planOptions) run(ctx context.Context) error {
	c, err := o.client()
	if err != nil {
		return err
	}
	proposal, err := o.proposal()
	if err != nil {
		return err
	}
	hub, notes, err := readForPlan(ctx, c, proposal)
	if err != nil {
		return err
	}
	report, err := preview.Plan(hub, proposal)
	if err != nil {
		return err
	}
	report.Notes = append(report.Notes, notes...)
	if err := o.output.print(o.Out, report, func(w io.Writer, wide bool) { writePlan(w, report, wide) }); err != nil {
		return err
	}
	if report.Failed() || o.failOnChange && report.Changed() {
		return errBadAnswer
	}
	return nil
}

func (o *planOptions) proposal() (*preview.Proposal, error) {
	var documents []yamlfile.Document
	for _, file := range o.files {
		read, err := o.readFile(file)
		if err != nil {
			return nil, err
		}
		documents = append(documents, read...)
	}
	namespace, err := o.namespace()
	if err != nil {
		return nil, err
	}
	return preview.NewProposal(documents, preview.Namespace{Name: namespace, Explicit: *o.flags.Namespace != ""})
}

func (o *planOptions) readFile(name string) ([]yamlfile.Document, error) {
	if name == "-" {
		return yamlfile.Read("standard input", o.In)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return yamlfile.Read(name, file)
}
