package kube

import (
	"context"
	"net/http"
	"path/filepath"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

// Etcd is an etcd server that any number of clusters share, each under its own key prefix.
type Etcd struct {
	// URL is where clients connect.
	URL string
	// DataDir holds the database.
	DataDir string
	// Process is the running server.
	Process *process.Process
}

// StartEtcd starts etcd with its data and its log in dir.
func StartEtcd(ctx context.Context, dir string) (*Etcd, error) {
	clientPort, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	peerPort, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	e := &Etcd{URL: "http://" + process.Address(clientPort), DataDir: filepath.Join(dir, "etcd-data")}
	peerURL := "http://" + process.Address(peerPort)
	e.Process, err = process.StartTool("etcd", dir, nil,
		"--data-dir="+e.DataDir,
		"--listen-client-urls="+e.URL,
		"--advertise-client-urls="+e.URL,
		"--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
		"--unsafe-no-fsync",
		"--quota-backend-bytes=8589934592", // As on OpenShift. The largest benchmark needs more than the default.
		"--log-level=warn",
	)
	if err != nil {
		return nil, err
	}
	if err := e.Process.Await(ctx, startTimeout, process.Healthy(http.DefaultClient, e.URL+"/health")); err != nil {
		e.Stop()
		return nil, err
	}
	return e, nil
}

// Stop ends etcd. Stop the clusters that use it first.
func (e *Etcd) Stop() { e.Process.Kill() }
