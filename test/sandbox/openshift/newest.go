package openshift

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/internal/loop"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
)

const infraSelector = kubelet.InfraLabel + "="

// Behaviour is a generation of the GitOps operator's logic.
type Behaviour string

// The behaviours. They do not depend on the installed version.
const (
	// Released is the real operator alone. It leaves the namespace's node selector as it is, and
	// is the default.
	Released Behaviour = "Released"
	// Newest adds what the development branch does to that selector. It overwrites it when
	// runOnInfra is true, and otherwise deletes it if it asks for exactly the infra nodes.
	Newest Behaviour = "Newest"
)

// SetBehaviour switches the operator's logic, with no restart.
func (s *Simulator) SetBehaviour(behaviour Behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = behaviour
	s.stopNewest()
	s.supervisor.Wake()
}

func (s *Simulator) stopNewest() {
	if s.newest != nil {
		s.newest.Stop()
		s.newest = nil
	}
}

// superviseNewest runs syncNamespace for as long as the operator does.
func (s *Simulator) superviseNewest(ctx context.Context) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.behaviour != Newest || !s.kubelet.OperatorIsActive() {
		s.stopNewest()
		return nil
	}
	if s.newest != nil {
		return nil
	}
	newest, err := loop.New(ctx, s.cluster, "newest-operator", GitopsService(), &corev1.Namespace{})
	if err != nil {
		return err
	}
	s.newest = newest
	newest.Run(func(ctx context.Context) error { return client.IgnoreNotFound(s.syncNamespace(ctx, newest.Cache)) })
	return nil
}

func (s *Simulator) syncNamespace(ctx context.Context, cache client.Reader) error {
	service, namespace := GitopsService(), &corev1.Namespace{}
	if err := cache.Get(ctx, client.ObjectKeyFromObject(service), service); err != nil {
		return err
	}
	if err := cache.Get(ctx, client.ObjectKey{Name: GitOpsNamespace}, namespace); err != nil {
		return err
	}
	runOnInfra, _, err := unstructured.NestedBool(service.Object, "spec", "runOnInfra")
	if err != nil || runOnInfra == (namespace.Annotations[NodeSelectorAnnotation] == infraSelector) {
		return err
	}
	if runOnInfra {
		metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, NodeSelectorAnnotation, infraSelector)
	} else {
		delete(namespace.Annotations, NodeSelectorAnnotation)
	}
	return s.cluster.Client.Update(ctx, namespace, client.FieldOwner("manager"))
}
