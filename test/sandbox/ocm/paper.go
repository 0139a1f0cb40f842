package ocm

import (
	"context"
	"fmt"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm/internal/work"
)

// JoinOnPaper creates an available ManagedCluster and its namespace on a hub, with no cluster
// behind them.
func JoinOnPaper(ctx context.Context, hub *kube.Cluster, opts JoinOptions) error {
	if err := hub.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: opts.Name}}); err != nil {
		return fmt.Errorf("creating the namespace of %s: %w", opts.Name, err)
	}
	managed := opts.managedCluster()
	managed.Finalizers = []string{clusterv1.ManagedClusterFinalizer}
	if err := hub.Client.Create(ctx, managed); err != nil {
		return fmt.Errorf("creating ManagedCluster %s: %w", opts.Name, err)
	}
	// A hub that runs already writes to the new cluster too, which would fail an update.
	patch := client.MergeFrom(managed.DeepCopy())
	accepted := metav1.Condition{Type: clusterv1.ManagedClusterConditionHubAccepted, Status: metav1.ConditionTrue, Reason: "HubClusterAdminAccepted"}
	for _, condition := range append(alive(), accepted) {
		meta.SetStatusCondition(&managed.Status.Conditions, condition)
	}
	return hub.Client.Status().Patch(ctx, managed, patch)
}

// EchoWorks plays the work agent of the clusters made by JoinOnPaper. Each generation of each ManifestWork is
// reported as applied, with the feedback of its objects once act has given them a status.
func (h *Hub) EchoWorks(ctx context.Context, act func(*unstructured.Unstructured) error) (stop func(), err error) {
	c := &controllers{
		hub:     h.kube,
		logPath: filepath.Join(h.kube.Dir, "ocm-work-echo.log"),
		setup:   func(_ context.Context, mgr ctrl.Manager) error { return work.SetupEcho(mgr, act) },
	}
	return c.stop, c.start(ctx)
}
