// Package openshift simulates what the add-on and the GitOps operator meet on OpenShift: its APIs,
// its router and its node-selector admission. It also adds to the real operator one behaviour of
// the operator's development branch.
package openshift

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/internal/loop"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
)

// Simulator is the simulation on one cluster.
type Simulator struct {
	cluster  *kube.Cluster
	kubelet  *kubelet.Kubelet
	platform *platform
	// supervisor starts and stops newest.
	supervisor *loop.Loop

	mu        sync.Mutex
	behaviour Behaviour
	newest    *loop.Loop
}

// Start runs the simulation until Stop, on a cluster that has the CRDs of CRDPaths.
func Start(ctx context.Context, cluster *kube.Cluster, nodes *kubelet.Kubelet) (*Simulator, error) {
	s := &Simulator{cluster: cluster, kubelet: nodes, behaviour: Released}
	var err error
	if s.supervisor, err = loop.New(ctx, cluster, "openshift", &corev1.Pod{}); err != nil {
		return nil, err
	}
	if s.platform, err = startPlatform(ctx, cluster); err != nil {
		s.supervisor.Stop()
		return nil, fmt.Errorf("simulating OpenShift: %w", err)
	}
	s.supervisor.Run(s.superviseNewest)
	return s, nil
}

// Suspend keeps the operator from reconciling until the returned function is called, which counts
// as a restart. Meanwhile its pod stays ready and its webhook answers.
func (s *Simulator) Suspend() (resume func()) {
	set := func(standby bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.kubelet.SetStandby(standby)
		s.stopNewest()
		s.supervisor.Wake()
	}
	set(true)
	return func() { set(false) }
}

// Reset goes back to Released, and to no default node selector.
func (s *Simulator) Reset(ctx context.Context) error {
	s.SetBehaviour(Released)
	return s.SetDefaultNodeSelector(ctx, "")
}

// Stop ends the simulation.
func (s *Simulator) Stop() {
	s.supervisor.Stop()
	s.SetBehaviour(Released)
	s.platform.stop()
}
