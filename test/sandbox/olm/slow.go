package olm

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// handshakeSize is more than gRPC's handshake and health checks need, and less than a list of bundles.
const handshakeSize = 1024

// PublishSlowly is like Publish, but for the given time the catalog holds back its content from
// whoever asks. It returns as soon as OLM has connected, and the catalog lasts as long as the context.
func (o *OLM) PublishSlowly(ctx context.Context, catalog Catalog, delay time.Duration) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := o.key(catalog)
	server, backend, err := o.serve(ctx, catalog)
	if err != nil {
		return fmt.Errorf("serving catalog %s: %w", key, err)
	}
	if old := o.servers[key]; old != nil {
		defer old.Kill()
	}
	o.servers[key] = server

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go relay(ctx, listener, backend, time.Now().Add(delay))

	address := listener.Addr().String()
	if err := o.cluster.Apply(ctx, fmt.Sprintf(catalogSource, key.Namespace, key.Name, address, catalog.Priority)); err != nil {
		return err
	}
	return o.awaitConnection(ctx, key, address)
}

func relay(ctx context.Context, listener net.Listener, backend string, until time.Time) {
	for {
		caller, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = caller.Close() }()
			server, err := new(net.Dialer).DialContext(ctx, "tcp", backend)
			if err != nil {
				return
			}
			// A copy ends only when one side has gone, which the other then learns of.
			go func() { _, _ = io.Copy(server, caller); _ = server.Close() }()
			_, _ = io.CopyN(caller, server, handshakeSize)
			time.Sleep(time.Until(until))
			_, _ = io.Copy(caller, server)
		}()
	}
}

func (o *OLM) awaitConnection(ctx context.Context, key client.ObjectKey, address string) error {
	return kube.Await(ctx, publishTimeout, "catalog "+key.String(), func(ctx context.Context) error {
		source := &operatorsv1alpha1.CatalogSource{}
		if err := o.cluster.Client.Get(ctx, key, source); err != nil {
			return err
		}
		if state := source.Status.GRPCConnectionState; state == nil || state.Address != address || state.LastObservedState != stateReady {
			return fmt.Errorf("OLM's connection is %+v", state)
		}
		return nil
	})
}
