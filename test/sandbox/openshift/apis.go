package openshift

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

// openCRD accepts any fields, status among them.
const openCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]s.%[1]s}
spec:
  group: %[1]s
  scope: %[4]s
  names: {kind: %[2]s, plural: %[3]s}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// CRDPaths returns the files of the OpenShift APIs that OLM and the GitOps operator need. Those
// of routes and the console are OpenShift's own. It writes the others into dir.
func CRDPaths(ctx context.Context, dir string) ([]string, error) {
	api, err := tools.ToolModuleDir(ctx, "github.com/openshift/api")
	if err != nil {
		return nil, fmt.Errorf("locating OpenShift's CRDs: %w", err)
	}
	const config, monitoring = "config.openshift.io", "monitoring.coreos.com"
	open := strings.Join([]string{
		fmt.Sprintf(openCRD, config, "APIServer", "apiservers", "Cluster"),
		fmt.Sprintf(openCRD, config, "Authentication", "authentications", "Cluster"),
		fmt.Sprintf(openCRD, config, "ClusterVersion", "clusterversions", "Cluster"),
		fmt.Sprintf(openCRD, config, "Ingress", "ingresses", "Cluster"),
		fmt.Sprintf(openCRD, config, "Proxy", "proxies", "Cluster"),
		fmt.Sprintf(openCRD, config, "Scheduler", "schedulers", "Cluster"),
		fmt.Sprintf(openCRD, monitoring, "Prometheus", "prometheuses", "Namespaced"),
		fmt.Sprintf(openCRD, monitoring, "PrometheusRule", "prometheusrules", "Namespaced"),
		fmt.Sprintf(openCRD, monitoring, "ServiceMonitor", "servicemonitors", "Namespaced"),
	}, "")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "openshift-crds.yaml")
	return []string{
		path,
		filepath.Join(api, "route", "v1", "zz_generated.crd-manifests", "routes.crd.yaml"),
		filepath.Join(api, "console", "v1", "zz_generated.crd-manifests", "00_consolelinks.crd.yaml"),
		filepath.Join(api, "console", "v1", "zz_generated.crd-manifests", "90_consoleplugins.crd.yaml"),
	}, os.WriteFile(path, []byte(open), 0o600)
}
