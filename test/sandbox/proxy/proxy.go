// Package proxy stands between programs and their sandbox API server, on the loopback interface.
// It follows what they write, and can make their requests fail.
package proxy

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

// Proxy passes requests on with the caller's own token. It has no credentials.
type Proxy struct {
	// URL takes the place of the API server's. The cluster's authority signs its certificate.
	URL string

	server  *http.Server
	forward *httputil.ReverseProxy

	mu       sync.Mutex
	writes   Writes
	block    *Block
	renewals []time.Time
	script   Script
	injected []Fault
}

// Writes sums up the requests that asked for a change, whether or not they got one. Those for
// Leases are left out.
type Writes struct {
	// Count is their number.
	Count int
	// Last is the method and path of the latest.
	Last string
	// At is when it was answered.
	At time.Time
}

// Start serves a proxy for a cluster's API server until Stop.
func Start(cluster *kube.Cluster) (*Proxy, error) {
	forward, err := forwarder(cluster)
	if err != nil {
		return nil, fmt.Errorf("connecting a proxy to %s: %w", cluster.Name, err)
	}
	pair, err := cluster.CA.IssueServing()
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", process.Address(0))
	if err != nil {
		return nil, fmt.Errorf("starting a proxy for %s: %w", cluster.Name, err)
	}
	p := &Proxy{URL: "https://" + listener.Addr().String(), forward: forward}
	forward.ModifyResponse = p.noteRenewal
	p.server = &http.Server{
		Handler:   http.HandlerFunc(p.serve),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}},
		ErrorLog:  forward.ErrorLog,
	}
	go func() { _ = p.server.ServeTLS(listener, "", "") }() // It returns only because of Stop.
	return p, nil
}

func forwarder(cluster *kube.Cluster) (*httputil.ReverseProxy, error) {
	target, err := url.Parse(cluster.Config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(cluster.Config))
	if err != nil {
		return nil, err
	}
	return &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,
		// An API server that is down gives no answer at all.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		// Broken connections are expected, and their clients log them.
		ErrorLog: log.New(io.Discard, "", 0),
	}, nil
}

// Stop closes the proxy and its connections.
func (p *Proxy) Stop() { _ = p.server.Close() }

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if isLease(r) {
		p.forward.ServeHTTP(w, r)
		return
	}
	if isWrite(r) {
		if !p.pass(r.Context()) {
			panic(http.ErrAbortHandler)
		}
		defer p.noteWrite(r)
	}
	p.answer(w, r, p.nextFault(r))
}

func isWrite(r *http.Request) bool { return r.Method != http.MethodGet }

func isLease(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, "/apis/coordination.k8s.io/")
}

func (p *Proxy) noteWrite(r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writes = Writes{Count: p.writes.Count + 1, Last: r.Method + " " + r.URL.Path, At: time.Now()}
}

func (p *Proxy) noteRenewal(response *http.Response) error {
	if r := response.Request; isLease(r) && isWrite(r) && response.StatusCode == http.StatusOK {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.renewals = append(p.renewals, time.Now())
	}
	return nil
}

// Writes returns what has been written so far.
func (p *Proxy) Writes() Writes {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.writes
}

// Led returns for how long the program has been renewing a Lease since a time. It distinguishes an
// idle leader from a program that is still waiting to lead.
func (p *Proxy) Led(since time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, first := range p.renewals {
		if first.After(since) {
			return p.renewals[len(p.renewals)-1].Sub(first)
		}
	}
	return 0
}
