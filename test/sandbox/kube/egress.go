package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

const (
	egressFile   = "egress.yaml"
	egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection:
    proxyProtocol: HTTPConnect
    transport:
      tcp:
        url: https://%s
        tlsConfig: {caBundle: pki/ca.crt, clientCert: pki/egress.crt, clientKey: pki/egress.key}
`
)

// ServiceRouter returns the loopback host:port that serves a port of a Service's cluster IP.
type ServiceRouter func(ctx context.Context, clusterIP, port string) (string, error)

// egress is the proxy through which the API server reaches Services, as it would through
// Konnectivity. It is what makes cluster IPs work with no network of their own.
type egress struct {
	server *http.Server
	router atomic.Pointer[ServiceRouter]
}

// RouteServices says where the API server's connections to cluster IPs go. Until then they fail.
func (c *Cluster) RouteServices(router ServiceRouter) { c.egress.router.Store(&router) }

func (c *Cluster) startEgress(ctx context.Context) error {
	serving, err := c.CA.IssueServing()
	if err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(serving.Cert, serving.Key)
	if err != nil {
		return err
	}
	caller, err := c.CA.IssueClient("egress")
	if err != nil {
		return err
	}
	callers := x509.NewCertPool()
	callers.AddCert(c.CA.cert)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	c.egress.server = &http.Server{Handler: &c.egress, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	secured := tls.NewListener(listener, &tls.Config{
		Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: callers, MinVersion: tls.VersionTLS12,
	})
	go func() { _ = c.egress.server.Serve(secured) }() // It returns when the cluster stops.
	return errors.Join(caller.Write(c.path("pki/egress")), os.WriteFile(c.path(egressFile), fmt.Appendf(nil, egressConfig, listener.Addr()), 0o600))
}

// ServeHTTP answers a CONNECT request, and carries bytes both ways until either side closes.
func (e *egress) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	backend, err := e.dial(r.Context(), r.RequestURI)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	// Errors from here on mean that one side has gone, which the other learns when it is closed.
	defer func() { _ = backend.Close() }()
	caller, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = caller.Close() }()
	_, _ = io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(backend, caller)
		_ = backend.Close()
	}()
	_, _ = io.Copy(caller, backend)
}

func (e *egress) dial(ctx context.Context, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	// An ExternalName Service may name a local process directly.
	if host != "localhost" {
		router := e.router.Load()
		if router == nil {
			return nil, errors.New("the cluster runs no pods")
		}
		if address, err = (*router)(ctx, host, port); err != nil {
			return nil, err
		}
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}
