package openshift

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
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

	configCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.config.openshift.io}
spec:
  group: config.openshift.io
  scope: Cluster
  names: {kind: %[1]s, plural: %[2]s}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---`

	configObjects = `
apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata: {name: version}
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

// platform serves OpenShift's configuration API and its admission webhook.
type platform struct {
	cluster *kube.Cluster
	loop    *loop.Loop
	server  *http.Server
	called  atomic.Bool
}

func startPlatform(ctx context.Context, cluster *kube.Cluster) (*platform, error) {
	// Where OLM finds this API group, it waits for Proxies and APIServers.
	manifests := strings.Join([]string{
		fmt.Sprintf(configCRD, "ClusterVersion", "clusterversions"),
		fmt.Sprintf(configCRD, "Scheduler", "schedulers"),
		fmt.Sprintf(configCRD, "Proxy", "proxies"),
		fmt.Sprintf(configCRD, "APIServer", "apiservers"),
		configObjects,
		fmt.Sprintf(schedulerConfig, ""),
	}, "")
	err := cluster.Apply(ctx, manifests)
	if err != nil {
		return nil, err
	}
	p := &platform{cluster: cluster}
	if p.loop, err = loop.New(ctx, cluster, "admission", &corev1.Namespace{}, newObject(schedulerKind)); err != nil {
		return nil, err
	}
	p.server = &http.Server{Handler: p, ReadHeaderTimeout: platformTimeout, ErrorLog: log.New(io.Discard, "", 0)}
	if err := p.serve(ctx); err != nil {
		p.stop()
		return nil, fmt.Errorf("starting the admission webhook: %w", err)
	}
	return p, nil
}

func (p *platform) serve(ctx context.Context) error {
	pair, err := p.cluster.CA.IssueServing()
	if err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	p.server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	go func() { p.loop.Log(p.server.ServeTLS(listener, "", "")) }()

	err = p.cluster.Client.Create(ctx, &admissionregistrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "pod-node-environment"},
		Webhooks: []admissionregistrationv1.MutatingWebhook{{
			Name:                    "pod-node-environment.scheduling.openshift.io",
			AdmissionReviewVersions: []string{"v1"},
			SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
			TimeoutSeconds:          new(int32(30)),
			ClientConfig:            admissionregistrationv1.WebhookClientConfig{URL: new("https://" + listener.Addr().String()), CABundle: p.cluster.CA.Cert},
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
	_ = p.server.Close() // Nothing depends on a clean shutdown.
}

// SetDefaultNodeSelector sets the selector for namespaces that have none of their own.
func (s *Simulator) SetDefaultNodeSelector(ctx context.Context, selector string) error {
	if s.platform == nil {
		return errors.New("only OpenShift has a default node selector")
	}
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
