package approve

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
)

// pauseReport is the answer of pause and resume.
type pauseReport struct {
	Policy   string   `json:"policy"`
	Paused   bool     `json:"paused"`
	Changed  bool     `json:"changed"`
	Message  string   `json:"message"`
	Warnings []string `json:"warnings,omitempty"`
}

// NewPauseCommand returns the command pause.
func NewPauseCommand(e *env.Env) *cobra.Command {
	return pauseCommand(e, true, "pause", "Stop a policy's rollout for every cluster that has not begun")
}

// NewResumeCommand returns the command resume.
func NewResumeCommand(e *env.Env) *cobra.Command {
	return pauseCommand(e, false, "resume", "Let a paused rollout go on")
}

func pauseCommand(e *env.Env, paused bool, name, short string) *cobra.Command {
	var format output.Format
	cmd := &cobra.Command{
		Use:               name + " POLICY",
		Short:             short,
		Example:           "  " + e.Name + " " + name + " prod-apps/prod",
		Args:              env.OneArgument("POLICY"),
		ValidArgsFunction: e.CompletePolicy,
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := setPaused(cmd.Context(), e, args[0], paused)
			if err != nil {
				return err
			}
			for _, warning := range report.Warnings {
				output.Printf(e.ErrOut, "warning: %s\n", output.Clean(warning))
			}
			return format.Print(e.Out, report, func(w io.Writer, _ bool) { output.Printf(w, "%s: %s\n", report.Policy, report.Message) })
		},
	}
	format.AddFlag(cmd)
	return cmd
}

func setPaused(ctx context.Context, e *env.Env, arg string, paused bool) (pauseReport, error) {
	c, policy, err := e.FindPolicy(ctx, arg)
	if err != nil {
		return pauseReport{}, err
	}
	report, err := decidePause(policy, paused)
	if err != nil || !report.Changed {
		return report, err
	}
	return report, editPolicy(ctx, c, policy, func(spec *v1alpha1.GitOpsPolicySpec) { spec.Rollout.Paused = paused })
}

func decidePause(policy *v1alpha1.GitOpsPolicy, paused bool) (pauseReport, error) {
	report := pauseReport{Policy: attachment.Ref(policy).String(), Paused: paused}
	switch rollout := policy.Spec.Rollout; {
	case rollout == nil && paused:
		return report, exit.Errorf(exit.BadAnswer, "%s has no spec.rollout to pause, so its clusters take every change at once; "+
			"to stop upgrades add a freeze, and to stop everything set remediationAction to inform", report.Policy)
	case rollout == nil:
		report.Message = "it has no rollout, so nothing is paused"
	case rollout.Paused && paused:
		report.Message = "already paused"
	case paused:
		report.Changed, report.Message = true, "paused; a cluster finishes only what it has already begun"
	case rollout.Paused:
		report.Changed, report.Message = true, "resumed"
	default:
		report.Message = "not paused"
	}
	if report.Changed {
		report.Warnings = sourceWarnings(policy)
	}
	if r := policy.Status.Rollout; !paused && r != nil && r.State == v1alpha1.RolloutHalted {
		report.Warnings = append(report.Warnings, "the rollout is halted, which resume does not end: "+r.Message)
	}
	return report, nil
}
