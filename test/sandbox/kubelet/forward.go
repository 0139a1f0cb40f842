package kubelet

import (
	"context"
	"io"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// servicePort names one port of a Service.
type servicePort struct{ namespace, name, port string }

// forward returns a loopback address that stands for a Service's port until the kubelet stops.
// Each connection to it goes to a pod that is ready at that time, or is closed.
func (k *Kubelet) forward(ctx context.Context, to servicePort) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	if existing, loaded := k.forwarders.LoadOrStore(to, listener); loaded {
		return existing.(net.Listener).Addr().String(), listener.Close()
	}
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go k.carry(caller, to)
		}
	}()
	return listener.Addr().String(), nil
}

// carry copies bytes both ways. An error means that one side has gone, which the other learns when it is closed.
func (k *Kubelet) carry(caller net.Conn, to servicePort) {
	defer func() { _ = caller.Close() }()
	backend, err := k.dialService(to)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(backend, caller)
		_ = backend.Close()
	}()
	_, _ = io.Copy(caller, backend)
}

func (k *Kubelet) dialService(to servicePort) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	service := &corev1.Service{}
	if err := k.cluster.Client.Get(ctx, client.ObjectKey{Namespace: to.namespace, Name: to.name}, service); err != nil {
		return nil, err
	}
	address, err := k.routeService(ctx, service.Spec.ClusterIP, to.port)
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (k *Kubelet) stopForwarding() {
	for _, listener := range k.forwarders.Range {
		_ = listener.(net.Listener).Close() // It fails only if the kubelet was stopped before.
	}
}
