// Command manager runs the add-on on an Open Cluster Management hub.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/buildinfo"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

// gcPercent trades a little CPU for memory. The heap is mostly the caches of the fleet, which Go's default would double.
const gcPercent = 50

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	err := run()
	klog.Flush()
	if err != nil {
		fmt.Fprintln(os.Stderr, "manager:", err)
		os.Exit(1)
	}
}

func run() error {
	// controller-runtime has registered --kubeconfig.
	var opts hub.Options
	flag.StringVar(&opts.Namespace, "namespace", "gitops-policy-addon",
		"The manager's namespace. A GitOpsPolicy in it may apply to any cluster.")
	flag.StringVar(&opts.AgentImage, "agent-image", "gitops-policy-addon:"+strings.ReplaceAll(buildinfo.String(), "+", "_"),
		"The image that the agents run.")
	flag.BoolVar(&opts.LeaderElect, "leader-elect", false, "Act only while holding a Lease in the manager's namespace.")
	opts.Lease.AddFlags(flag.CommandLine)
	flag.StringVar(&opts.HealthProbeAddress, "health-probe-bind-address", "0", "Where to serve /healthz and /readyz. 0 turns them off.")
	flag.StringVar(&opts.PprofAddress, "pprof-bind-address", "", "Where to serve Go's profiles, to anyone who can connect. Empty turns them off.")
	opts.Metrics.AddFlags(flag.CommandLine)
	objectRules := resolve.ObjectFlags(flag.CommandLine)
	qps := flag.Int("kube-api-qps", 200, "Requests a second that each of the manager's API clients may make. Bursts may be twice that.")
	printVersion := flag.Bool("version", false, "Print the version and exit.")
	var logFlags flag.FlagSet
	klog.InitFlags(&logFlags)
	flag.Var(logFlags.Lookup("v").Value, "v", "Log verbosity.")
	flag.Parse()
	opts.Objects = objectRules()

	switch {
	case *printVersion:
		fmt.Println(buildinfo.String())
		return nil
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: the manager takes only flags", flag.Arg(0))
	case len(validation.IsDNS1123Label(opts.Namespace)) > 0:
		return fmt.Errorf("--namespace %q is not the name of a namespace", opts.Namespace)
	case opts.AgentImage == "":
		return errors.New("--agent-image must not be empty")
	case *qps < 1:
		return errors.New("--kube-api-qps must be at least 1")
	}

	log.SetLogger(klog.Background())
	restConfig, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the hub (outside a cluster, pass --kubeconfig): %w", err)
	}
	restConfig.QPS, restConfig.Burst = float32(*qps), 2**qps
	restConfig.UserAgent = "gitops-policy-manager/" + buildinfo.String()

	klog.InfoS("Starting", "version", buildinfo.String(), "namespace", opts.Namespace, "agentImage", opts.AgentImage)
	return hub.Run(signals.SetupSignalHandler(), restConfig, opts)
}
