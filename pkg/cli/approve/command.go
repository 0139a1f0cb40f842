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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/manager"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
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
	targets, _, err := read.TargetsOf(ctx, c, policy)
	if err != nil {
		return err
	}
	canaries, err := readCanaries(ctx, c, policy)
	if err != nil {
		return err
	}
	review, err := reviewApproval(policy, targets, canaries, version)
	if err != nil {
		return exit.Errorf(exit.BadAnswer, "cannot approve %s for %s: %w", version, attachment.Ref(policy), err)
	}
	absent, err := manager.Check(ctx, o.Env, c)
	if err != nil {
		return err
	}
	if absent != nil {
		review.Warnings = append(review.Warnings, fmt.Sprintf("this preview may be out of date (%s): %s; %s", absent.Reason, absent.Message, absent.Fix))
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
			if err := askToGoOn(ctx, o.In, o.ErrOut, fmt.Sprintf("Approve %s for %s?", version, review.Policy)); err != nil {
				return err
			}
		}
		if err := editPolicy(ctx, c, policy, func(spec *v1alpha1.GitOpsPolicySpec) {
			spec.Operator.UpgradeApproval, spec.Operator.MaxVersion = v1alpha1.UpgradeAutomatic, version.String()
		}); err != nil {
			return err
		}
		review.Applied, result = true, "is approved"
	}
	return o.format.Print(o.Out, review, func(w io.Writer, _ bool) { output.Printf(w, "%s: %s %s\n", review.Policy, version, result) })
}

// readCanaries returns the clusters that have the labels of a policy's canaries.
func readCanaries(ctx context.Context, c client.Reader, policy *v1alpha1.GitOpsPolicy) (sets.Set[string], error) {
	canaries := sets.New[string]()
	if policy.Spec.Rollout == nil || policy.Spec.Rollout.Canaries == nil {
		return canaries, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(policy.Spec.Rollout.Canaries)
	if err != nil {
		return nil, exit.Errorf(exit.BadAnswer, "correct rollout.canaries of %s: %w", attachment.Ref(policy), err)
	}
	names, err := read.ClusterNames(ctx, c, client.MatchingLabelsSelector{Selector: selector})
	return canaries.Insert(names...), err
}

// askToGoOn returns nil only if the answer is yes.
func askToGoOn(ctx context.Context, in io.Reader, out io.Writer, question string) error {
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
