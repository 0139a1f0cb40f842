// Package controller holds the manager's four loops. Each gathers from the store, lets a pure
// package decide, and writes what changed.
//
// The policy loop runs for a policy and its clusters. It is the only writer of a GitOpsTarget's spec
// and of a GitOpsPolicy's status and history. The approval loop writes the status of a GitOpsApproval. The delivery loop copies one cluster's target into its
// ManifestWork. The cluster loop records what one cluster answered. It is the only writer of a
// GitOpsTarget's status and of our conditions on the add-on.
package controller

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
)

const (
	// parallelWrites bounds the requests that each loop has in flight. At 30 ms a write, it is enough for the
	// default rate limit. More would only queue in a busy API server, ahead of any withdrawal.
	parallelWrites = 6
	minRetryDelay  = 100 * time.Millisecond
	maxRetryDelay  = time.Minute
)

// Options configures the loops. Its functions are called concurrently.
type Options struct {
	// Namespace is the manager's. A policy in it may apply to any cluster.
	Namespace string
	// Objects limits the extra objects of every policy.
	Objects resolve.ObjectRules
	// AgentImage is the image that the agents are to run.
	AgentImage string
	// FeedbackAge is how old a cluster's report may be when it reaches this hub.
	FeedbackAge time.Duration
	// WatchFeedback means that the hub lets a ManifestWork ask for feedback as it changes.
	WatchFeedback bool
	// Redeploy is called for each cluster whose agent's ManifestWork has to be rendered again.
	Redeploy func(cluster string)
	// Events records Events on policies.
	Events events.EventRecorder
	// Converged is called once for each cluster that becomes Ready on a new revision.
	Converged func(policy v1alpha1.PolicyReference, took time.Duration)
}

// Run runs the loops on a started store until the context ends.
func Run(ctx context.Context, s *store.Store, c client.Client, opts Options) error {
	failures := &deliveryFailures{messages: map[string]string{}}
	deliveries := &deliveryReconciler{cache: s, works: s.WorkClient.WorkV1(), watchFeedback: opts.WatchFeedback, failures: failures}
	clusters := &clusterReconciler{
		cache: s, client: c, failures: failures, converged: opts.Converged, feedbackAge: opts.FeedbackAge, now: time.Now,
	}
	clusters.refreshAll(ctx, s.Targets.GetStore().ListKeys())

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return runPolicies(ctx, s, c, opts) })
	group.Go(func() error {
		return run(ctx, "delivery", parallelWrites, deliveries, deliverySources(s, opts.Redeploy))
	})
	group.Go(func() error { return run(ctx, "cluster", parallelWrites, clusters, clusters.sources(s)) })
	group.Go(func() error {
		return run(ctx, "approval", 1, &approvalReconciler{cache: s, client: c, admission: s.Admission}, approvalSources(s))
	})
	return group.Wait()
}

func run[K comparable](ctx context.Context, name string, workers int, r reconcile.TypedReconciler[K], sources []source.TypedSource[K]) error {
	loop, err := controller.NewTypedUnmanaged(name, controller.TypedOptions[K]{
		Reconciler:              r,
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[K](minRetryDelay, maxRetryDelay),
		UsePriorityQueue:        new(true),
		Logger:                  log.FromContext(ctx),
	})
	if err != nil {
		return fmt.Errorf("creating the %s controller: %w", name, err)
	}
	for _, s := range sources {
		if err := loop.Watch(s); err != nil {
			return fmt.Errorf("adding a watch to the %s controller: %w", name, err)
		}
	}
	if err := loop.Start(ctx); err != nil {
		return fmt.Errorf("running the %s controller: %w", name, err)
	}
	return nil
}

// isRetryable reports whether a write failed only because the store was behind the API server, or the
// cluster's namespace is going away. That calls for another look, and is not worth a log line.
func isRetryable(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) ||
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// finish turns the outcome of a pass into controller-runtime's terms.
func finish(again time.Duration, err error) (reconcile.Result, error) {
	switch {
	case err == nil:
		return reconcile.Result{RequeueAfter: again}, nil
	case isRetryable(err):
		return reconcile.Result{RequeueAfter: time.Second}, nil
	default:
		return reconcile.Result{}, err
	}
}

// firstRealError returns the first real failure, else any lost race, else nil.
func firstRealError(errs []error) error {
	var race error
	for _, err := range errs {
		if isRetryable(err) {
			race = err
		} else if err != nil {
			return err
		}
	}
	return race
}
