// Command gitopsoperator runs the reconcilers of the OpenShift GitOps operator, or those of the
// community Argo CD operator alone, as a local process. It stands in for their own main packages,
// which listen on every interface and include a controller for Argo Rollouts.
package main

import (
	"flag"
	"fmt"
	"net/netip"
	"os"

	argov1beta1 "github.com/argoproj-labs/argocd-operator/api/v1beta1"
	"github.com/argoproj-labs/argocd-operator/pkg/cacheutils"
	"github.com/redhat-developer/gitops-operator/controllers/util"
	"go.uber.org/zap/zapcore"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

type options struct {
	community, standby, leaderElect bool
	metrics, probes, webhookCerts   string
	webhook                         netip.AddrPort
}

func main() {
	var o options
	flag.BoolVar(&o.community, "community", false, "Run the community operator, which has no GitopsService and no default instance.")
	flag.BoolVar(&o.standby, "standby", false, "Serve the webhook and the probes, and reconcile nothing.")
	flag.BoolVar(&o.leaderElect, "leader-elect", false, "Reconcile only while holding a Lease in POD_NAMESPACE.")
	flag.StringVar(&o.metrics, "metrics-bind-address", "0", "Where to serve metrics.")
	flag.StringVar(&o.probes, "health-probe-bind-address", "0", "Where to serve /healthz and /readyz.")
	flag.TextVar(&o.webhook, "webhook-bind-address", netip.MustParseAddrPort("127.0.0.1:9443"), "Where to serve the conversion webhook.")
	flag.StringVar(&o.webhookCerts, "webhook-cert-dir", "", "The directory with the webhook's tls.crt and tls.key.")
	flag.Parse()
	ctrl.SetLogger(zap.New(zap.ConsoleEncoder(), zap.StacktraceLevel(zapcore.PanicLevel)))
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(o options) error {
	// The reconcilers read what this finds, such as the Route API, when they are set up.
	if err := util.InspectCluster(); err != nil {
		return fmt.Errorf("inspecting the cluster: %w", err)
	}
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	stripped := cache.ByObject{Transform: cacheutils.StripDataFromSecretOrConfigMapTransform()}
	connection := ctrl.GetConfigOrDie()
	// This is the field manager of the real program.
	connection.UserAgent = "manager"
	mgr, err := ctrl.NewManager(connection, ctrl.Options{
		Scheme:                 scheme,
		Cache:                  cache.Options{ByObject: map[client.Object]cache.ByObject{&corev1.Secret{}: stripped, &corev1.ConfigMap{}: stripped}},
		Controller:             config.Controller{SkipNameValidation: new(true)},
		Metrics:                metrics.Options{BindAddress: o.metrics},
		HealthProbeBindAddress: o.probes,
		WebhookServer:          webhook.NewServer(webhook.Options{Host: o.webhook.Addr().String(), Port: int(o.webhook.Port()), CertDir: o.webhookCerts}),
		// Like the real operator, it keeps its Lease when it stops, so a successor waits for that to expire.
		LeaderElection:          o.leaderElect && !o.standby,
		LeaderElectionID:        "gitops-operator",
		LeaderElectionNamespace: os.Getenv("POD_NAMESPACE"),
	})
	if err != nil {
		return err
	}
	if isTrue("ENABLE_CONVERSION_WEBHOOK") {
		if err := (&argov1beta1.ArgoCD{}).SetupWebhookWithManager(mgr); err != nil {
			return err
		}
	}
	if !o.standby {
		if err := addReconcilers(mgr, o.community); err != nil {
			return err
		}
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	if err := mgr.AddReadyzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
