package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

type waitOptions struct {
	*env
	output  format
	timeout time.Duration
}

func newWaitCommand(e *env) *cobra.Command {
	o := &waitOptions{env: e}
	cmd := &cobra.Command{
		Use:   "wait POLICY",
		Short: "Wait until all of a policy's clusters are Compliant with its present spec",
		Long: `Wait until a policy has clusters, all are Compliant with its present spec, and its rollout is complete.

Exits with 3 as soon as the policy is stalled, and with 4 when the time is up.`,
		Example:           "  " + e.name + " wait prod-apps/prod --timeout 2h",
		Args:              oneArgument("POLICY"),
		ValidArgsFunction: e.completePolicy,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args[0]) },
	}
	o.output.addFlag(cmd)
	cmd.Flags().DurationVar(&o.timeout, "timeout", 30*time.Minute, "How long to wait.")
	return cmd
}

func (o *waitOptions) run(ctx context.Context, arg string) error {
	if o.timeout <= 0 {
		return usageErrorf("--timeout must be more than 0")
	}
	key, err := o.policyKey(arg)
	if err != nil {
		return err
	}
	c, err := o.client()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()

	var last policySummary
	obstacle := "the hub has not answered"
	err = pollHub(ctx, func(err error) {
		obstacle = clean(err.Error())
		printf(o.ErrOut, "warning: %s; trying again\n", obstacle)
	}, func(ctx context.Context) (bool, error) {
		summary, found, err := checkConverged(ctx, c, key)
		if err != nil {
			return false, err
		}
		if found != "" && found != obstacle && !summary.Stalled {
			printf(o.ErrOut, "waiting: %s\n", found)
		}
		last, obstacle = summary, found
		return obstacle == "" || summary.Stalled, nil
	})
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return exitErrorf(ExitTimeout, "timed out after %s waiting for %s: %s", o.timeout, key, obstacle)
	case errors.Is(err, context.Canceled):
		return fmt.Errorf("interrupted while waiting for %s: %s", key, obstacle)
	case err != nil:
		return err
	case last.Stalled:
		return exitErrorf(ExitBadAnswer, "%s is stalled: %s", key, obstacle)
	}
	return o.output.print(o.Out, last, func(w io.Writer, _ bool) { printf(w, "%s\n", last.line()) })
}

// checkConverged returns a policy and what is left to wait for, or "".
func checkConverged(ctx context.Context, c client.Reader, key client.ObjectKey) (policySummary, string, error) {
	policy, err := readPolicy(ctx, c, key)
	if err != nil {
		return policySummary{}, "", err
	}
	if obstacle := policyObstacle(policy); obstacle != "" {
		return summarisePolicy(policy), clean(obstacle), nil
	}
	// The summary may lag its clusters, so good news is checked against them.
	targets, err := readTargetsOf(ctx, c, policy)
	return summarisePolicy(policy), clean(targetObstacle(policy, targets)), err
}

// policyObstacle says why a policy's own status is not yet a success, or returns "".
func policyObstacle(policy *v1alpha1.GitOpsPolicy) string {
	s := summarisePolicy(policy)
	switch r := s.Rollout; {
	case s.Stalled || s.Reason == reasonStaleStatus:
		return s.Message
	case s.Clusters.Total == 0:
		return "no cluster follows the policy"
	case r == nil && policy.Spec.Rollout != nil:
		return "the rollout has not begun"
	case r != nil && r.State != v1alpha1.RolloutComplete:
		return fmt.Sprintf("the rollout is %s: %s", s.rolloutText(), r.Message)
	case !s.Ready || s.Compliant != v1alpha1.Compliant:
		return s.Reason + ": " + s.Message
	}
	return ""
}

// targetObstacle says how the targets contradict a policy that reports success, or returns "".
func targetObstacle(policy *v1alpha1.GitOpsPolicy, targets []v1alpha1.GitOpsTarget) string {
	compliant := int32(0)
	for i := range targets {
		if hold := targets[i].Spec.Hold; hold != nil && (hold.Reason == v1alpha1.ReasonNoPolicy || hold.Reason == v1alpha1.ReasonMultiplePolicies) {
			continue // It only remembers the policy that it used to follow.
		}
		if s := summariseCluster(&targets[i]); s.Compliant != v1alpha1.Compliant {
			return fmt.Sprintf("%s is %s: %s", s.Name, s.Compliant, s.Message)
		}
		compliant++
	}
	if total := policy.Status.Clusters.Total; compliant != total {
		return fmt.Sprintf("the policy's status counts %d clusters, but %d follow it", total, compliant)
	}
	return ""
}
