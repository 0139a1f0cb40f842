package ocm

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/ocmapi"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	apiModule = "open-cluster-management.io/api"
	// oldAPIModule has the CRDs of OCM 0.15, on which ACM 2.13 is built.
	oldAPIModule = apiModule + "@v0.15.0"
)

// The CRDs of each side, as the API module's folder and the plural name. The hub also has
// the add-on API's, whose folder depends on the release.
var (
	hubCRDs = []crdSource{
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

// WriteCRDs copies OCM's CRDs from the Go module cache to below dir. They have no conversion webhook,
// so the add-on API is stored as v1beta1: storing v1alpha1 would prune the fields that it lacks.
func WriteCRDs(ctx context.Context, dir string) (CRDs, error) {
	return writeCRDs(ctx, dir, apiModule, "v1beta1", func(*apiextensionsv1.CustomResourceDefinition) {})
}

// WriteOldCRDs is like [WriteCRDs], for the oldest supported hub. It serves the add-on API only as
// v1alpha1. Its ManifestWorks cannot ask for Watch feedback, so every work agent polls.
func WriteOldCRDs(ctx context.Context, dir string) (CRDs, error) {
	return writeCRDs(ctx, dir, oldAPIModule, "v1alpha1", func(*apiextensionsv1.CustomResourceDefinition) {})
}

func writeCRDs(ctx context.Context, dir, module, addOnVersion string, edit func(*apiextensionsv1.CustomResourceDefinition)) (CRDs, error) {
	moduleDir, err := tools.ModuleDir(ctx, module)
	if err != nil {
		return CRDs{}, err
	}
	hubSources := slices.Clone(hubCRDs)
	for _, plural := range ocmapi.AddOnResources {
		hubSources = append(hubSources, crdSource{"addon/" + addOnVersion, plural})
	}
	crds := CRDs{Hub: filepath.Join(dir, "hub"), Managed: filepath.Join(dir, "managed")}
	for to, sources := range map[string][]crdSource{crds.Hub: hubSources, crds.Managed: managedCRDs} {
		if err := os.MkdirAll(to, 0o700); err != nil {
			return CRDs{}, err
		}
		for _, source := range sources {
			if err := source.copy(moduleDir, to, edit); err != nil {
				return CRDs{}, fmt.Errorf("copying the CRD of %s: %w", source.plural, err)
			}
		}
	}
	return crds, nil
}

// copy writes the CRD with the folder's own version as the stored one, and then edited.
func (s crdSource) copy(module, to string, edit func(*apiextensionsv1.CustomResourceDefinition)) error {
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
	store(crd, filepath.Base(s.folder))
	edit(crd)
	if data, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(to, s.plural+".yaml"), data, 0o600)
}

func store(crd *apiextensionsv1.CustomResourceDefinition, version string) {
	for i := range crd.Spec.Versions {
		crd.Spec.Versions[i].Storage = crd.Spec.Versions[i].Name == version
	}
}
