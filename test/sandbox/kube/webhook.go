package kube

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
)

// Webhook is a server in this process that the API server can call.
type Webhook struct {
	// ClientConfig is for the webhook's configuration object.
	ClientConfig admissionregistrationv1.WebhookClientConfig

	server *httptest.Server
}

// ServeWebhook serves a handler on the loopback interface, with a certificate of the cluster's CA.
func (c *Cluster) ServeWebhook(handler http.Handler) (*Webhook, error) {
	pair, err := c.CA.IssueServing()
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, err
	}
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	server.StartTLS()
	return &Webhook{ClientConfig: admissionregistrationv1.WebhookClientConfig{URL: &server.URL, CABundle: c.CA.Cert}, server: server}, nil
}

// Stop ends the server and its requests. It may be called more than once, and on nil.
func (w *Webhook) Stop() {
	if w != nil {
		_ = w.server.Config.Close() // Nothing depends on a clean shutdown.
	}
}
