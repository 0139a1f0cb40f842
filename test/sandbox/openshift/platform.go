package openshift

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/internal/loop"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

const (
	platformTimeout = time.Minute

	configObjects = `
apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata: {name: version}
status: {desired: {version: 4.21.0}}
---
apiVersion: config.openshift.io/v1
kind: Authentication
metadata: {name: cluster}
---
apiVersion: config.openshift.io/v1
kind: APIServer
metadata: {name: cluster}
---`

	schedulerConfig = `
apiVersion: config.openshift.io/v1
kind: Scheduler
metadata: {name: cluster}
spec: {defaultNodeSelector: %q}
`
)

var schedulerKind = schema.GroupVersionKind{Group: "config.openshift.io", Version: "v1", Kind: "Scheduler"}

// platform has OpenShift's configuration, its admission webhook and its router.
type platform struct {
	cluster *kube.Cluster
	loop    *loop.Loop
	webhook *kube.Webhook
	called  atomic.Bool
}

func startPlatform(ctx context.Context, cluster *kube.Cluster) (*platform, error) {
	err := cluster.Apply(ctx, configObjects+fmt.Sprintf(schedulerConfig, ""))
	if err != nil {
		return nil, err
	}
	p := &platform{cluster: cluster}
	if p.loop, err = loop.New(ctx, cluster, "platform", &corev1.Namespace{}, newObject(schedulerKind), newObject(routeKind)); err != nil {
		return nil, err
	}
	if err := p.serve(ctx); err != nil {
		p.stop()
		return nil, fmt.Errorf("starting the admission webhook: %w", err)
	}
	p.loop.Run(p.admitRoutes)
	return p, nil
}

func (p *platform) serve(ctx context.Context) (err error) {
	if p.webhook, err = p.cluster.ServeWebhook(p); err != nil {
		return err
	}
	err = p.cluster.Client.Create(ctx, &admissionregistrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "pod-node-environment"},
		Webhooks: []admissionregistrationv1.MutatingWebhook{{
			Name:                    "pod-node-environment.scheduling.openshift.io",
			AdmissionReviewVersions: []string{"v1"},
			SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
			TimeoutSeconds:          new(int32(30)),
			ClientConfig:            p.webhook.ClientConfig,
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create},
				Rule:       admissionregistrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
		}},
	})
	if err != nil {
		return err
	}
	return kube.Await(ctx, platformTimeout, "the API server to call it", func(ctx context.Context) error {
		err := p.cluster.Client.Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: "probe"},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}},
		}, client.DryRunAll)
		if err == nil && !p.called.Load() {
			return errors.New("a pod was admitted without it")
		}
		return err
	})
}

func (p *platform) stop() {
	p.loop.Stop()
	p.webhook.Stop()
}

// SetDefaultNodeSelector sets the selector for namespaces that have none of their own.
func (s *Simulator) SetDefaultNodeSelector(ctx context.Context, selector string) error {
	if err := s.cluster.Apply(ctx, fmt.Sprintf(schedulerConfig, selector)); err != nil {
		return err
	}
	return kube.Await(ctx, platformTimeout, "the default node selector", func(ctx context.Context) error {
		current, err := s.platform.defaultSelector(ctx)
		if err == nil && current != selector {
			return fmt.Errorf("it is %q", current)
		}
		return err
	})
}

func (p *platform) defaultSelector(ctx context.Context) (string, error) {
	scheduler := newObject(schedulerKind)
	if err := p.loop.Cache.Get(ctx, client.ObjectKey{Name: "cluster"}, scheduler); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	selector, _, err := unstructured.NestedString(scheduler.Object, "spec", "defaultNodeSelector")
	return selector, err
}
