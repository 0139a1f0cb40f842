package operatorversion

import (
	"slices"
	"strings"
)

// Channel is the releases of one channel of a catalog, lowest first.
type Channel []Release

// NewChannel orders releases, and drops those whose version could not be read.
func NewChannel(releases []Release) Channel {
	c := slices.DeleteFunc(slices.Clone(releases), func(r Release) bool { return r.Version.IsZero() })
	slices.SortStableFunc(c, func(a, b Release) int { return a.Version.Compare(b.Version) })
	return slices.CompactFunc(c, func(a, b Release) bool { return a.CSV == b.CSV && a.Version.Compare(b.Version) == 0 })
}

// ParseChannel reads what [Channel.String] wrote. The releases have no CSV names.
func ParseChannel(versions string) Channel {
	var releases []Release
	for word := range strings.FieldsSeq(versions) {
		if v, err := Parse(word); err == nil {
			releases = append(releases, Release{Version: v})
		}
	}
	return NewChannel(releases)
}

// String returns the versions, separated by spaces.
func (c Channel) String() string {
	words := make([]string, len(c))
	for i, r := range c {
		words[i] = r.Version.String()
	}
	return strings.Join(words, " ")
}

// Head returns the highest release, or the zero value for an empty channel.
func (c Channel) Head() Release {
	if len(c) == 0 {
		return Release{}
	}
	return c[len(c)-1]
}

// Has reports whether the channel has a CSV.
func (c Channel) Has(csv string) bool {
	return slices.ContainsFunc(c, func(r Release) bool { return r.CSV == csv })
}

// EndsBelow reports whether a channel has nothing as new as a version, and so would never bring a
// patch for it. A rebuild counts as its base.
func (c Channel) EndsBelow(v Version) bool { return v.Base().Compare(c.Head().Version) > 0 }

// UpTo returns the releases at or under a version. A rebuild of that version is above it.
func (c Channel) UpTo(limit Version) Channel {
	return slices.DeleteFunc(slices.Clone(c), func(r Release) bool { return r.Version.Compare(limit) > 0 })
}

// Destination returns the highest release of a channel that the limits allow and that is above the installed version,
// and reports whether there is one. Before a first install, installed is zero.
func (l Limits) Destination(installed Version, c Channel) (Release, bool) {
	for _, r := range slices.Backward(c) {
		if r.Version.Compare(installed) > 0 && (l.Allows(r) || r.CSV == "" && l.AllowsVersion(r.Version)) {
			return r, true
		}
	}
	return Release{}, false
}

// BelowChannel reports whether the ceiling is under every release of a channel, so that a cluster
// can never enter that channel.
func (l Limits) BelowChannel(c Channel) bool {
	return len(c) > 0 && !l.underCeiling(c[0].Version)
}
