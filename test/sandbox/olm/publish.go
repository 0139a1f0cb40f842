package olm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

const (
	publishTimeout = 2 * time.Minute
	stateReady     = "READY"

	catalogSource = `
apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata: {namespace: %q, name: %q}
spec: {sourceType: grpc, address: %q, priority: %d}
`
)

// Publish serves a catalog, in place of any earlier content under its name. It returns once OLM
// is connected to it and the package API, if that is present, shows it.
func (o *OLM) Publish(ctx context.Context, catalog Catalog) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := o.key(catalog)
	server, address, err := o.serve(ctx, catalog)
	if err != nil {
		return fmt.Errorf("serving catalog %s: %w", key, err)
	}
	if old := o.servers[key]; old != nil {
		defer old.Kill()
	}
	o.servers[key] = server
	if err := o.cluster.Apply(ctx, fmt.Sprintf(catalogSource, key.Namespace, key.Name, address, catalog.Priority)); err != nil {
		return err
	}
	return o.awaitCatalog(ctx, key, catalog.entries(), func(state *operatorsv1alpha1.GRPCConnectionState) bool {
		return state.Address == address && state.LastObservedState == stateReady
	})
}

// Disconnect makes a published catalog unreachable until it is published again. Its
// CatalogSource stays. It returns once OLM has noticed.
func (o *OLM) Disconnect(ctx context.Context, catalog Catalog) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := o.key(catalog)
	server := o.servers[key]
	if server == nil {
		return fmt.Errorf("catalog %s has not been published", key)
	}
	server.Kill()
	return o.awaitCatalog(ctx, key, nil, func(state *operatorsv1alpha1.GRPCConnectionState) bool {
		return state.LastObservedState == "TRANSIENT_FAILURE"
	})
}

func (o *OLM) key(catalog Catalog) client.ObjectKey {
	return client.ObjectKey{Namespace: cmp.Or(catalog.Namespace, o.CatalogNamespace), Name: catalog.Name}
}

func (o *OLM) serve(ctx context.Context, catalog Catalog) (server *process.Process, address string, err error) {
	content, err := catalog.render()
	if err != nil {
		return nil, "", err
	}
	port, err := process.FreePort()
	if err != nil {
		return nil, "", err
	}
	dir := filepath.Join(o.cluster.Dir, "catalogs", catalog.Name+"-"+strconv.Itoa(port))
	if err := os.MkdirAll(filepath.Join(dir, "content"), 0o700); err != nil {
		return nil, "", err
	}
	if err := os.WriteFile(filepath.Join(dir, "content", "catalog.json"), content, 0o600); err != nil {
		return nil, "", err
	}
	server, err = process.StartTool("catalogserver", dir, nil, "--catalog-dir=content", "--cache-dir=cache", "--port="+strconv.Itoa(port))
	if err != nil {
		return nil, "", err
	}
	if err := server.Await(ctx, publishTimeout, process.Listening(port)); err != nil {
		server.Kill()
		return nil, "", err
	}
	return server, process.Address(port), nil
}

func (o *OLM) awaitCatalog(
	ctx context.Context, key client.ObjectKey, entries []string, reached func(*operatorsv1alpha1.GRPCConnectionState) bool,
) error {
	return kube.Await(ctx, publishTimeout, "catalog "+key.String(), func(ctx context.Context) error {
		source := &operatorsv1alpha1.CatalogSource{}
		if err := o.cluster.Client.Get(ctx, key, source); err != nil {
			return err
		}
		if state := source.Status.GRPCConnectionState; state == nil || !reached(state) {
			return fmt.Errorf("OLM's connection is %+v", state)
		}
		if o.packageAPI != PackageAPIPresent {
			return nil
		}
		served, err := o.servedEntries(ctx, key)
		if err != nil {
			return err
		}
		if !slices.Equal(served, entries) {
			return fmt.Errorf("the package API has %q, not %q", served, entries)
		}
		return nil
	})
}
