// Package sandbox runs Kubernetes clusters with OLM on one machine, with no container engine.
// docs/sandbox.md says which parts are real and which are simulated.
package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// Sandbox is one etcd and one directory, shared by any number of clusters.
type Sandbox struct {
	// Dir holds etcd's data and a directory for each cluster.
	Dir string
	// Etcd stores all the clusters.
	Etcd *kube.Etcd

	mu       sync.Mutex
	names    map[string]bool
	clusters []*Cluster
}

// New starts a sandbox with no clusters in dir, which must not have held one before. The context
// bounds only the start, here and in StartCluster: the sandbox runs until Stop.
func New(ctx context.Context, dir string) (*Sandbox, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("locating the sandbox's directory: %w", err)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the sandbox's directory: %w", err)
	}
	etcd, err := kube.StartEtcd(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("starting etcd: %w", err)
	}
	return &Sandbox{Dir: dir, Etcd: etcd, names: map[string]bool{}}, nil
}

// StartCluster starts a cluster and returns once all its parts work. Calls may be concurrent.
func (s *Sandbox) StartCluster(ctx context.Context, opts ClusterOptions) (*Cluster, error) {
	s.mu.Lock()
	taken := s.names[opts.Name]
	s.names[opts.Name] = true
	s.mu.Unlock()
	if taken {
		return nil, fmt.Errorf("the sandbox has already had a cluster named %q", opts.Name)
	}

	// The simulators keep logs of their own. Without a logger, controller-runtime prints a stack
	// trace. Only the first call counts, so a caller may set another one beforehand.
	ctrllog.SetLogger(logr.Discard())

	c := &Cluster{opts: opts}
	if err := c.start(ctx, s); err != nil {
		c.Stop()
		return nil, fmt.Errorf("cluster %s: %w", opts.Name, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clusters = append(s.clusters, c)
	return c, nil
}

// Stop ends every cluster, then etcd. Dir is left in place.
func (s *Sandbox) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range slices.Backward(s.clusters) {
		c.Stop()
	}
	s.clusters = nil
	s.Etcd.Stop()
}
