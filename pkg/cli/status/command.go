// Package status has the commands that report on the fleet: status, why and wait.
package status

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
)

type statusOptions struct {
	*env.Env
	format output.Format
	watch  bool
	limit  uint
	// policy is zero unless POLICY was given.
	policy client.ObjectKey
}

// NewCommand returns the command status.
func NewCommand(e *env.Env) *cobra.Command {
	o := &statusOptions{Env: e}
	cmd := &cobra.Command{
		Use:   "status [POLICY]",
		Short: "Show policies and their clusters, worst first",
		Long: `Show policies and their clusters, worst first. Without POLICY or --namespace, show the whole hub.

Exits with 3 unless the manager runs, every policy is Ready and every cluster is Compliant or was removed.`,
		Example:           "  " + e.Name + " status\n  " + e.Name + " status prod-apps/prod --watch",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: e.CompletePolicy,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) },
	}
	o.format.AddFlag(cmd)
	e.AddManagerFlag(cmd)
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "Follow the policies until interrupted.")
	cmd.Flags().UintVar(&o.limit, "limit", 50, "How many clusters the table shows, or 0 for all. JSON and YAML always have all.")
	return cmd
}

// connect reads the optional argument POLICY, and returns a client for the hub.
func (o *statusOptions) connect(args []string) (_ client.WithWatch, err error) {
	if len(args) > 0 {
		if o.policy, err = o.PolicyKey(args[0]); err != nil {
			return nil, err
		}
	}
	return o.Client()
}

func (o *statusOptions) run(ctx context.Context, args []string) error {
	c, err := o.connect(args)
	if err != nil {
		return err
	}
	if o.watch {
		return o.follow(ctx, c)
	}
	report, err := o.read(ctx, c)
	if err != nil {
		return err
	}
	if err := o.format.Print(o.Out, report, func(w io.Writer, wide bool) { report.write(w, wide, o.limit) }); err != nil {
		return err
	}
	if !report.healthy() {
		return exit.ErrBadAnswer
	}
	return nil
}

func (o *statusOptions) read(ctx context.Context, c client.Reader) (fleetReport, error) {
	policies, err := o.policies(ctx, c)
	if err != nil {
		return fleetReport{}, err
	}
	targets, err := read.Targets(ctx, c, o.shows)
	if apierrors.IsForbidden(err) {
		return fleetReport{}, fmt.Errorf("%w; --watch shows the policies without their clusters", err)
	} else if err != nil {
		return fleetReport{}, err
	}
	noManager, err := checkManager(ctx, o.Env, c)
	if err != nil {
		return fleetReport{}, err
	}
	agentImage, err := readAgentImage(ctx, c)
	if err != nil {
		return fleetReport{}, err
	}
	present, orphans := read.SplitOrphans(targets)
	var without []ClusterSummary
	if wholeHub := o.policy.Name == "" && *o.Flags.Namespace == ""; wholeHub || len(orphans) > 0 {
		m, err := readMembership(ctx, c, len(orphans) > 0)
		if err != nil {
			return fleetReport{}, err
		}
		for i := range orphans {
			without = append(without, m.summariseDeparted(&orphans[i]))
		}
		if wholeHub {
			without = append(without, m.inMissingSets(targets)...)
		}
		if wholeHub && m.forbidden != nil {
			output.Printf(o.ErrOut, "warning: clusters that name a missing ManagedClusterSet are not shown: %s\n", output.Clean(m.forbidden.Error()))
		}
	}
	return summariseFleet(policies, present, without, noManager, agentImage), nil
}

func (o *statusOptions) policies(ctx context.Context, c client.Reader) ([]v1alpha1.GitOpsPolicy, error) {
	if o.policy.Name == "" {
		return read.Policies(ctx, c, *o.Flags.Namespace)
	}
	policy, err := readReportedPolicy(ctx, c, o.policy)
	if err != nil {
		return nil, err
	}
	return []v1alpha1.GitOpsPolicy{*policy}, nil
}

// shows reports whether a policy's clusters were asked for. The policy need not exist.
func (o *statusOptions) shows(ref v1alpha1.PolicyReference) bool {
	if o.policy.Name != "" {
		return client.ObjectKey(ref) == o.policy
	}
	return *o.Flags.Namespace == "" || *o.Flags.Namespace == ref.Namespace
}
