package fleet

import (
	"context"
	"errors"
	"fmt"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// The names of the two programs' Deployments, ServiceAccounts and Leases.
const (
	ManagerName = "gitops-policy-manager"
	AgentName   = "gitops-policy-agent"
)

// RolledOut checks that a Deployment of one replica has only a ready pod of its present template.
func RolledOut(d *appsv1.Deployment) error {
	return errors.Join(
		Expect("observedGeneration", d.Status.ObservedGeneration, d.Generation),
		Expect("replicas", d.Status.Replicas, 1),
		Expect("updatedReplicas", d.Status.UpdatedReplicas, 1),
		Expect("readyReplicas", d.Status.ReadyReplicas, 1),
	)
}

// AwaitNoAgent waits until a cluster has no work on the hub, and no agent.
func (f *Fleet) AwaitNoAgent(ctx context.Context, c *Cluster) error {
	return kube.Await(ctx, Timeout, "the agent to leave "+c.Name, func(ctx context.Context) error {
		var works workv1.ManifestWorkList
		var pods corev1.PodList
		if err := errors.Join(
			f.Hub.Client.List(ctx, &works, client.InNamespace(c.Name)),
			c.Client.List(ctx, &pods, client.MatchingLabels{"app.kubernetes.io/name": AgentName}),
		); err != nil {
			return err
		}
		return errors.Join(Expect("the number of works", len(works.Items), 0), Expect("the number of pods", len(pods.Items), 0))
	})
}

// GitOpsObjects identifies what makes up GitOps on a cluster. Pods are among them, so two equal
// answers also mean that nothing was restarted. A part that is missing or terminating is an error.
func (c *Cluster) GitOpsObjects(ctx context.Context) ([]string, error) {
	var objects []string
	add := func(namespace string, list client.ObjectList) error {
		if err := c.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return err
		}
		if meta.LenList(list) == 0 {
			return fmt.Errorf("the %T of %s on %s is empty", list, namespace, c.Name)
		}
		return meta.EachListItem(list, func(item runtime.Object) error {
			object, err := meta.Accessor(item)
			if err != nil {
				return err
			}
			name := fmt.Sprintf("%T %s/%s %s", item, namespace, object.GetName(), object.GetUID())
			if object.GetDeletionTimestamp() != nil {
				return fmt.Errorf("%s on %s is terminating", name, c.Name)
			}
			objects = append(objects, name)
			return nil
		})
	}
	err := errors.Join(
		add(v1alpha1.DefaultOperatorNamespace, &operatorsv1.OperatorGroupList{}),
		add(v1alpha1.DefaultOperatorNamespace, &operatorsv1alpha1.SubscriptionList{}),
		add(v1alpha1.DefaultOperatorNamespace, &operatorsv1alpha1.ClusterServiceVersionList{}),
		add(v1alpha1.DefaultOperatorNamespace, &corev1.ConfigMapList{}),
		add(v1alpha1.DefaultOperatorNamespace, &corev1.PodList{}),
		add(v1alpha1.DefaultArgoCD, &corev1.PodList{}),
	)
	return objects, err
}
