// Package metrics serves a program's Prometheus metrics over TLS, to callers that RBAC allows to get /metrics. The
// metrics themselves are defined in pkg/hub/metrics and pkg/agent/metrics.
package metrics

import (
	"crypto/tls"
	"flag"
	"fmt"
	"net"
	"path/filepath"

	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const off = "0"

// Options says where metrics are served. The zero value serves none.
type Options struct {
	// BindAddress is host:port. "" and "0" turn the server off.
	BindAddress string
	// CertDir contains tls.crt and tls.key. Without it, the certificate is self-signed.
	CertDir string
}

// AddFlags registers the flags that both programs have.
func (o *Options) AddFlags(flags *flag.FlagSet) {
	flags.StringVar(&o.BindAddress, "metrics-bind-address", off, "Where to serve /metrics, over TLS and to authorized callers. 0 turns it off.")
	flags.StringVar(&o.CertDir, "metrics-cert-dir", "", "A directory with tls.crt and tls.key for /metrics. By default the certificate is self-signed.")
}

// Server returns the options of controller-runtime's metrics server.
func (o Options) Server() (metricsserver.Options, error) {
	if o.BindAddress == "" || o.BindAddress == off {
		return metricsserver.Options{BindAddress: off}, nil
	}
	if _, _, err := net.SplitHostPort(o.BindAddress); err != nil {
		return metricsserver.Options{}, fmt.Errorf("--metrics-bind-address must be [HOST]:PORT or 0: %w", err)
	}
	if o.CertDir != "" {
		// Fail early: controller-runtime would silently fall back to a self-signed certificate.
		if _, err := tls.LoadX509KeyPair(filepath.Join(o.CertDir, "tls.crt"), filepath.Join(o.CertDir, "tls.key")); err != nil {
			return metricsserver.Options{}, fmt.Errorf("reading the certificate in --metrics-cert-dir: %w", err)
		}
	}
	return metricsserver.Options{
		BindAddress:    o.BindAddress,
		SecureServing:  true,
		CertDir:        o.CertDir,
		FilterProvider: newFilter,
		// HTTP/2 is off: a scrape does not need it, and it lets an unauthenticated caller open many streams.
		TLSOpts: []func(*tls.Config){func(c *tls.Config) { c.NextProtos = []string{"http/1.1"} }},
	}, nil
}
