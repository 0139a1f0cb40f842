package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// pauseReport is the answer of pause and resume.
type pauseReport struct {
	Policy   string   `json:"policy"`
	Paused   bool     `json:"paused"`
	Changed  bool     `json:"changed"`
	Message  string   `json:"message"`
	Warnings []string `json:"warnings,omitempty"`
}

func newPauseCommand(e *env) *cobra.Command {
	return pauseCommand(e, true, "pause", "Stop a policy's rollout for every cluster that has not begun")
}

func newResumeCommand(e *env) *cobra.Command {
	return pauseCommand(e, false, "resume", "Let a paused rollout go on")
}

func pauseCommand(e *env, paused bool, name, short string) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:               name + " POLICY",
		Short:             short,
		Example:           "  " + e.name + " " + name + " prod-apps/prod",
		Args:              oneArgument("POLICY"),
		ValidArgsFunction: e.completePolicy,
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := e.setPaused(cmd.Context(), args[0], paused)
			if err != nil {
				return err
			}
			for _, warning := range report.Warnings {
				printf(e.ErrOut, "warning: %s\n", clean(warning))
			}
			return output.print(e.Out, report, func(w io.Writer, _ bool) { printf(w, "%s: %s\n", report.Policy, report.Message) })
		},
	}
	output.addFlag(cmd)
	return cmd
}

func (e *env) setPaused(ctx context.Context, arg string, paused bool) (pauseReport, error) {
	c, policy, err := e.findPolicy(ctx, arg)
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
	report := pauseReport{Policy: policyRef(policy).String(), Paused: paused}
	switch rollout := policy.Spec.Rollout; {
	case rollout == nil && paused:
		// A rollout that began paused would stop nothing: each cluster would keep its leave to upgrade.
		return report, exitErrorf(ExitBadAnswer, "%s has no spec.rollout to pause, so its clusters take every change at once; "+
			"to stop upgrades set operator.upgradeApproval to None, and to stop everything set remediationAction to inform", report.Policy)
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
