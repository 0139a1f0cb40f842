package plan

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

type planOptions struct {
	*env.Env
	files        []string
	format       output.Format
	failOnChange bool
}

// NewCommand returns the command plan.
func NewCommand(e *env.Env) *cobra.Command {
	o := &planOptions{Env: e}
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what applying policies would do to each cluster",
		Long: `Show what applying GitOpsPolicies, and the ConfigMaps that their templates read, would do: the difference in each
cluster's resolved spec, the rollout's order, and who would install, upgrade, restart, prune or be removed. From inform
to enforce it also lists what each agent has reported that it would do. It writes nothing.

It exits with 3 if a policy cannot be resolved for a cluster, or if its channel does not fit its maxVersion or the
installed version.`,
		Example:           fmt.Sprintf("  %[1]s plan -f prod.yaml\n  kustomize build policies | %[1]s plan -f - -o json", e.Name),
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	cmd.Flags().StringArrayVarP(&o.files, "filename", "f", nil, "A YAML or JSON file, or - for standard input. May be repeated.")
	cmd.Flags().BoolVar(&o.failOnChange, "fail-on-change", false, "Also exit with 3 if a policy would change.")
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	o.format.AddFlag(cmd)
	return cmd
}

func (o *planOptions) run(ctx context.Context) error {
	c, err := o.Client()
	if err != nil {
		return err
	}
	proposal, err := o.proposal()
	if err != nil {
		return err
	}
	hub, notes, err := Read(ctx, o.Env, c, proposal)
	if err != nil {
		return err
	}
	report, err := Make(hub, proposal)
	if err != nil {
		return err
	}
	report.Notes = append(report.Notes, notes...)
	if err := o.format.Print(o.Out, report, func(w io.Writer, wide bool) { writePlan(w, report, wide) }); err != nil {
		return err
	}
	if report.Failed() || o.failOnChange && report.Changed() {
		return exit.ErrBadAnswer
	}
	return nil
}

func (o *planOptions) proposal() (*Proposal, error) {
	var documents []yamlfile.Document
	for _, file := range o.files {
		read, err := o.readFile(file)
		if err != nil {
			return nil, err
		}
		documents = append(documents, read...)
	}
	namespace, err := o.Namespace()
	if err != nil {
		return nil, err
	}
	return NewProposal(documents, Namespace{Name: namespace, Explicit: *o.Flags.Namespace != ""})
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
