// Package approve has the commands that edit a policy: approve, pause and resume.
package approve

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/manager"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

type approveOptions struct {
	*env.Env
	format      output.Format
	version     string
	yes, dryRun bool
}

// NewCommand returns the command approve.
func NewCommand(e *env.Env) *cobra.Command {
	o := &approveOptions{Env: e}
	cmd := &cobra.Command{
		Use:   "approve POLICY --version VERSION",
		Short: "Let a policy's clusters upgrade as far as a version",
		Long: `Show who would move, then set the policy's upgradeApproval to Automatic and its maxVersion to VERSION.

Exits with 3, and changes nothing, if that could not take the clusters to VERSION.`,
		Example:           "  " + e.Name + " approve prod-apps/prod --version 1.21.2",
		Args:              env.OneArgument("POLICY"),
		ValidArgsFunction: e.CompletePolicy,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args[0]) },
	}
	o.format.AddFlag(cmd)
	e.AddManagerFlag(cmd)
	cmd.Flags().StringVar(&o.version, "version", "", "The highest version to allow, such as 1.21.2.")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "Do not ask on a terminal.")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Print the change for Git, and write nothing.")
	cobra.CheckErr(cmd.MarkFlagRequired("version"))
	return cmd
}

func (o *approveOptions) run(ctx context.Context, arg string) error {
	version, err := operatorversion.Parse(o.version)
	if err != nil {
		return exit.Usagef("--version: %w", err)
	}
	c, policy, err := o.FindPolicy(ctx, arg)
	if err != nil {
		return err
	}
	refuse := func(err error) error {
		return exit.Errorf(exit.BadAnswer, "cannot approve %s for %s: %w", version, attachment.Ref(policy), err)
	}
	proposal, err := propose(policy, version)
	if err != nil {
		return refuse(err)
	}
	p, err := readPreview(ctx, o.Env, c, proposal, policy, version)
	if err != nil {
		return err
	}
	review, err := reviewApproval(p, policy, version)
	if err != nil {
		return refuse(err)
	}
	problem, err := manager.Check(ctx, o.Env, c)
	if err != nil {
		return err
	}
	if problem != nil {
		review.Warnings = append(review.Warnings, fmt.Sprintf("this preview may be out of date (%s): %s; %s", problem.Reason, problem.Message, problem.Fix))
	}

	// The preview is on the same stream as the question, and leaves stdout to the result.
	review.write(o.ErrOut, o.format == output.Wide)
	if o.dryRun && !o.format.Structured() {
		asYAML := output.YAML
		return asYAML.Print(o.Out, review.Change, nil)
	}
	result := "was already approved"
	if !o.dryRun && !review.AlreadyApproved {
		if _, terminal := output.Terminal(o.In); terminal && !o.yes {
			if err := confirm(ctx, o.In, o.ErrOut, fmt.Sprintf("Approve %s for %s?", version, review.Policy)); err != nil {
				return err
			}
		}
		if err := editPolicy(ctx, c, policy, func(spec *v1alpha1.GitOpsPolicySpec) { approve(&spec.Operator, version) }); err != nil {
			return err
		}
		review.Applied, result = true, "is approved"
	}
	return o.format.Print(o.Out, review, func(w io.Writer, _ bool) { output.Printf(w, "%s: %s %s\n", review.Policy, version, result) })
}

// confirm returns nil only if the answer is yes.
func confirm(ctx context.Context, in io.Reader, out io.Writer, question string) error {
	output.Printf(out, "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n') // No answer is a no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("not confirmed, so nothing was changed")
}
