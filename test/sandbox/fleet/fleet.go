// Package fleet starts an OCM hub and its managed clusters in a sandbox, and installs the add-on's
// chart on it. The end-to-end tests and the demo share it.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

var schemes = []func(*runtime.Scheme) error{ocm.AddToScheme, v1alpha1.AddToScheme}

// Options describes a fleet.
type Options struct {
	// Dir receives all data and logs. It must not have held a fleet before.
	Dir string
	// Clusters are the managed clusters.
	Clusters []ClusterSpec
	// Catalog is what the clusters offer at the start. It defaults to the [InitialCatalog].
	Catalog *olm.Catalog
	// OldOCM gives the fleet the CRDs of the oldest supported hub: see [ocm.WriteOldCRDs].
	OldOCM bool
	// Audit records every request to the hub.
	Audit bool
	// Progress, if set, is told of each step of the start, one call at a time.
	Progress func(step string)
}

// Fleet is a running hub and its managed clusters.
type Fleet struct {
	// Dir holds a directory of logs and kubeconfigs for each cluster.
	Dir string
	// Hub is the hub cluster.
	Hub *sandbox.Cluster
	// OCM is OCM's side of the hub.
	OCM *ocm.Hub
	// Clusters are the managed clusters, in the order of Options.Clusters.
	Clusters []*Cluster

	sandbox    *sandbox.Sandbox
	progress   func(string)
	progressMu sync.Mutex
}

// Start returns a fleet whose clusters have joined the hub and offer their catalog. The
// chart is not installed yet. The fleet runs until Stop; ctx bounds only its start.
//
// From then on, what Kubernetes libraries log in this process goes to a file in the fleet's directory.
func Start(ctx context.Context, opts Options) (*Fleet, error) {
	f := &Fleet{progress: opts.Progress}
	if err := f.start(ctx, opts); err != nil {
		f.Stop()
		return nil, fmt.Errorf("starting the fleet: %w", err)
	}
	return f, nil
}

func (f *Fleet) start(ctx context.Context, opts Options) (err error) {
	if _, err := ocm.BinDir(); err != nil {
		return err
	}
	for _, program := range []string{"manager", "agent"} {
		f.report("building the " + program)
		if _, err := tools.Program(ctx, program); err != nil {
			return err
		}
	}
	if f.sandbox, err = sandbox.New(ctx, opts.Dir); err != nil {
		return err
	}
	f.Dir = f.sandbox.Dir
	if err := redirectLogs(filepath.Join(f.Dir, "libraries.log")); err != nil {
		return err
	}
	writeCRDs := ocm.WriteCRDs
	if opts.OldOCM {
		writeCRDs = ocm.WriteOldCRDs
	}
	crds, err := writeCRDs(ctx, filepath.Join(f.Dir, "ocm-crds"))
	if err != nil {
		return err
	}

	f.report("starting the control planes")
	steps := []func() error{func() error { return f.startHub(ctx, opts, crds) }}
	for _, spec := range opts.Clusters {
		c := &Cluster{Name: spec.Name, spec: spec}
		f.Clusters = append(f.Clusters, c)
		if !spec.isHub() {
			steps = append(steps, func() error { return f.startCluster(ctx, c, crds) })
		}
	}
	if err := together(steps); err != nil {
		return err
	}
	catalog := cmp.Or(opts.Catalog, new(InitialCatalog()))
	return f.each(func(c *Cluster) error { return f.join(ctx, c, *catalog) })
}

func (f *Fleet) startHub(ctx context.Context, opts Options, crds ocm.CRDs) (err error) {
	options := sandbox.ClusterOptions{AddToScheme: schemes}
	if i := slices.IndexFunc(opts.Clusters, ClusterSpec.isHub); i >= 0 {
		options = opts.Clusters[i].options(crds)
	}
	options.Name, options.Audit, options.CRDPaths = "hub", opts.Audit, append(options.CRDPaths, crds.Hub)
	if f.Hub, err = f.sandbox.StartCluster(ctx, options); err != nil {
		return err
	}
	if f.OCM, err = ocm.Start(ctx, f.Hub.Cluster); err != nil {
		return err
	}
	f.report("the hub is up")
	return nil
}

// Cluster returns the managed cluster of that name, or nil.
func (f *Fleet) Cluster(name string) *Cluster {
	if i := slices.IndexFunc(f.Clusters, func(c *Cluster) bool { return c.Name == name }); i >= 0 {
		return f.Clusters[i]
	}
	return nil
}

// Stop ends every process of the fleet. Dir is left in place.
func (f *Fleet) Stop() {
	if f.OCM != nil {
		f.OCM.Stop()
	}
	if f.sandbox != nil {
		f.sandbox.Stop()
	}
}

func (f *Fleet) report(step string) {
	f.progressMu.Lock()
	defer f.progressMu.Unlock()
	if f.progress != nil {
		f.progress(step)
	}
}

// each runs a step for all managed clusters at once.
func (f *Fleet) each(step func(*Cluster) error) error {
	var steps []func() error
	for _, c := range f.Clusters {
		steps = append(steps, func() error { return step(c) })
	}
	return together(steps)
}

func together(steps []func() error) error {
	errs := make([]error, len(steps))
	var group sync.WaitGroup
	for i, step := range steps {
		group.Go(func() { errs[i] = step() })
	}
	group.Wait()
	return errors.Join(errs...)
}

// redirectLogs leaves the file open, since the loggers last as long as the process.
func redirectLogs(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return fmt.Errorf("creating a log: %w", err)
	}
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(file)))
	klog.SetLogger(logger)
	ctrl.SetLogger(logger)
	return nil
}
