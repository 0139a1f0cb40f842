package status

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/manager"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// targetsInterval is how often wait lists the targets while the policy does not change. An upgrade
// may wait for days, and the list grows with the fleet.
const targetsInterval = 15 * time.Second

type waitOptions struct {
	*env.Env
	format  output.Format
	timeout time.Duration
	version string
}

// NewWaitCommand returns the command wait.
func NewWaitCommand(e *env.Env) *cobra.Command {
	o := &waitOptions{Env: e}
	cmd := &cobra.Command{
		Use:   "wait POLICY",
		Short: "Wait until all of a policy's clusters are Compliant and at their destination",
		Long: `Wait until the manager runs, a policy has clusters, all are Compliant with its present spec, its rollout
is complete, and no approved upgrade waits for a window, the rollout or a promotion.

Exits with 3 as soon as a person has to act, and with 4 when the time is up.`,
		Example:           "  " + e.Name + " wait prod-apps/prod --timeout 2h\n  " + e.Name + " wait prod-apps/prod --version 1.21.2",
		Args:              env.OneArgument("POLICY"),
		ValidArgsFunction: e.CompletePolicy,
		RunE: func(cmd *cobra.Command, args []string) error {
			// An unset variable in a pipeline must not turn into a wait for anything.
			if cmd.Flags().Changed("version") && o.version == "" {
				return exit.Usagef("--version must not be empty")
			}
			return o.run(cmd.Context(), args[0])
		},
	}
	o.format.AddFlag(cmd)
	e.AddManagerFlag(cmd)
	cmd.Flags().DurationVar(&o.timeout, "timeout", 30*time.Minute, "How long to wait.")
	cmd.Flags().StringVar(&o.version, "version", "", "Wait until every cluster runs this version or a later one, whatever its destination is.")
	return cmd
}

func (o *waitOptions) run(ctx context.Context, arg string) error {
	if o.timeout <= 0 {
		return exit.Usagef("--timeout must be more than 0")
	}
	version, err := operatorversion.Parse(o.version)
	if err != nil && o.version != "" {
		return exit.Usagef("--version: %w", err)
	}
	key, err := o.PolicyKey(arg)
	if err != nil {
		return err
	}
	c, err := o.Client()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()

	var last waitState
	w := &waiter{Env: o.Env, hub: c, policy: key, version: version}
	obstacle := "the hub has not answered"
	err = read.Poll(ctx, func(err error) {
		obstacle = output.Clean(err.Error())
		output.Printf(o.ErrOut, "warning: %s; trying again\n", obstacle)
	}, func(ctx context.Context) (bool, error) {
		state, err := w.check(ctx)
		if err != nil {
			return false, err
		}
		found := output.Clean(state.obstacle)
		if found != "" && found != obstacle && !state.needsPerson {
			output.Printf(o.ErrOut, "waiting: %s\n", found)
		}
		last, obstacle = state, found
		return obstacle == "" || state.needsPerson, nil
	})
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return exit.Errorf(exit.Timeout, "timed out after %s waiting for %s: %s", o.timeout, key, obstacle)
	case errors.Is(err, context.Canceled):
		return fmt.Errorf("interrupted while waiting for %s: %s", key, obstacle)
	case err != nil:
		return err
	case last.summary.Stalled:
		return exit.Errorf(exit.BadAnswer, "%s is stalled: %s", key, obstacle)
	case last.needsPerson:
		return exit.Errorf(exit.BadAnswer, "gave up waiting for %s: %s", key, obstacle)
	}
	return o.format.Print(o.Out, last.summary, func(w io.Writer, _ bool) { output.Printf(w, "%s\n", last.summary.line()) })
}

// waitState is the result of one poll.
type waitState struct {
	summary policySummary
	// obstacle is what is left to wait for, or "".
	obstacle string
	// needsPerson means that waiting would not help.
	needsPerson bool
}

// waiter polls one policy.
type waiter struct {
	*env.Env
	hub     client.Reader
	policy  client.ObjectKey
	version operatorversion.Version

	// listed is what the targets showed at listedAt, when the policy had listedVersion as its resourceVersion.
	listed        waitState
	listedAt      time.Time
	listedVersion string
}

func (w *waiter) check(ctx context.Context) (waitState, error) {
	policy, err := readReportedPolicy(ctx, w.hub, w.policy)
	if err != nil {
		return waitState{}, err
	}
	noManager, err := checkManager(ctx, w.Env, w.hub)
	if err != nil {
		return waitState{}, err
	}
	summary := summarisePolicy(policy).withManager(noManager)
	if noManager != nil {
		// Keep waiting if the manager may only be restarting.
		return waitState{summary, fmt.Sprintf("its state is Unknown (%s): %s", noManager.Reason, noManager.sentence()), noManager.Reason != manager.ReasonNotRunning}, nil
	}
	// The policy's status may lag behind the targets, so success is confirmed by listing them. The first poll lists
	// them too, so that a missing right or a dropped cluster is reported early. So does a poll that finds the
	// policy stalled, since the cause may be a cluster that is leaving its cluster set.
	obstacle := policyObstacle(policy)
	recent := w.listed.obstacle != "" && w.listedVersion == policy.ResourceVersion && time.Since(w.listedAt) < targetsInterval
	if w.listedAt.IsZero() || summary.Stalled || obstacle == "" && !recent {
		listed, err := w.checkTargets(ctx, policy)
		if err != nil {
			return waitState{}, err
		}
		w.listed, w.listedAt, w.listedVersion = listed, time.Now(), policy.ResourceVersion
	}
	if (summary.Stalled || obstacle != "") && !w.listed.needsPerson {
		return waitState{summary, obstacle, summary.Stalled}, nil
	}
	return waitState{summary, w.listed.obstacle, w.listed.needsPerson}, nil
}

// checkTargets returns a state with no summary.
func (w *waiter) checkTargets(ctx context.Context, policy *v1alpha1.GitOpsPolicy) (waitState, error) {
	followers, orphans, err := read.TargetsOf(ctx, w.hub, policy)
	if err != nil {
		return waitState{}, err
	}
	if len(orphans) > 0 {
		m, err := readMembership(ctx, w.hub, true)
		if err != nil {
			return waitState{}, err
		}
		for i := range orphans {
			if s := m.summariseDeparted(&orphans[i]); !s.Removed {
				return waitState{obstacle: fmt.Sprintf("%s has dropped out of it (%s): %s", s.Name, s.Reason, s.Message), needsPerson: true}, nil
			}
		}
	}
	// An approval does not change the policy's generation. Someone who may not list approvals has not just created one.
	approvals, err := read.Approvals(ctx, w.hub, policy.Namespace)
	if err != nil && !apierrors.IsForbidden(err) {
		return waitState{}, err
	}
	if err == nil && !approval.NewSet(approvals[attachment.Ref(policy)]).SeenBy(policy) {
		return waitState{obstacle: "the manager has not yet seen the last change of the policy's GitOpsApprovals"}, nil
	}
	return waitState{obstacle: targetObstacle(policy, followers, w.version)}, nil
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

// targetObstacle says how its clusters' targets contradict a policy that reports success, or returns "".
func targetObstacle(policy *v1alpha1.GitOpsPolicy, followers []v1alpha1.GitOpsTarget, version operatorversion.Version) string {
	for i := range followers {
		if s := SummariseCluster(&followers[i]); s.Compliant != v1alpha1.Compliant {
			return fmt.Sprintf("%s is %s: %s", s.Name, s.Compliant, s.Message)
		}
		if obstacle := versionObstacle(policy, &followers[i], version); obstacle != "" {
			return obstacle
		}
	}
	if total := int(policy.Status.Clusters.Total); len(followers) != total {
		return fmt.Sprintf("the policy's status counts %d clusters, but %d follow it", total, len(followers))
	}
	return ""
}
