package status

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
)

type reportOptions struct {
	statusOptions
	table output.TableFormat
}

// NewReportCommand returns the command report.
func NewReportCommand(e *env.Env) *cobra.Command {
	o := &reportOptions{statusOptions: statusOptions{Env: e}}
	cmd := &cobra.Command{
		Use:   "report [POLICY]",
		Short: "Show how far each cluster is behind its own catalog, and what holds it",
		Long: `Show each cluster's OpenShift and GitOps versions, how far it is behind its own catalog, and what holds it, with those
that are furthest behind first. Without POLICY or --namespace, show the whole hub.

The versions of a cluster whose state is Unknown are those that it last reported.`,
		Example:           "  " + e.Name + " report\n  " + e.Name + " report prod-apps/prod -o csv",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: e.CompletePolicy,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) },
	}
	o.table.AddFlag(cmd)
	e.AddManagerFlag(cmd)
	return cmd
}

func (o *reportOptions) run(ctx context.Context, args []string) error {
	c, err := o.connect(args)
	if err != nil {
		return err
	}
	policies, err := o.policies(ctx, c)
	if err != nil {
		return err
	}
	targets, err := read.Targets(ctx, c, o.shows)
	if err != nil {
		return err
	}
	var clusters clusterv1.ManagedClusterList
	if err := c.List(ctx, &clusters); err != nil {
		return read.Error("the ManagedClusters", err)
	}
	noManager, err := checkManager(ctx, o.Env, c)
	if err != nil {
		return err
	}
	byName, byRef := read.IndexBy(clusters.Items, (*clusterv1.ManagedCluster).GetName), read.IndexBy(policies, attachment.Ref)
	targets, _ = read.SplitOrphans(targets)
	chains := make([]*clusterChain, len(targets))
	for i := range targets {
		target := &targets[i]
		chains[i] = &clusterChain{
			cluster: cmp.Or(byName[target.Namespace], &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: target.Namespace}}),
			// A target that is no orphan has an add-on, and the chain reads nothing from it.
			addOn:  &addonv1beta1.ManagedClusterAddOn{},
			target: target, policy: byRef[attachment.FollowedPolicy(target)], noManager: noManager, now: o.Now(),
		}
	}
	report := reportBehind(chains, o.Name)
	return o.table.Print(o.Out, report, report.rows(), behindColumns)
}
