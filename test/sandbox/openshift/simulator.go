// Package openshift simulates what the add-on meets on OpenShift: the platform's node-selector
// admission, and the GitOps operator with its habit of undoing outside changes.
package openshift

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/internal/loop"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// Behaviour is a generation of the GitOps operator's logic.
type Behaviour string

// The behaviours. They do not depend on the installed version.
const (
	// Released is GitOps 1.19 to 1.21. It puts runOnInfra in pod templates, and leaves the
	// namespace's node selector alone. It is the default.
	Released Behaviour = "Released"
	// Newest is the development branch. It puts runOnInfra in the namespace's node selector, which
	// it overwrites or deletes, and it strips template annotations from more workloads.
	Newest Behaviour = "Newest"
)

// Options says what to simulate.
type Options struct {
	// Platform makes the cluster an OpenShift one. The operator is simulated either way.
	Platform bool
}

// Simulator is the simulation on one cluster.
type Simulator struct {
	cluster  *kube.Cluster
	platform *platform
	loop     *loop.Loop

	mu        sync.Mutex
	behaviour Behaviour
	suspended bool
	operator  *operator
}

// Start runs the simulation until Stop. The operator acts only while a pod that OLM made for it is ready.
func Start(ctx context.Context, cluster *kube.Cluster, opts Options) (*Simulator, error) {
	s := &Simulator{cluster: cluster, behaviour: Released}
	var err error
	if s.loop, err = loop.New(ctx, cluster, "openshift", &corev1.Pod{}); err != nil {
		return nil, err
	}
	if opts.Platform {
		if s.platform, err = startPlatform(ctx, cluster); err != nil {
			s.Stop()
			return nil, fmt.Errorf("simulating OpenShift: %w", err)
		}
	}
	s.loop.Run(s.superviseOperator)
	return s, nil
}

// SetBehaviour switches the operator's logic, with effect at once and with no restart.
func (s *Simulator) SetBehaviour(behaviour Behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = behaviour
	if s.operator != nil {
		s.operator.setBehaviour(behaviour)
	}
}

// Suspend stops the operator, whatever its pod says, until the returned function is called.
// That counts as a restart.
func (s *Simulator) Suspend() (resume func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.suspended = true
	s.stopOperator()
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.suspended = false
		s.loop.Wake()
	}
}

// Reset goes back to Released, and to no default node selector.
func (s *Simulator) Reset(ctx context.Context) error {
	s.SetBehaviour(Released)
	if s.platform == nil {
		return nil
	}
	return s.SetDefaultNodeSelector(ctx, "")
}

// Stop ends the simulation.
func (s *Simulator) Stop() {
	s.loop.Stop()
	s.Suspend()
	if s.platform != nil {
		s.platform.stop()
	}
}

func (s *Simulator) stopOperator() {
	if s.operator != nil {
		s.operator.loop.Stop()
		s.operator = nil
	}
}

// superviseOperator runs the operator for one ready pod. As with leader election, that pod keeps
// the job for as long as it is ready.
func (s *Simulator) superviseOperator(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := &corev1.PodList{}
	if err := s.loop.Cache.List(ctx, list, client.HasLabels{operatorLabel}); err != nil {
		return err
	}
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return !isReadyOperator(&pod) })
	if s.operator != nil && slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.UID == s.operator.pod.UID }) {
		return nil
	}
	s.stopOperator()
	if s.suspended || len(pods) == 0 {
		return nil
	}
	// A pod that lingers in the cache must not bring back what was removed with it.
	pod := &corev1.Pod{}
	err := s.cluster.Client.Get(ctx, client.ObjectKeyFromObject(&pods[0]), pod)
	if err != nil || !isReadyOperator(pod) {
		return client.IgnoreNotFound(err)
	}
	s.operator, err = startOperator(ctx, s.cluster, pod, s.behaviour)
	return err
}

func isReadyOperator(pod *corev1.Pod) bool {
	flavour := pod.Labels[operatorLabel]
	return (flavour == gitOpsOperator || flavour == communityOperator) && pod.DeletionTimestamp == nil &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
}
