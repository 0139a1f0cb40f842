package fleet

import (
	"context"
	"fmt"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

// The channels that the chart's environments follow. Latest is the catalog's default.
const (
	LatestChannel = "latest"
	PinnedChannel = "gitops-1.14"
)

// The heads of the two channels in the [InitialCatalog], and in the [NextCatalog].
const (
	LatestVersion     = "1.15.0"
	PinnedVersion     = "1.14.1"
	NextLatestVersion = "1.15.1"
	NextPinnedVersion = "1.14.2"
)

// The releases of the latest channel that follow the [NextCatalog].
const (
	// BrokenVersion installs, but its Argo CD never gets ready.
	BrokenVersion = "1.15.2"
	// FixedVersion works, and skips the broken one.
	FixedVersion = "1.15.3"
)

// InitialCatalog is what every cluster with OLM offers at the start.
func InitialCatalog() olm.Catalog {
	return olm.RedHatCatalog(olm.GitOps(
		olm.Chain(LatestChannel, "1.14.0", PinnedVersion, LatestVersion),
		olm.Chain(PinnedChannel, "1.14.0", PinnedVersion),
	))
}

// NextCatalog has one more release in each channel.
func NextCatalog() olm.Catalog {
	return olm.RedHatCatalog(olm.GitOps(
		olm.Chain(LatestChannel, "1.14.0", PinnedVersion, LatestVersion, NextLatestVersion),
		olm.Chain(PinnedChannel, "1.14.0", PinnedVersion, NextPinnedVersion),
	))
}

// PublishBroken adds the [BrokenVersion] to the [NextCatalog] of every cluster.
func (f *Fleet) PublishBroken(ctx context.Context) error {
	for _, c := range f.Clusters {
		c.Kubelet.Break(olm.ArgoCDImage(BrokenVersion))
	}
	return f.publishLatest(ctx)
}

// PublishFixed adds the [FixedVersion] after that.
func (f *Fleet) PublishFixed(ctx context.Context) error {
	return f.publishLatest(ctx, olm.Entry{Version: FixedVersion, Replaces: BrokenVersion, SkipRange: ">=" + NextLatestVersion + " <" + FixedVersion})
}

func (f *Fleet) publishLatest(ctx context.Context, more ...olm.Entry) error {
	catalog := NextCatalog()
	latest := &catalog.Packages[0].Channels[0]
	latest.Entries = append(append(latest.Entries, olm.Entry{Version: BrokenVersion, Replaces: NextLatestVersion}), more...)
	return f.Publish(ctx, catalog)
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
