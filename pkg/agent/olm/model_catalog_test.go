package olm_test

import (
	"fmt"
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
)

var channels = []string{"latest", "gitops-1.1", "gitops-1.2", "gitops-1.3"}

// content is what the catalogs hold, or will.
type content struct {
	// releases are the package's, oldest first.
	releases []rel
	byCSV    map[string]rel
	// redHat gives the edges the shape of Red Hat's catalog. Otherwise each release replaces the one
	// before, and skipsFrom is the lowest rank in its skipRange, if it has one.
	redHat    bool
	skipsFrom map[int]int
	// published is the highest rank of each package that is out, and pruned the highest of ours that is gone.
	published map[string]int
	pruned    int
	// backwards makes the first entry of each channel replace any newer release that is not in it.
	backwards bool
	// indexed means that the cluster has the PackageManifest API, and index is what that says.
	indexed bool
	index   []*olm.Package
}

var otherReleases = []rel{{pkg: neighbour, rank: 100}, {pkg: neighbour, rank: 110}, {pkg: neighbour, rank: 120}, {pkg: library, rank: 100}}

func (w *world) randomContent(redHat bool) content {
	c := content{redHat: redHat, skipsFrom: map[int]int{}, backwards: !redHat && w.chance(40), indexed: w.chance(70)}
	prefix, skipping, needy := pick(w, "", "", "", "gitops"), pick(w, 0, 30, 100), w.chance(15)
	for _, rank := range []int{100, 110, 111, 120, 200, 210, 211, 212, 220, 230, 300, 310, 320} {
		if rank%100 != 0 && w.chance(40) {
			continue
		}
		c.releases = append(c.releases, rel{pkg: gitops, rank: rank, prefix: prefix, broken: w.chance(6), needy: needy && rank >= 110})
		if w.chance(skipping) {
			c.skipsFrom[rank] = pick(w, 100, rank/100*100)
		}
	}
	c.publish(pick(w, 999, pick(w, c.releases...).rank))
	return c
}

func (c *content) publish(upTo int) {
	c.byCSV = map[string]rel{}
	for _, r := range slices.Concat(c.releases, otherReleases) {
		c.byCSV[r.csv()] = r
	}
	c.published = map[string]int{gitops: upTo, neighbour: 100, library: 100}
	c.index = c.packages()
}

// channel lists a channel, oldest first. The mirror has no rebuilds.
func (c *content) channel(pkg, source, channel string) []rel {
	return slices.DeleteFunc(slices.Concat(c.releases, otherReleases), func(r rel) bool {
		return r.pkg != pkg || r.rank > c.published[pkg] || pkg == gitops && (r.rank <= c.pruned || source == mirror && r.rank%10 != 0 ||
			channel != "" && channel != channels[0] && channel != fmt.Sprint("gitops-1.", r.rank/100))
	})
}

// skips reports whether the skipRange of a channel's entry takes in a release. In Red Hat's shape
// X.Y.0 skips everything, and a patch its own minor, except that the latest channel's older minors
// go patch by patch.
func (c *content) skips(entries []rel, entry, from rel) bool {
	lowest, skips := c.skipsFrom[entry.rank]
	switch {
	case c.redHat && entry.rank%100 == 0:
		lowest, skips = 0, true
	case c.redHat:
		lowest, skips = entry.rank/100*100, entry.rank/100 == entries[len(entries)-1].rank/100
	}
	return entry.pkg == gitops && skips && lowest <= from.rank && from.rank < entry.rank
}

// successors returns the entries that have an edge from a release, nearest the head first.
func (c *content) successors(entries []rel, from rel) []rel {
	var found []rel
	for i, r := range slices.Backward(entries) {
		if i > 0 && entries[i-1] == from || c.skips(entries, r, from) {
			found = append(found, r)
		}
	}
	if c.backwards && len(entries) > 0 && entries[len(entries)-1].rank < from.rank {
		return entries[:1]
	}
	return found
}

func (c *content) packages() []*olm.Package {
	var packages []*olm.Package
	for _, source := range []string{redhat, mirror} {
		listed := map[string][]rel{}
		for _, channel := range channels {
			listed[channel] = c.channel(gitops, source, channel)
		}
		packages = append(packages, newPackage(source, listed))
	}
	return packages
}

func newPackage(source string, listed map[string][]rel) *olm.Package {
	m := &foreign.PackageManifest{}
	m.Status.CatalogSource, m.Status.CatalogSourceNamespace, m.Status.DefaultChannel = source, marketplace, channels[0]
	for _, name := range channels {
		channel := foreign.PackageChannel{Name: name}
		for _, r := range slices.Backward(listed[name]) {
			channel.Entries = append(channel.Entries, foreign.ChannelEntry{Name: r.csv(), Version: r.version("+")})
		}
		if len(channel.Entries) > 0 {
			m.Status.Channels = append(m.Status.Channels, channel)
		}
	}
	return olm.NewPackage(m)
}
