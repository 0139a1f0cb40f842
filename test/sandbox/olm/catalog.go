package olm

import (
	"maps"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
)

// Catalog describes the content of a CatalogSource.
type Catalog struct {
	// Name is the CatalogSource's name.
	Name string
	// Namespace defaults to OLM.CatalogNamespace.
	Namespace string
	// Priority ranks it among the catalogs that offer a dependency.
	Priority int
	// Packages are its operators.
	Packages []Package
}

// Package describes an operator. It has a release for each version that its channels name.
type Package struct {
	// Name is the package's name.
	Name string
	// DefaultChannel defaults to the first of Channels.
	DefaultChannel string
	// Channels hold the upgrade graphs.
	Channels []Channel
	// Deprecated holds the package's deprecation message, if it has one.
	Deprecated string
	// Template describes every release that is not in Releases.
	Template Release
	// Releases describes single releases, by version. See WithRelease.
	Releases map[string]Release
}

// Channel is an upgrade graph with one head.
type Channel struct {
	// Name is the channel's name.
	Name string
	// Entries are its releases.
	Entries []Entry
	// Deprecated holds the channel's deprecation message, if it has one.
	Deprecated string
}

// Entry is a release in a channel, with the edges that lead to it.
type Entry struct {
	// Version is a semantic version, such as "1.14.2". A rebuild "1.14.3+0.1746016855.p" gets a
	// CSV name with a dash for the plus.
	Version string
	// Replaces is the version that it follows.
	Replaces string
	// Skips are other versions that upgrade to it.
	Skips []string
	// SkipRange is a range of versions that upgrade to it, such as ">=1.0.0 <1.15.0".
	SkipRange string
}

// Release describes a bundle. Its zero value is a hollow one: an all-namespaces operator with no
// API, whose pod runs nothing.
type Release struct {
	// CSVName defaults to PACKAGE.vVERSION.
	CSVName string
	// Image is the operator's image. It defaults to OperatorImage.
	Image string
	// Env is added to the operator's environment. VersionPlaceholder in a value becomes the release's image tag.
	Env []corev1.EnvVar
	// SuggestedNamespace is where the bundle asks to be installed.
	SuggestedNamespace string
	// InstallModes are the supported modes. The default is AllNamespaces only.
	InstallModes []operatorsv1alpha1.InstallModeType
	// CRDs are APIs that it owns and installs, beside those of a real bundle.
	CRDs []CRD
	// RequiredAPIs must be provided by another operator.
	RequiredAPIs []CRD
	// RequiredPackages must be installed with it.
	RequiredPackages []Requirement
	// Manifests are more YAML documents for the bundle, such as InvalidManifest.
	Manifests string
	// Deprecated holds the bundle's deprecation message, if it has one.
	Deprecated string

	// real reads the bundle that the release is made from, unless it is hollow.
	real func() (*bundle, error)
}

// CRD describes an API with one version, a status subresource and any fields.
type CRD struct {
	// Group, Version and Kind name the API. Its plural is the kind in lower case, plus "s".
	Group, Version, Kind string
	// ClusterScoped is set if its objects have no namespace.
	ClusterScoped bool
}

// Name returns the name of the CustomResourceDefinition.
func (c CRD) Name() string { return c.plural() + "." + c.Group }

func (c CRD) plural() string { return strings.ToLower(c.Kind) + "s" }

// Requirement is a dependency on a package.
type Requirement struct {
	// Package is its name.
	Package string `json:"packageName"`
	// Range holds the versions that will do, such as ">=1.0.0".
	Range string `json:"versionRange"`
}

// WithRelease returns a copy of the package in which one release is changed.
func (p Package) WithRelease(version string, change func(*Release)) Package {
	release := p.release(version)
	release.Env, release.CRDs = slices.Clone(release.Env), slices.Clone(release.CRDs)
	change(&release)
	releases := map[string]Release{}
	maps.Copy(releases, p.Releases)
	releases[version] = release
	p.Releases = releases
	return p
}

// CSVName returns the name of a release's ClusterServiceVersion.
func (p Package) CSVName(version string) string {
	if name := p.release(version).CSVName; name != "" {
		return name
	}
	return CSVName(p.Name, version)
}

func (p Package) release(version string) Release {
	if release, ok := p.Releases[version]; ok {
		return release
	}
	return p.Template
}

func (p Package) defaultChannel() string {
	if p.DefaultChannel == "" && len(p.Channels) > 0 {
		return p.Channels[0].Name
	}
	return p.DefaultChannel
}

// versions returns each version in the package's channels once.
func (p Package) versions() []string {
	var versions []string
	for _, channel := range p.Channels {
		for _, entry := range channel.Entries {
			versions = append(versions, entry.Version)
		}
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}
