package openshift

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/internal/loop"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// The label of the operators' pods, and its value for each package.
const (
	operatorLabel     = "control-plane"
	gitOpsOperator    = "gitops-operator"
	communityOperator = "argocd-operator"
)

// operator is one life of the operator's process.
type operator struct {
	pod    *corev1.Pod
	client client.Client
	loop   *loop.Loop
	newest atomic.Bool
}

func startOperator(ctx context.Context, cluster *kube.Cluster, pod *corev1.Pod, behaviour Behaviour) (*operator, error) {
	o := &operator{pod: pod, client: client.WithFieldOwner(cluster.Client, "manager")}
	kinds := []client.Object{newObject(argoCDKind), &appsv1.Deployment{}, &appsv1.StatefulSet{}, &corev1.Pod{}}
	if o.isGitOps() {
		kinds = append(kinds, GitopsService(), &corev1.Namespace{})
		// This is the only time: a GitopsService that is deleted stays gone until the next start.
		if err := o.client.Create(ctx, GitopsService()); client.IgnoreAlreadyExists(err) != nil {
			return nil, fmt.Errorf("creating the GitopsService: %w", err)
		}
	}
	var err error
	if o.loop, err = loop.New(ctx, cluster, "gitops-operator", kinds...); err != nil {
		return nil, err
	}
	o.setBehaviour(behaviour)
	o.loop.Run(func(ctx context.Context) error {
		return errors.Join(o.syncGitopsService(ctx), o.syncInstances(ctx), o.collectGarbage(ctx))
	})
	return o, nil
}

func (o *operator) setBehaviour(behaviour Behaviour) {
	o.newest.Store(behaviour == Newest)
	o.loop.Wake()
}

func (o *operator) isGitOps() bool { return o.pod.Labels[operatorLabel] == gitOpsOperator }

func (o *operator) env(name string) (value string) {
	for _, variable := range o.pod.Spec.Containers[0].Env {
		if variable.Name == name {
			value = variable.Value
		}
	}
	return value
}

func (o *operator) instances(ctx context.Context) ([]unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(argoCDKind.GroupVersion().WithKind(argoCDKind.Kind + "List"))
	err := o.loop.Cache.List(ctx, list)
	return list.Items, err
}

func (o *operator) workloads(ctx context.Context) ([]client.Object, error) {
	deployments, statefulSets := &appsv1.DeploymentList{}, &appsv1.StatefulSetList{}
	if err := errors.Join(o.loop.Cache.List(ctx, deployments), o.loop.Cache.List(ctx, statefulSets)); err != nil {
		return nil, err
	}
	var objects []client.Object
	for i := range deployments.Items {
		objects = append(objects, &deployments.Items[i])
	}
	for i := range statefulSets.Items {
		objects = append(objects, &statefulSets.Items[i])
	}
	return objects, nil
}

// collectGarbage deletes what a deleted GitopsService or ArgoCD object owned. The real garbage
// collector does too, but it takes up to 30 seconds to learn of kinds that were just installed.
func (o *operator) collectGarbage(ctx context.Context) error {
	objects, err := o.workloads(ctx)
	if err != nil {
		return err
	}
	instances, err := o.instances(ctx)
	if err != nil {
		return err
	}
	for i := range instances {
		objects = append(objects, &instances[i])
	}
	var errs []error
	for _, object := range objects {
		ref := metav1.GetControllerOf(object)
		if ref == nil || object.GetDeletionTimestamp() != nil {
			continue
		}
		var owner *unstructured.Unstructured
		switch kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind); {
		case kind == argoCDKind:
			owner = ArgoCD(object.GetNamespace(), ref.Name)
		case kind == gitopsServiceKind && o.isGitOps():
			owner = GitopsService()
		default:
			continue
		}
		if isGone(ctx, o.loop.Cache, owner, ref.UID) && isGone(ctx, o.client, owner, ref.UID) {
			errs = append(errs, o.remove(ctx, object))
		}
	}
	return errors.Join(errs...)
}

func isGone(ctx context.Context, reader client.Reader, owner *unstructured.Unstructured, uid types.UID) bool {
	live := newObject(owner.GroupVersionKind())
	err := reader.Get(ctx, client.ObjectKeyFromObject(owner), live)
	return client.IgnoreNotFound(err) == nil && live.GetUID() != uid
}

// remove deletes an object, unless it has changed since it was read.
func (o *operator) remove(ctx context.Context, object client.Object) error {
	return client.IgnoreNotFound(o.client.Delete(ctx, object, client.Preconditions{ResourceVersion: new(object.GetResourceVersion())}))
}

func ownedBy(owner *unstructured.Unstructured) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
}
