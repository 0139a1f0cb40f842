package ocm

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/ocmapi"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm/internal/addon"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm/internal/placement"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm/internal/registration"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm/internal/work"
)

// standIn is the backend that runs inside this process.
type standIn struct {
	hub         *kube.Cluster
	controllers *controllers
	addOns      *addon.Manager
}

func startStandIn(ctx context.Context, hub *kube.Cluster) (*standIn, error) {
	// The stand-in is typed on v1beta1, like the manager.
	addOnAPI, err := ocmapi.DiscoverAddOnAPI(hub.Clientset.Discovery())
	if err != nil {
		return nil, err
	}
	s := &standIn{hub: hub}
	s.controllers = &controllers{
		hub:     hub,
		config:  ocmapi.Adapt(hub.Config, addOnAPI),
		logPath: filepath.Join(hub.Dir, "ocm-hub.log"),
		setup: func(ctx context.Context, mgr ctrl.Manager) (err error) {
			s.addOns, err = addon.Setup(ctx, mgr)
			return errors.Join(err, registration.Setup(ctx, mgr), placement.Setup(mgr))
		},
	}
	return s, s.controllers.start(ctx)
}

func (s *standIn) register(_ context.Context, c *Cluster, workKubeconfig string) (registrationAgent, workAgent agent, err error) {
	config, err := clientcmd.BuildConfigFromFlags("", workKubeconfig)
	if err != nil {
		return nil, nil, fmt.Errorf("loading the work agent's kubeconfig: %w", err)
	}
	config.QPS = -1
	return heartbeat{hub: s.hub.Client, cluster: c.Name}, &controllers{
		hub:       s.hub,
		namespace: c.Name,
		logPath:   filepath.Join(c.kube.Dir, "ocm-work-agent.log"),
		setup:     func(_ context.Context, mgr ctrl.Manager) error { return work.Setup(mgr, config) },
	}, nil
}

func (s *standIn) noticeSilence(ctx context.Context, cluster string) error {
	return setClusterConditions(ctx, s.hub.Client, cluster, metav1.Condition{
		Type: clusterv1.ManagedClusterConditionAvailable, Status: metav1.ConditionUnknown,
		Reason: "ManagedClusterLeaseUpdateStopped", Message: "The cluster has stopped reporting.",
	})
}

func (s *standIn) hold(ctx context.Context, cluster string) error {
	return s.addOns.Hold(ctx, cluster, true)
}

func (s *standIn) release(ctx context.Context, cluster string) error {
	return s.addOns.Hold(ctx, cluster, false)
}

func (s *standIn) stop() { s.controllers.stop() }

// heartbeat stands in for the registration agent. With no lease to renew, it reports only once.
type heartbeat struct {
	hub     client.Client
	cluster string
}

func (h heartbeat) start(ctx context.Context) error {
	return setClusterConditions(ctx, h.hub, h.cluster, alive()...)
}

// alive is what a registration agent says of its cluster.
func alive() []metav1.Condition {
	return []metav1.Condition{
		{Type: clusterv1.ManagedClusterConditionJoined, Status: metav1.ConditionTrue, Reason: "ManagedClusterJoined"},
		{Type: clusterv1.ManagedClusterConditionAvailable, Status: metav1.ConditionTrue, Reason: "ManagedClusterAvailable"},
	}
}

func (heartbeat) stop() {}

func setClusterConditions(ctx context.Context, hub client.Client, name string, conditions ...metav1.Condition) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		cluster := &clusterv1.ManagedCluster{}
		if err := hub.Get(ctx, client.ObjectKey{Name: name}, cluster); err != nil {
			return err
		}
		for _, condition := range conditions {
			meta.SetStatusCondition(&cluster.Status.Conditions, condition)
		}
		return hub.Status().Update(ctx, cluster)
	})
}
