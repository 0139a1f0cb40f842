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

// Index is what OLM's PackageManifest API says that the catalogs have of the package. It lists the
// releases of each channel, and none of the edges between them.
type Index struct {
	// Available is false if the API is absent or failing.
	Available bool
	// FailingSince is when an API that exists began to fail.
	FailingSince time.Time
	// Packages has nothing of a catalog that is down, and lags behind one that has changed.
	Packages []*Package
}

// Package is what one catalog has of the package.
type Package struct {
	Catalog, CatalogNamespace string
	DefaultChannel            string
	// Channels are empty if OLM is too old to list their releases.
	Channels map[string]operatorversion.Channel
}

// NewPackage keeps what the planner reads of a PackageManifest.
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

// indexGone reports whether the API is absent, or has been failing for too long to wait for it.
func (s *situation) indexGone() bool {
	return !s.Index.Available && s.passed(s.Index.FailingSince.Add(s.Patience/2))
}

// packageOf returns what a Subscription's catalog has of the package, or nil if that is not known.
func (s *situation) packageOf(spec *operatorsv1alpha1.SubscriptionSpec) *Package {
	return find(s.Index.Packages, func(p *Package) bool { return p.source() == catalogName(spec) })
}

// channelOf lists a Subscription's channel. It reports false if that cannot be done. A channel that
// the catalog lacks is listed as empty.
func (s *situation) channelOf(spec *operatorsv1alpha1.SubscriptionSpec) (operatorversion.Channel, bool) {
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
