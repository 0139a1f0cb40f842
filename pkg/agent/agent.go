// Package agent is the controller that runs on a managed cluster. This package is the loop: it runs each concern,
// makes or only reports the writes that the concern returns, and writes the status.
//
// Each concern has its own package, in which the gather*.go files read a snapshot of the cluster, and the other files
// decide from that snapshot with no client.
package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/compliance"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/knownkinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/metrics"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

// Name is the agent's field manager, event source and leader lease.
const Name = pass.AgentName

const (
	// DefaultPatience is the default of [Options.Patience].
	DefaultPatience = 10 * time.Minute

	passTimeout = 2 * time.Minute
	minBackoff  = 50 * time.Millisecond
	maxBackoff  = time.Minute
)

// Options are the agent's settings.
type Options struct {
	// Patience is how long an install or a restart may take before it counts as stuck.
	Patience time.Duration
	// ObjectKinds are the kinds that a policy's objects may have.
	ObjectKinds kinds.List
	// Identity is what the agent reports about itself.
	Identity v1alpha1.AgentInfo
}

// NewScheme returns a scheme with every kind that the agent reads.
func NewScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(
		corev1.AddToScheme(scheme),
		appsv1.AddToScheme(scheme),
		authorizationv1.AddToScheme(scheme),
		coordinationv1.AddToScheme(scheme),
		operatorsv1.AddToScheme(scheme),
		operatorsv1alpha1.AddToScheme(scheme),
		foreign.AddToScheme(scheme),
		compliance.AddToScheme(scheme),
		v1alpha1.AddToScheme(scheme),
	)
}

// reconciler has only one key to reconcile, so only one worker runs at a time and its state needs no lock.
type reconciler struct {
	Options
	client   client.Client
	watches  *watch.Set
	recorder events.EventRecorder
	metrics  *metrics.Collector
	fights   fights
	newCRDs  newCRDs
	concerns []concern
	// done are the writes of the current pass that are not in an Event yet.
	done []action.Action
	// statusWritten is when this process last wrote the status.
	statusWritten time.Time
	// stale counts the passes that have ended in [pass.ErrStale] since the last successful one.
	stale int
	// staleCounted is when stale was last incremented.
	staleCounted time.Time
	// nextOffer is when to check the Policy framework's rights again.
	nextOffer time.Time
}

// Setup adds the agent's controller to a manager whose scheme is from [NewScheme].
func Setup(mgr manager.Manager, opts Options) error {
	c, err := client.NewWithWatch(mgr.GetConfig(), client.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: knownkinds.Mapper{RESTMapper: mgr.GetRESTMapper()},
	})
	if err != nil {
		return fmt.Errorf("creating a client: %w", err)
	}
	r := &reconciler{Options: opts, client: client.WithFieldOwner(c, Name), recorder: mgr.GetEventRecorder(Name), metrics: metrics.NewCollector()}
	if err := ctrlmetrics.Registry.Register(r.metrics); err != nil {
		return fmt.Errorf("registering the metrics: %w", err)
	}
	// The discovery client has a default timeout of about half a minute.
	server, err := discovery.NewDiscoveryClientForConfig(mgr.GetConfig())
	if err != nil {
		return fmt.Errorf("creating a discovery client: %w", err)
	}
	r.concerns = r.newConcerns(server)
	if err := mgr.Add(manager.RunnableFunc(r.reportStop)); err != nil {
		return err
	}
	ctrl, err := controller.New("gitopsinstall", mgr, controller.Options{
		Reconciler:            r,
		ReconciliationTimeout: passTimeout,
		RateLimiter:           workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minBackoff, maxBackoff),
	})
	if err != nil {
		return fmt.Errorf("creating the controller: %w", err)
	}
	return ctrl.Watch(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		enqueue := func() {
			queue.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: v1alpha1.InstallName}})
		}
		r.watches = watch.NewSet(c, trim, enqueue)
		enqueue()
		return nil
	}))
}
