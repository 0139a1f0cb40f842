package olm_test

import (
	"fmt"
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
)

var channels = []string{"latest", "gitops-1.1", "gitops-1.2"}

// content is what the catalogs hold, or will.
type content struct {
	// releases are the package's, oldest first.
	releases []rel
	byCSV    map[string]rel
	// skipsFrom is the lowest rank in a release's skipRange.
	skipsFrom map[int]int
	// published is the highest rank of each package that is out, and pruned the highest of ours that is gone.
	published map[string]int
	pruned    int
	// backwards makes the first entry of each channel replace any newer release that is not in it.
	backwards bool
	indexed   bool
}

var otherReleases = []rel{{pkg: neighbour, rank: 100}, {pkg: neighbour, rank: 110}, {pkg: neighbour, rank: 120}, {pkg: library, rank: 100}}

func (w *world) randomContent() content {
	c := content{byCSV: map[string]rel{}, skipsFrom: map[int]int{}, backwards: w.chance(40), indexed: w.chance(70)}
	prefix, skipping, needy := pick(w, "", "", "", "gitops"), pick(w, 0, 30, 100), w.chance(15)
	for _, rank := range []int{100, 110, 111, 120, 200, 210, 211, 212, 220} {
		if rank%100 != 0 && w.chance(40) {
			continue
		}
		c.releases = append(c.releases, rel{pkg: gitops, rank: rank, prefix: prefix, broken: w.chance(8), needy: needy && rank >= 110})
		if w.chance(skipping) {
			c.skipsFrom[rank] = pick(w, 100, rank/100*100)
		}
	}
	for _, r := range slices.Concat(c.releases, otherReleases) {
		c.byCSV[r.csv()] = r
	}
	c.published = map[string]int{gitops: pick(w, 999, pick(w, c.releases...).rank), neighbour: 100, library: 100}
	return c
}

// channel lists a channel, oldest first. The mirror has no rebuilds.
func (c *content) channel(pkg, source, channel string) []rel {
	return slices.DeleteFunc(slices.Concat(c.releases, otherReleases), func(r rel) bool {
		return r.pkg != pkg || r.rank > c.published[pkg] || pkg == gitops && (r.rank <= c.pruned || source == mirror && r.rank%10 != 0 ||
			channel != "" && channel != channels[0] && channel != fmt.Sprint("gitops-1.", r.rank/100))
	})
}

// successor returns the entry nearest the head that has an edge from a release.
func (c *content) successor(entries []rel, from rel) (rel, bool) {
	for i, r := range slices.Backward(entries) {
		skipsFrom, skips := c.skipsFrom[r.rank]
		if i > 0 && entries[i-1] == from || r.pkg == gitops && skips && skipsFrom <= from.rank && from.rank < r.rank {
			return r, true
		}
	}
	if c.backwards && len(entries) > 0 && entries[len(entries)-1].rank < from.rank {
		return entries[0], true
	}
	return rel{}, false
}

func (c *content) manifests() []*foreign.PackageManifest {
	var manifests []*foreign.PackageManifest
	for _, source := range []string{redhat, mirror} {
		listed := map[string][]rel{}
		for _, channel := range channels {
			listed[channel] = c.channel(gitops, source, channel)
		}
		manifests = append(manifests, newManifest(source, listed))
	}
	return manifests
}

func newManifest(source string, listed map[string][]rel) *foreign.PackageManifest {
	m := &foreign.PackageManifest{Status: foreign.PackageStatus{CatalogSource: source, CatalogSourceNamespace: marketplace, DefaultChannel: channels[0]}}
	for _, name := range channels {
		channel := foreign.PackageChannel{Name: name}
		for _, r := range slices.Backward(listed[name]) {
			channel.Entries = append(channel.Entries, foreign.ChannelEntry{Name: r.csv(), Version: r.version("+")})
		}
		if len(channel.Entries) > 0 {
			m.Status.Channels = append(m.Status.Channels, channel)
		}
	}
	return m
}
