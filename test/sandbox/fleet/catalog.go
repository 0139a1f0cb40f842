package fleet

import (
	"context"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

// The channels that the chart's environments follow. Latest is the catalog's default. It has a
// made-up minor version after the pinned one, so that the two differ.
const (
	LatestChannel = olm.LatestChannel
	PinnedChannel = "gitops-1.21"
)

// The first releases of the two minor versions. The only way from the pinned one to the latest is
// through LatestFirstVersion.
const (
	PinnedFirstVersion = "1.21.0"
	LatestFirstVersion = "1.22.0"
)

// The heads of the two channels in the [InitialCatalog], and in the [NextCatalog].
const (
	LatestVersion     = "1.22.1"
	PinnedVersion     = "1.21.1"
	NextLatestVersion = "1.22.2"
	NextPinnedVersion = "1.21.2"
)

// The releases of the latest channel that follow the [NextCatalog].
const (
	// BrokenVersion installs, but its Argo CD never gets ready.
	BrokenVersion = "1.22.3"
	// FixedVersion works, and skips the broken one.
	FixedVersion = "1.22.4"
)

// Catalog has the releases that every fleet starts with, and some more, in the shape of Red Hat's.
func Catalog(more ...string) olm.Catalog { return olm.RedHatCatalog(olm.GitOps(channels(more...)...)) }

func channels(more ...string) []olm.Channel {
	versions := append([]string{PinnedFirstVersion, PinnedVersion, LatestFirstVersion, LatestVersion}, more...)
	slices.Sort(versions)
	return olm.RedHatChannels(slices.Compact(versions)...)
}

// InitialCatalog is what every cluster with OLM offers at the start.
func InitialCatalog() olm.Catalog { return Catalog() }

// NextCatalog has one more release in each channel.
func NextCatalog() olm.Catalog { return Catalog(NextPinnedVersion, NextLatestVersion) }

// PublishBroken adds the [BrokenVersion] to the [NextCatalog] of every cluster.
func (f *Fleet) PublishBroken(ctx context.Context) error {
	f.Break(BrokenVersion)
	return f.Publish(ctx, Catalog(NextPinnedVersion, NextLatestVersion, BrokenVersion))
}

// PublishFixed adds the [FixedVersion] after that.
func (f *Fleet) PublishFixed(ctx context.Context) error {
	return f.Publish(ctx, Catalog(NextPinnedVersion, NextLatestVersion, BrokenVersion, FixedVersion))
}

// Break keeps the Argo CD of a release from being ready on any cluster, also where it runs already.
func (f *Fleet) Break(version string) {
	for _, c := range f.Clusters {
		c.Kubelet.Break(olm.ArgoCDImage(version))
	}
}

// CheckVersion returns an error unless [Catalog] can hold a version.
func CheckVersion(version string) error {
	if v, err := semver.StrictNewVersion(version); err != nil || v.Major() != 1 || v.Prerelease() != "" || v.Metadata() != "" {
		return fmt.Errorf("%q is not a version of the form 1.Y.Z, such as %s", version, NextLatestVersion)
	}
	return nil
}

// Publish serves a catalog on every cluster that has OLM.
func (f *Fleet) Publish(ctx context.Context, catalog olm.Catalog) error {
	return f.each(func(c *Cluster) error { return c.Publish(ctx, catalog) })
}

// Publish serves a catalog on the cluster, if it has OLM.
func (c *Cluster) Publish(ctx context.Context, catalog olm.Catalog) error {
	if c.OLM == nil {
		return nil
	}
	if err := c.OLM.Publish(ctx, catalog); err != nil {
		return fmt.Errorf("cluster %s: %w", c.Name, err)
	}
	return nil
}
