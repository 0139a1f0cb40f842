// Package audit is the command history, which prints the hub's record of what changed and who approved it.
package audit

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
)

type options struct {
	*env.Env
	format   output.TableFormat
	cluster  string
	clusters bool
}

// NewCommand returns the command history.
func NewCommand(e *env.Env) *cobra.Command {
	o := &options{Env: e}
	cmd := &cobra.Command{
		Use:   "history POLICY | --cluster NAME",
		Short: "Show what changed, when, and who approved it",
		Long: `Show the events of each run of a policy's rollout, or the changes of a cluster's version and revision, oldest first.

A policy that has no rollout has no runs, so its clusters' changes are shown, as with --clusters. Times are in UTC.`,
		Example:           fmt.Sprintf("  %[1]s history prod-apps/prod\n  %[1]s history --cluster prod-1\n  %[1]s history prod-apps/prod --clusters -o csv", e.Name),
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: e.CompletePolicy,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) },
	}
	o.format.AddFlag(cmd)
	cmd.Flags().StringVar(&o.cluster, "cluster", "", "Show this cluster's changes, under any policy.")
	cmd.Flags().BoolVar(&o.clusters, "clusters", false, "Show the changes of each of the policy's clusters, in place of its runs.")
	cmd.MarkFlagsMutuallyExclusive("cluster", "clusters")
	return cmd
}

func (o *options) run(ctx context.Context, args []string) error {
	switch {
	case (len(args) == 0) == (o.cluster == ""):
		return exit.Usagef("expected either POLICY or --cluster NAME")
	case o.cluster == "":
		return o.ofPolicy(ctx, args[0])
	case len(validation.IsDNS1123Label(o.cluster)) > 0:
		return exit.Usagef("--cluster: %q is not the name of a cluster", o.cluster)
	}
	c, err := o.Client()
	if err != nil {
		return err
	}
	target, err := read.IfExists(ctx, c, client.ObjectKey{Namespace: o.cluster, Name: v1alpha1.TargetName}, &v1alpha1.GitOpsTarget{})
	if err != nil {
		return err
	}
	if target == nil {
		return fmt.Errorf("there is no GitOpsTarget in namespace %s: the cluster does not exist, or has been without the add-on for over an hour", o.cluster)
	}
	return o.printChanges([]v1alpha1.GitOpsTarget{*target})
}

func (o *options) ofPolicy(ctx context.Context, arg string) error {
	key, err := o.PolicyKey(arg)
	if err != nil {
		return err
	}
	c, err := o.Client()
	if err != nil {
		return err
	}
	records, err := read.Rollouts(ctx, c, key)
	if err != nil {
		return err
	}
	// The records outlast their policy, so only without any is a missing policy a mistake.
	changesInstead := false
	if len(records) == 0 {
		policy, err := read.Policy(ctx, c, key)
		if err != nil {
			return err
		}
		changesInstead = policy.Spec.Rollout == nil
	}
	if !o.clusters && !changesInstead {
		runs := runsOf(records)
		return o.format.Print(o.Out, runs, runs.rows(), runColumns)
	}
	targets, err := read.Targets(ctx, c, func(ref v1alpha1.PolicyReference) bool { return ref == v1alpha1.PolicyReference(key) })
	if err != nil {
		return err
	}
	return o.printChanges(targets)
}

// printChanges prints what can be read, and then fails if that was not all.
func (o *options) printChanges(targets []v1alpha1.GitOpsTarget) error {
	var damaged error
	histories := map[string]v1alpha1.ClusterHistory{}
	for i := range targets {
		cluster, err := targets[i].History()
		if histories[targets[i].Namespace] = cluster; err != nil {
			damaged = fmt.Errorf("the annotation %s of cluster %s's GitOpsTarget is damaged: %w", v1alpha1.HistoryAnnotation, targets[i].Namespace, err)
		}
	}
	changes := changesOf(histories)
	if err := o.format.Print(o.Out, changes, changes.rows(), changeColumns); err != nil {
		return err
	}
	return damaged
}
