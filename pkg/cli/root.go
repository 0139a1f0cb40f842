// Package cli is the kubectl plugin. Each command gathers what it needs from the hub, and hands it
// to a pure function.
package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/buildinfo"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/approve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/audit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/doctor"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/status"
)

// commands are the plugin's commands.
var commands = []func(*env.Env) *cobra.Command{
	status.NewCommand,
	status.NewWhyCommand,
	approve.NewCommand,
	approve.NewPauseCommand,
	approve.NewResumeCommand,
	status.NewWaitCommand,
	status.NewReportCommand,
	audit.NewCommand,
	plan.NewCommand,
	doctor.NewCommand,
	importer.NewCommand,
	newVersionCommand,
}

// Run runs a command line, whose first word is the program, and returns the exit code.
func Run(ctx context.Context, argv []string, streams genericiooptions.IOStreams) int {
	args := append([]string{}, argv[1:]...)
	// To complete a plugin's arguments, kubectl runs kubectl_complete-gitops: a link to this program.
	if strings.HasSuffix(hostOf(argv[0]), "_complete") {
		args = slices.Insert(args, 0, cobra.ShellCompRequestCmd)
	}
	root := newRoot(env.New(streams, displayName(argv[0], os.Getenv("_"))))
	root.SetArgs(args)

	// Cobra's own errors have no type, but all of them come before a command starts.
	started := false
	for _, cmd := range root.Commands() {
		if run := cmd.RunE; run != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				started = true
				return run(cmd, args)
			}
		}
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exit.OK
	}
	code := exit.Code(err)
	if !started {
		code = exit.Usage
	}
	if message := output.CleanLines(err.Error()); message != "" {
		output.Printf(streams.ErrOut, "error: %s\n", message)
	}
	if code == exit.Usage {
		output.Printf(streams.ErrOut, "See '%s --help'.\n", cmd.CommandPath())
	}
	return code
}

func newRoot(e *env.Env) *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-gitops",
		Short: "Run OpenShift GitOps on a fleet, from its hub",
		Long: `Run OpenShift GitOps on a fleet, from its Open Cluster Management hub.

Exit codes: 0 fine, 1 the command failed, 2 bad usage, 3 it worked and the answer is bad, 4 timed out.`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: e.Name},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(e.In)
	root.SetOut(e.Out)
	root.SetErr(e.ErrOut)
	e.Flags.AddFlags(root.PersistentFlags())
	for _, newCommand := range commands {
		root.AddCommand(newCommand(e))
	}
	return root
}

// displayName returns what the user typed. oc also runs plugins named for kubectl, and then only
// the shell's $_, the launcher, tells the two apart.
func displayName(program, launcher string) string {
	if host := hostOf(program); host == "oc" || host == "oc_complete" || hostOf(launcher) == "oc" {
		return "oc gitops"
	}
	return "kubectl gitops"
}

// hostOf returns "oc" for both /bin/oc and /bin/oc-gitops.exe.
func hostOf(path string) string {
	host, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".exe"), "-")
	return host
}

func newVersionCommand(e *env.Env) *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the plugin's version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(e.Out, buildinfo.String())
			return err
		},
	}
}
