package olm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

// PackageAPI is a state of the PackageManifest API.
type PackageAPI string

// The states of the PackageManifest API.
const (
	// PackageAPIPresent is OLM's real package server.
	PackageAPIPresent PackageAPI = "present"
	// PackageAPIAbsent has no APIService, so requests get 404.
	PackageAPIAbsent PackageAPI = "absent"
	// PackageAPIFailing has an APIService that is down. Requests get 503, discovery is partial,
	// and no namespace finishes being deleted.
	PackageAPIFailing PackageAPI = "failing"
)

const (
	packagesPath = "/apis/packages.operators.coreos.com/v1"

	packageService = `---
apiVersion: v1
kind: Service
metadata: {namespace: %[1]s, name: packageserver}
spec: {type: ExternalName, externalName: localhost}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.packages.operators.coreos.com}
spec:
  group: packages.operators.coreos.com
  version: v1
  groupPriorityMinimum: 2000
  versionPriority: 15
  insecureSkipTLSVerify: true
  service: {namespace: %[1]s, name: packageserver, port: %[2]d}
`
)

func (o *OLM) startPackageServer(ctx context.Context, kubeconfig string) (err error) {
	if o.packagePort, err = process.FreePort(); err != nil {
		return err
	}
	if o.deadPort, err = process.FreePort(); err != nil {
		return err
	}
	serving, err := o.cluster.CA.IssueServing()
	if err != nil {
		return err
	}
	pair := filepath.Join(o.cluster.Dir, "pki", "packageserver")
	if err := serving.Write(pair); err != nil {
		return err
	}
	o.packageServer, err = process.StartTool("packageserver", o.cluster.Dir, nil,
		"--kubeconfig="+kubeconfig,
		"--global-namespace="+o.CatalogNamespace,
		"--secure-port="+strconv.Itoa(o.packagePort),
		"--tls-cert-file="+pair+".crt",
		"--tls-private-key-file="+pair+".key",
	)
	if err != nil {
		return err
	}
	if err := o.packageServer.Await(ctx, startTimeout, process.Listening(o.packagePort)); err != nil {
		return err
	}
	return o.SetPackageAPI(ctx, PackageAPIPresent)
}

// SetPackageAPI switches the PackageManifest API, and waits until requests show it.
func (o *OLM) SetPackageAPI(ctx context.Context, state PackageAPI) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var reached func(error) bool
	switch state {
	case PackageAPIPresent:
		reached = func(err error) bool { return err == nil }
		err = o.cluster.Apply(ctx, fmt.Sprintf(packageService, Namespace, o.packagePort))
	case PackageAPIFailing:
		reached = apierrors.IsServiceUnavailable
		err = o.cluster.Apply(ctx, fmt.Sprintf(packageService, Namespace, o.deadPort))
	case PackageAPIAbsent:
		reached = apierrors.IsNotFound
		err = client.IgnoreNotFound(o.cluster.Clientset.Discovery().RESTClient().Delete().
			AbsPath("/apis/apiregistration.k8s.io/v1/apiservices/v1.packages.operators.coreos.com").Do(ctx).Error())
	default:
		return fmt.Errorf("unknown state of the package API: %q", state)
	}
	if err != nil {
		return fmt.Errorf("switching the package API: %w", err)
	}
	o.packageAPI = state
	return kube.Await(ctx, startTimeout, "the package API to be "+string(state), func(ctx context.Context) error {
		if _, err := o.servedEntries(ctx, client.ObjectKey{Namespace: o.CatalogNamespace}); !reached(err) {
			return errors.Join(errors.New("requests do not show it"), err)
		}
		return o.checkDiscovery(state)
	})
}

// checkDiscovery fails until discovery, which lags behind requests, agrees with the state.
func (o *OLM) checkDiscovery(state PackageAPI) error {
	_, lists, err := o.cluster.Clientset.Discovery().ServerGroupsAndResources()
	listed := false
	for _, list := range lists {
		listed = listed || ("/apis/"+list.GroupVersion == packagesPath && len(list.APIResources) > 0)
	}
	if state != PackageAPIFailing && listed != (state == PackageAPIPresent) {
		return errors.Join(errors.New("discovery does not show it"), err)
	}
	return nil
}

type deprecation struct{ Message string }

type packageManifestList struct {
	Items []struct {
		Status struct {
			CatalogSource, CatalogSourceNamespace, PackageName, DefaultChannel string

			Deprecation deprecation
			Channels    []struct {
				Name        string
				Deprecation deprecation
				Entries     []struct {
					Name        string
					Deprecation deprecation
				}
			}
		}
	}
}

// servedEntries returns what the package API says of a catalog, in the form of Catalog.entries.
func (o *OLM) servedEntries(ctx context.Context, catalog client.ObjectKey) ([]string, error) {
	result := o.cluster.Clientset.Discovery().RESTClient().Get().
		AbsPath(packagesPath, "namespaces", catalog.Namespace, "packagemanifests").Do(ctx)
	data, err := result.Raw()
	if err != nil {
		return nil, err
	}
	var list packageManifestList
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, fmt.Errorf("parsing PackageManifests: %w", err)
	}
	var entries []string
	for _, item := range list.Items {
		p := item.Status
		if p.CatalogSource != catalog.Name || p.CatalogSourceNamespace != catalog.Namespace {
			continue
		}
		for _, channel := range p.Channels {
			for _, entry := range channel.Entries {
				entries = append(entries, path.Join(p.PackageName, p.DefaultChannel, channel.Name, entry.Name,
					p.Deprecation.Message, channel.Deprecation.Message, entry.Deprecation.Message))
			}
		}
	}
	slices.Sort(entries)
	return entries, nil
}

// entries returns a sorted line for each entry of each channel.
func (c Catalog) entries() []string {
	var entries []string
	for _, p := range c.Packages {
		for _, channel := range p.Channels {
			for _, entry := range channel.Entries {
				entries = append(entries, path.Join(p.Name, p.defaultChannel(), channel.Name, p.CSVName(entry.Version),
					p.Deprecated, channel.Deprecated, p.release(entry.Version).Deprecated))
			}
		}
	}
	slices.Sort(entries)
	return entries
}
