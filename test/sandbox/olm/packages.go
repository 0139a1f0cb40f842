package olm

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The names of the usual packages and catalogs.
const (
	GitOpsPackage        = "openshift-gitops-operator"
	ArgoCDPackage        = "argocd-operator"
	RedHatCatalogName    = "redhat-operators"
	CommunityCatalogName = "operatorhubio-catalog"
)

const (
	// VersionPlaceholder stands for a release's image tag in Release.Env.
	VersionPlaceholder = "{version}"
	// InvalidManifest is refused by the API server. In Release.Manifests it makes the plan fail,
	// after PlanRetryTimeout. By then OLM has created the CSV.
	InvalidManifest = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "invalid"}, "data": {"not a key": ""}}`
)

// RedHatCatalog describes OpenShift's default catalog.
func RedHatCatalog(packages ...Package) Catalog {
	return Catalog{Name: RedHatCatalogName, Packages: packages}
}

// CommunityCatalog describes upstream OLM's default catalog.
func CommunityCatalog(packages ...Package) Catalog {
	return Catalog{Name: CommunityCatalogName, Packages: packages}
}

// Chain describes a channel in which each version replaces the one before, so that OLM upgrades
// hop by hop.
func Chain(name string, versions ...string) Channel {
	channel := Channel{Name: name}
	var previous string
	for _, version := range versions {
		channel.Entries = append(channel.Entries, Entry{Version: version, Replaces: previous})
		previous = version
	}
	return channel
}

// Jump is like Chain, but each version also has a skipRange over all lower ones, so that OLM
// upgrades straight to the head.
func Jump(name string, versions ...string) Channel {
	channel := Chain(name, versions...)
	for i, entry := range channel.Entries {
		channel.Entries[i].SkipRange = ">=0.0.0 <" + entry.Version
	}
	return channel
}

// GitOps describes the OpenShift GitOps operator. The first channel is the default. Every release
// is the one real bundle under another version, with images of its own, and runs the real operator.
func GitOps(channels ...Channel) Package {
	return Package{Name: GitOpsPackage, Channels: channels, Template: Release{real: gitOpsBundle, Env: []corev1.EnvVar{
		{Name: "ARGOCD_IMAGE", Value: "argocd:" + VersionPlaceholder},
		{Name: "BACKEND_IMAGE", Value: "gitops-backend:" + VersionPlaceholder},
		{Name: "GITOPS_CONSOLE_PLUGIN_IMAGE", Value: "gitops-console-plugin:" + VersionPlaceholder},
	}}}
}

// HollowGitOps is GitOps for tests of OLM alone. Its releases have no CRD and no operator behind
// them, so they install in a moment, and there is never an Argo CD.
func HollowGitOps(channels ...Channel) Package {
	return Package{Name: GitOpsPackage, Channels: channels, Template: Release{SuggestedNamespace: GitOpsPackage}}
}

// ArgoCD describes the community's Argo CD operator, with its one channel, "alpha". It is real in
// the way that GitOps is.
func ArgoCD(versions ...string) Package {
	return Package{Name: ArgoCDPackage, Channels: []Channel{Chain("alpha", versions...)}, Template: Release{
		real: argoCDBundle,
		Env:  []corev1.EnvVar{{Name: "ARGOCD_IMAGE", Value: "argocd:" + VersionPlaceholder}},
	}}
}

// Neighbour describes an unrelated operator with one channel, "stable".
func Neighbour(name string, versions ...string) Package {
	return Package{Name: name, Channels: []Channel{Chain("stable", versions...)}}
}

// CSVName returns the usual name of a release's ClusterServiceVersion.
func CSVName(pkg, version string) string { return pkg + "." + tag(version) }

// OperatorImage returns the usual image of a release's operator.
func OperatorImage(pkg, version string) string { return pkg + ":" + tag(version) }

// ArgoCDImage returns the image of the Argo CD that a release of GitOps or ArgoCD runs.
func ArgoCDImage(version string) string { return "argocd:" + tag(version) }

func tag(version string) string { return "v" + strings.ReplaceAll(version, "+", "-") }
