package olm

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// Index is the package's content in each catalog, from OLM's PackageManifest API. It lists the releases of each
// channel, but not the upgrade edges between them.
type Index struct {
	// Available is false if the API is absent or failing.
	Available bool
	// FailingSince is when an API that exists began to fail.
	FailingSince time.Time
	// Packages has no entry for a catalog that is down, and may be out of date for one that has just changed.
	Packages []*Package
}

// Package is the package's content in one catalog.
type Package struct {
	Catalog, CatalogNamespace string
	DefaultChannel            string
	// Channels are empty if OLM is too old to list their releases.
	Channels map[string]operatorversion.Channel
}

// NewPackage extracts the channels and their releases from a PackageManifest.
func NewPackage(manifest *foreign.PackageManifest) *Package {
	status := &manifest.Status
	p := &Package{status.CatalogSource, status.CatalogSourceNamespace, status.DefaultChannel, map[string]operatorversion.Channel{}}
	for _, channel := range status.Channels {
		releases := make([]operatorversion.Release, len(channel.Entries))
		for i, entry := range channel.Entries {
			releases[i] = newRelease(entry.Name, entry.Version)
		}
		p.Channels[channel.Name] = operatorversion.NewChannel(releases)
	}
	return p
}

// Digest returns a value that changes with the content of the index.
func (i *Index) Digest() string {
	var parts []string
	for _, p := range i.Packages {
		for name, channel := range p.Channels {
			parts = append(parts, p.source()+" "+name+" "+channel.String())
		}
	}
	slices.Sort(parts)
	return digest(parts...)
}

func (p *Package) source() string { return p.CatalogNamespace + "/" + p.Catalog }

// channelNames returns the channels, newest first. Of two with the same head, one that is named
// for a version comes first.
func (p *Package) channelNames() []string {
	return slices.SortedFunc(maps.Keys(p.Channels), func(a, b string) int {
		return cmp.Or(
			p.Channels[b].Head().Version.Compare(p.Channels[a].Head().Version),
			trueFirst(strings.ContainsAny(a, "0123456789"), strings.ContainsAny(b, "0123456789")),
			cmp.Compare(a, b))
	})
}

// indexGone reports whether the PackageManifest API is absent, or has been failing for too long to wait for it.
func (s *decider) indexGone() bool {
	return !s.Index.Available && s.timeReached(s.Index.FailingSince.Add(s.Patience/2))
}

// packageOf returns the index's entry for a Subscription's catalog, or nil if it has none.
func (s *decider) packageOf(spec *operatorsv1alpha1.SubscriptionSpec) *Package {
	return find(s.Index.Packages, func(p *Package) bool { return p.source() == catalogName(spec) })
}

// channelOf returns the releases of a Subscription's channel, and reports false if the index cannot list them. A
// channel that the catalog lacks is returned as empty, with true.
func (s *decider) channelOf(spec *operatorsv1alpha1.SubscriptionSpec) (operatorversion.Channel, bool) {
	p := s.packageOf(spec)
	if p == nil {
		return nil, false
	}
	channel, exists := p.Channels[cmp.Or(spec.Channel, p.DefaultChannel)]
	return channel, !exists || len(channel) > 0
}

// trueFirst is a comparison for sorting.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
