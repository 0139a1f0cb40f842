// Package hub puts the manager together.
//
// A GitOpsPolicy is resolved for each cluster (resolve), admitted (rollout), and recorded in the
// cluster's GitOpsTarget (controller). The target's spec is copied into a ManifestWork (delivery), and
// addon-framework deploys the agent in another (addon). The cluster's answer is decoded (feedback)
// and judged (status).
package hub

import (
	"context"
	"errors"
	"fmt"
	"time"

	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/addon"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/controller"
	hubmetrics "github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/metrics"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/ocmapi"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/preflight"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/lease"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/metrics"
)

// leaseName is the Lease that the chart's Role lets the manager hold, and the source of its Events.
const leaseName = "gitops-policy-manager"

// upgradeInterval is how often the manager asks an older hub whether it has been upgraded.
const upgradeInterval = 20 * time.Second

// Options configures the manager.
type Options struct {
	// Namespace holds the leader's Lease, and the policies that may apply to any cluster.
	Namespace string
	// AgentImage is the image that the agents run.
	AgentImage string
	// Objects limits the extra objects of every policy.
	Objects resolve.ObjectRules
	// LeaderElect lets several replicas run, of which one acts.
	LeaderElect bool
	// Lease has the timings of that election.
	Lease lease.Options
	// HealthProbeAddress is where /healthz and /readyz are served, or "0" for nowhere.
	HealthProbeAddress string
	// PprofAddress is where Go's profiles are served, or empty for nowhere.
	PprofAddress string
	// Metrics is where /metrics is served.
	Metrics metrics.Options
}

// Run checks the hub and then manages it, until the context ends or the lease is lost. The process
// must exit when it returns.
func Run(ctx context.Context, config *rest.Config, opts Options) error {
	metricsServer, err := opts.Metrics.Server()
	if err != nil {
		return err
	}
	served, awaitUpgrade, err := check(ctx, config)
	if err != nil {
		return err
	}
	config = ocmapi.Adapt(config, served.AddOnAPI)
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), addonv1beta1.Install(scheme)); err != nil {
		return fmt.Errorf("building the scheme: %w", err)
	}
	managerOpts := manager.Options{
		Scheme:                  scheme,
		Metrics:                 metricsServer,
		HealthProbeBindAddress:  opts.HealthProbeAddress,
		PprofBindAddress:        opts.PprofAddress,
		LeaderElection:          opts.LeaderElect,
		LeaderElectionID:        leaseName,
		LeaderElectionNamespace: opts.Namespace,
	}
	opts.Lease.Apply(&managerOpts)
	mgr, err := manager.New(config, managerOpts)
	if err != nil {
		return fmt.Errorf("creating the manager: %w", err)
	}
	err = errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		// A replica that stands by is ready too, or a rolling update could never finish.
		mgr.AddReadyzCheck("ping", healthz.Ping),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return lead(ctx, config, mgr, served, opts) })),
		mgr.Add(awaitUpgrade),
	)
	if err != nil {
		return fmt.Errorf("setting up the manager: %w", err)
	}
	return mgr.Start(ctx)
}

// check returns what the hub serves, and a runnable that fails once that has changed.
func check(ctx context.Context, config *rest.Config) (ocmapi.Hub, manager.RunnableFunc, error) {
	config = rest.CopyConfig(config)
	config.Timeout = preflight.Timeout
	clientset, err := apiextensionsclient.NewForConfig(config)
	if err != nil {
		return ocmapi.Hub{}, nil, fmt.Errorf("creating a client: %w", err)
	}
	if err := preflight.Check(ctx, clientset); err != nil {
		return ocmapi.Hub{}, nil, err
	}
	served, err := ocmapi.Discover(clientset.Discovery())
	return served, func(ctx context.Context) error {
		return served.AwaitUpgrade(ctx, clientset.Discovery(), upgradeInterval)
	}, err
}

// lead does the leader's work. The store is filled only now, so that a new leader starts from
// everything that the last one wrote.
func lead(ctx context.Context, config *rest.Config, mgr manager.Manager, served ocmapi.Hub, opts Options) error {
	log.FromContext(ctx).Info("Leading", "addOnAPI", served.AddOnAPI, "watchFeedback", served.WatchFeedback)
	s, err := store.New(config, mgr.GetScheme())
	if err != nil {
		return err
	}
	if err := s.Start(ctx); err != nil {
		return err
	}
	redeploy, err := addon.Run(ctx, s, addon.New(s, opts.Objects.Kinds, served.WatchFeedback))
	if err != nil {
		return err
	}
	// Only now, so that neither a standby nor a half-filled store reports an empty fleet.
	collector := hubmetrics.NewCollector(func() (hubmetrics.Fleet, error) { return readFleet(s) })
	if err := ctrlmetrics.Registry.Register(collector); err != nil {
		return fmt.Errorf("registering the metrics: %w", err)
	}
	return controller.Run(ctx, s, mgr.GetClient(), controller.Options{
		Namespace: opts.Namespace, Objects: opts.Objects, AgentImage: opts.AgentImage, Redeploy: redeploy, Converged: collector.Converged,
		WatchFeedback: served.WatchFeedback, FeedbackAge: served.FeedbackAge(), Events: mgr.GetEventRecorder(leaseName),
	})
}
