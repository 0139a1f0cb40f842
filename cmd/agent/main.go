// Command agent keeps the GitOps operator of one cluster as its GitOpsInstall asks.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/buildinfo"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/lease"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/metrics"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "agent:", err)
		os.Exit(1)
	}
}

func run() error {
	opts := agent.Options{
		ObjectKinds: kinds.Defaults(),
		Identity:    v1alpha1.AgentInfo{Version: buildinfo.String(), Image: os.Getenv(v1alpha1.AgentImageVariable)},
	}
	managerOpts := manager.Options{LeaderElectionID: agent.Name}
	var leaseOpts lease.Options
	leaseOpts.AddFlags(flag.CommandLine)
	var metricsOpts metrics.Options
	metricsOpts.AddFlags(flag.CommandLine)
	flag.DurationVar(&opts.Patience, "patience", agent.DefaultPatience, "How long an install or a restart may take before it counts as stuck.")
	flag.Var(&opts.ObjectKinds, "object-kinds", "The kinds that a policy's objects may have, as Kind[.group][=resource],...")
	flag.StringVar(&managerOpts.HealthProbeBindAddress, "health-probe-bind-address", "0", "The address of /healthz and /readyz, or 0 for none.")
	flag.BoolVar(&managerOpts.LeaderElection, "leader-elect", false, "Act only while holding the leader lease.")
	flag.StringVar(&managerOpts.LeaderElectionNamespace, "leader-election-namespace", "", "The namespace of the leader lease. Defaults to the pod's.")
	verbosity := flag.Int("v", 0, "How much to log. 1 adds retries.")
	printVersion := flag.Bool("version", false, "Print the version and exit.")
	flag.Parse()
	if *printVersion {
		fmt.Println(buildinfo.String())
		return nil
	}
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	if opts.Patience <= 0 {
		return errors.New("--patience must be more than 0")
	}

	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.Level(-*verbosity)}))
	log.SetLogger(logger)
	klog.SetLogger(logger)

	cfg, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster: %w", err)
	}
	if managerOpts.Scheme, err = agent.NewScheme(); err != nil {
		return err
	}
	if managerOpts.Metrics, err = metricsOpts.Server(); err != nil {
		return err
	}
	leaseOpts.Apply(&managerOpts)
	mgr, err := manager.New(cfg, managerOpts)
	if err != nil {
		return fmt.Errorf("setting up: %w", err)
	}
	if err := errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("ping", healthz.Ping),
		agent.Setup(mgr, opts),
	); err != nil {
		return err
	}
	logger.Info("Starting", "version", buildinfo.String())
	return mgr.Start(signals.SetupSignalHandler())
}
