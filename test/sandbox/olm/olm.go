// Package olm runs the real Operator Lifecycle Manager as local processes, on catalogs that a
// test describes.
package olm

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/internal/loop"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	// Namespace is OLM's own namespace.
	Namespace = "olm"
	// GlobalOperatorGroup is the all-namespaces OperatorGroup in OLM.OperatorsNamespace.
	GlobalOperatorGroup = "global-operators"
	// PlanRetryTimeout is how long OLM retries a step before the plan fails. Its default is a minute.
	PlanRetryTimeout = 10 * time.Second

	// user is who OLM's programs are to the API server.
	user         = "olm"
	startTimeout = 3 * time.Minute
)

const baseObjects = `
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: %[2]s}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: %[3]s}}
---
{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {namespace: %[3]s, name: %[4]s}}
---
{apiVersion: operators.coreos.com/v1, kind: OLMConfig, metadata: {name: cluster}}
`

// Options describes an installation of OLM.
type Options struct {
	// OpenShift uses OpenShift's names for the namespaces, instead of upstream's.
	OpenShift bool
}

// OLM is a running installation.
type OLM struct {
	// CatalogNamespace holds the catalogs that all namespaces see: "openshift-marketplace" on
	// OpenShift, and "olm" elsewhere.
	CatalogNamespace string
	// OperatorsNamespace has GlobalOperatorGroup: "openshift-operators" on OpenShift, and
	// "operators" elsewhere.
	OperatorsNamespace string
	// Operator is the process that installs CSVs. A test may pause it.
	Operator *process.Process
	// CatalogOperator is the process that resolves Subscriptions and runs plans. A test may pause it.
	CatalogOperator *process.Process

	cluster       *kube.Cluster
	packageServer *process.Process
	resync        *loop.Loop
	staleRuns     *kube.Webhook
	// packagePort is the package server's port. Nothing listens on deadPort.
	packagePort, deadPort int

	mu         sync.Mutex
	packageAPI PackageAPI
	servers    map[client.ObjectKey]*process.Process
}

// CRDDir returns the directory of OLM's CRDs. They have to be installed before the
// controller-manager starts, or its garbage collector is late to learn of them.
func CRDDir(ctx context.Context) (string, error) {
	dir, err := tools.ToolModuleDir(ctx, "github.com/operator-framework/operator-lifecycle-manager")
	if err != nil {
		return "", fmt.Errorf("locating OLM's CRDs: %w", err)
	}
	return filepath.Join(dir, "deploy", "chart", "crds"), nil
}

// Start runs OLM on a cluster that has the CRDs of CRDDir.
func Start(ctx context.Context, cluster *kube.Cluster, opts Options) (*OLM, error) {
	o := &OLM{
		CatalogNamespace:   Namespace,
		OperatorsNamespace: "operators",
		cluster:            cluster,
		servers:            map[client.ObjectKey]*process.Process{},
	}
	if opts.OpenShift {
		o.CatalogNamespace, o.OperatorsNamespace = "openshift-marketplace", "openshift-operators"
	}
	if err := o.start(ctx); err != nil {
		o.Stop()
		return nil, fmt.Errorf("starting OLM: %w", err)
	}
	return o, nil
}

func (o *OLM) start(ctx context.Context) error {
	if err := o.applyBaseObjects(ctx); err != nil {
		return err
	}
	if err := o.refuseStaleRuns(ctx); err != nil {
		return err
	}
	kubeconfig, err := o.cluster.UserKubeconfig(user, "system:masters")
	if err != nil {
		return err
	}
	env := []string{"KUBECONFIG=" + kubeconfig}
	if o.Operator, err = process.StartTool("olm", o.cluster.Dir, env,
		"--namespace="+Namespace, "--writeStatusName=", "--writePackageServerStatusName="); err != nil {
		return err
	}
	if o.CatalogOperator, err = process.StartTool("catalog", o.cluster.Dir, env,
		"--namespace="+o.CatalogNamespace, "--writeStatusName=", "--install-plan-retry-timeout="+PlanRetryTimeout.String()); err != nil {
		return err
	}
	if err := o.startPackageServer(ctx, kubeconfig); err != nil {
		return err
	}
	if err := o.startResync(ctx); err != nil {
		return err
	}
	return o.awaitOperator(ctx)
}

func (o *OLM) applyBaseObjects(ctx context.Context) error {
	return o.cluster.Apply(ctx, "---"+fmt.Sprintf(baseObjects, Namespace, o.CatalogNamespace, o.OperatorsNamespace, GlobalOperatorGroup))
}

func (o *OLM) awaitOperator(ctx context.Context) error {
	return o.Operator.Await(ctx, startTimeout, func(ctx context.Context) error {
		group := &operatorsv1.OperatorGroup{}
		if err := o.cluster.Client.Get(ctx, client.ObjectKey{Namespace: o.OperatorsNamespace, Name: GlobalOperatorGroup}, group); err != nil {
			return err
		}
		if len(group.Status.Namespaces) == 0 {
			return errors.New("the global OperatorGroup has no status")
		}
		return nil
	})
}

// Reset stops serving catalogs, revives OLM's processes, and restores the package API and the
// objects that OLM starts with. It deletes nothing from the cluster.
func (o *OLM) Reset(ctx context.Context) error {
	o.stopCatalogs()
	for _, p := range []*process.Process{o.Operator, o.CatalogOperator, o.packageServer} {
		if err := errors.Join(p.Start(), p.Resume()); err != nil {
			return fmt.Errorf("reviving OLM: %w", err)
		}
	}
	if err := o.applyBaseObjects(ctx); err != nil {
		return err
	}
	if err := o.SetPackageAPI(ctx, PackageAPIPresent); err != nil {
		return err
	}
	return o.awaitOperator(ctx)
}

// Stop ends OLM's processes and the catalogs' servers.
func (o *OLM) Stop() {
	if o.resync != nil {
		o.resync.Stop()
	}
	for _, p := range []*process.Process{o.Operator, o.CatalogOperator, o.packageServer} {
		if p != nil {
			p.Kill()
		}
	}
	o.staleRuns.Stop()
	o.stopCatalogs()
}

func (o *OLM) stopCatalogs() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, server := range o.servers {
		server.Kill()
	}
	clear(o.servers)
}
