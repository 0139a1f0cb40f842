package ocm

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const apiModule = "open-cluster-management.io/api"

// The CRDs of each side, as the API module's folder and the plural name.
var (
	hubCRDs = []crdSource{
		{"addon/v1beta1", "clustermanagementaddons"},
		{"addon/v1beta1", "managedclusteraddons"},
		{"addon/v1beta1", "addondeploymentconfigs"},
		{"addon/v1alpha1", "addontemplates"},
		{"cluster/v1", "managedclusters"},
		{"cluster/v1beta2", "managedclustersets"},
		{"cluster/v1beta2", "managedclustersetbindings"},
		{"cluster/v1beta1", "placements"},
		{"cluster/v1beta1", "placementdecisions"},
		{"cluster/v1alpha1", "addonplacementscores"},
		{"work/v1", "manifestworks"},
		{"work/v1alpha1", "manifestworkreplicasets"},
	}
	managedCRDs = []crdSource{
		{"work/v1", "appliedmanifestworks"},
		{"cluster/v1alpha1", "clusterclaims"},
	}
)

type crdSource struct{ folder, plural string }

// CRDs names two directories of CRDs, for a cluster's CRDPaths. A hub that manages itself needs both.
type CRDs struct {
	// Hub has the CRDs of a hub.
	Hub string
	// Managed has the CRDs of a managed cluster.
	Managed string
}

// WriteCRDs copies OCM's CRDs from the Go module cache to below dir.
func WriteCRDs(ctx context.Context, dir string) (CRDs, error) {
	module, err := tools.ModuleDir(ctx, apiModule)
	if err != nil {
		return CRDs{}, err
	}
	crds := CRDs{Hub: filepath.Join(dir, "hub"), Managed: filepath.Join(dir, "managed")}
	for to, sources := range map[string][]crdSource{crds.Hub: hubCRDs, crds.Managed: managedCRDs} {
		if err := os.MkdirAll(to, 0o700); err != nil {
			return CRDs{}, err
		}
		for _, source := range sources {
			if err := source.copy(module, to); err != nil {
				return CRDs{}, fmt.Errorf("copying the CRD of %s: %w", source.plural, err)
			}
		}
	}
	return crds, nil
}

// copy stores the folder's own version. With no conversion webhook, storing an older one would
// prune the fields that it lacks.
func (s crdSource) copy(module, to string) error {
	pattern := filepath.Join(module, s.folder, "*_"+s.plural+".crd.yaml")
	files, err := filepath.Glob(pattern)
	if err != nil {
		return err
	}
	if len(files) != 1 {
		return fmt.Errorf("%d files match %s", len(files), pattern)
	}
	data, err := os.ReadFile(files[0])
	if err != nil {
		return err
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := yaml.Unmarshal(data, crd); err != nil {
		return err
	}
	for i := range crd.Spec.Versions {
		version := &crd.Spec.Versions[i]
		version.Storage = version.Name == filepath.Base(s.folder)
	}
	if data, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(to, s.plural+".yaml"), data, 0o600)
}
