// Package approve has the commands that let a policy's clusters go on, or stop them: approve, pause and resume.
package approve

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	asked       v1alpha1.GitOpsApprovalSpec
	yes, dryRun bool
}

// NewCommand returns the command approve.
func NewCommand(e *env.Env) *cobra.Command {
	o := &approveOptions{Env: e}
	cmd := &cobra.Command{
		Use:   "approve POLICY (--version VERSION | --stage STAGE)",
		Short: "Approve a version, or sign off a stage of a rollout",
		Long: `Show what would happen, then create a GitOpsApproval in your name. Deleting it stops the clusters that have not begun.

With --version, a policy whose upgradeApproval is None lets its clusters go to exactly VERSION, and is not edited. If it is
Automatic, its maxVersion is set to VERSION. With --stage, the stage is signed off for the rollout's present run.

Exits with 3, and changes nothing, if the approval could have no effect.`,
		Example: fmt.Sprintf("  %[1]s approve prod-apps/prod --version 1.21.2 --reason CHG-1042\n  %[1]s approve prod-apps/prod --stage rest\n"+
			"  %[1]s approve prod-apps/prod --version 1.21.4 --override-freeze year-end", e.Name),
		Args:              env.OneArgument("POLICY"),
		ValidArgsFunction: e.CompletePolicy,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args[0]) },
	}
	o.format.AddFlag(cmd)
	e.AddManagerFlag(cmd)
	cmd.Flags().StringVar(&o.asked.Version, "version", "", "The version to approve, such as 1.21.2.")
	cmd.Flags().StringVar(&o.asked.Stage, "stage", "", "The stage to sign off.")
	cmd.Flags().StringVar(&o.asked.Rollout, "rollout", "", "With --stage, refuse unless this GitOpsRollout is the present run.")
	cmd.Flags().StringVar(&o.asked.Reason, "reason", "", "Text for the record, such as a ticket's number.")
	cmd.Flags().StringSliceVar(&o.asked.OverrideFreezes, "override-freeze", nil, "A freeze that is not to hold this change back. May be repeated.")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "Do not ask on a terminal.")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Print the objects for Git, and write nothing.")
	cmd.Flags().StringVar(&o.asked.ApprovedBy, "approved-by", "", "With --dry-run, the user who will create the approval, such as Argo CD's ServiceAccount.")
	cmd.MarkFlagsOneRequired("version", "stage")
	cmd.MarkFlagsMutuallyExclusive("version", "stage")
	cmd.MarkFlagsMutuallyExclusive("version", "rollout")
	return cmd
}

func (o *approveOptions) run(ctx context.Context, arg string) error {
	if o.asked.ApprovedBy != "" && !o.dryRun {
		return exit.Usagef("--approved-by needs --dry-run: you can approve only in your own name")
	}
	what := "stage " + o.asked.Stage
	if o.asked.Stage == "" {
		version, err := operatorversion.Parse(o.asked.Version)
		if err != nil {
			return exit.Usagef("--version: %w", err)
		}
		o.asked.Version, what = version.String(), version.String()
	}
	c, policy, err := o.FindPolicy(ctx, arg)
	if err != nil {
		return err
	}
	review, err := o.review(ctx, c, policy)
	if refused := new(refusal); errors.As(err, refused) {
		return exit.Errorf(exit.BadAnswer, "cannot approve %s for %s: %w", what, attachment.Ref(policy), refused.error)
	} else if err != nil {
		return err
	}
	problem, err := manager.Check(ctx, o.Env, c)
	if err != nil {
		return err
	}
	if problem != nil {
		review.Warnings = append(review.Warnings, fmt.Sprintf("this preview may be out of date (%s): %s; %s", problem.Reason, problem.Message, problem.Fix))
	}

	if o.dryRun && o.asked.ApprovedBy == "" {
		review.Warnings = append(review.Warnings, fmt.Sprintf(
			"only %s can create this approval; for Git, name the ServiceAccount that applies it with --approved-by", review.Approval.Spec.ApprovedBy))
	}

	// The preview is on the same stream as the question, and leaves stdout to the result.
	review.write(o.ErrOut, o.format == output.Wide)
	if o.dryRun && !o.format.Structured() {
		return review.writeObjects(o.Out)
	}
	result := "was already approved"
	if !o.dryRun && !review.AlreadyApproved {
		if _, terminal := output.Terminal(o.In); terminal && !o.yes {
			if err := confirm(ctx, o.In, o.ErrOut, fmt.Sprintf("Approve %s for %s?", what, review.Policy)); err != nil {
				return err
			}
		}
		if err := apply(ctx, c, policy, review); err != nil {
			return err
		}
		review.Applied, result = true, "is approved"
		if problem == nil {
			o.awaitManager(ctx, c, review.Approval)
		}
	}
	return o.format.Print(o.Out, review, func(w io.Writer, _ bool) {
		output.Printf(w, "%s\n", output.Clean(fmt.Sprintf("%s: %s %s (GitOpsApproval %s)", review.Policy, what, result, review.Approval.Name)))
	})
}

// refusal is why an approval could have no effect.
type refusal struct{ error }

func (o *approveOptions) review(ctx context.Context, c client.Client, policy *v1alpha1.GitOpsPolicy) (*approvalReview, error) {
	asked := o.asked
	asked.Policy = policy.Name
	known, err := readKnown(ctx, c, policy, o.dryRun)
	if err != nil {
		return nil, err
	}
	asked.ApprovedBy = cmp.Or(asked.ApprovedBy, known.user)
	if asked.Stage != "" {
		return reviewSignOff(policy, asked, known)
	}
	proposal, review, err := propose(policy, asked, known)
	if err != nil {
		return nil, err
	}
	p, err := readPreview(ctx, o.Env, c, proposal, policy, review)
	if err != nil {
		return nil, err
	}
	return review, review.addPreview(p, policy, o.Now())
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
