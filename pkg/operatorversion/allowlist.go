package operatorversion

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Release is one ClusterServiceVersion of an operator.
type Release struct {
	CSV     string
	Version Version
}

// Entry is one item of an allow list: a CSV name, a version or a range.
type Entry struct {
	text string
	// name is set if the entry is a CSV name. exact is the version of a CSV name or of a plain version.
	name  string
	exact Version
	span  *semver.Constraints
}

// ParseEntry reads one item of an allow list.
func ParseEntry(s string) (Entry, error) {
	s = strings.TrimSpace(s)
	if s == "" {
		return Entry{}, errors.New("is blank; leave versions out to allow any version")
	}
	if v, err := Parse(s); err == nil {
		return Entry{text: s, exact: v}, nil
	}
	// The semver library would read "1.2.3, 1.2.4" as a range that must equal both, and so allow nothing.
	if words := strings.FieldsFunc(s, func(r rune) bool { return r == ',' || r == ' ' }); len(words) > 1 && !strings.ContainsAny(s, "<>=~^|!") && !slices.Contains(words, "-") {
		return Entry{}, errors.New("holds several versions; give each its own entry")
	}
	if span, err := semver.NewConstraint(s); err == nil {
		return Entry{text: s, span: span}, nil
	}
	if v, err := FromCSV(s); err == nil {
		return Entry{text: s, name: s, exact: v}, nil
	}
	return Entry{}, errors.New(`is not one CSV name, version or range such as ">=1.14.0 <1.15.0"`)
}

func (e Entry) matches(r Release) bool {
	switch {
	case e.span != nil:
		return e.span.Check(r.Version.base)
	case e.name != "" && r.CSV != e.name && !strings.HasPrefix(r.CSV, e.name+"-"):
		return false
	}
	return r.Version.base.Equal(e.exact.base) && (e.exact.rebuild == 0 || e.exact.rebuild == r.Version.rebuild)
}

// Limits are a policy's limits on versions: the allow list (versions) and the ceiling (maxVersion).
type Limits struct {
	entries []Entry
	ceiling Version
	// ExactCeiling excludes rebuilds of the ceiling version, which are otherwise allowed.
	ExactCeiling bool
}

// NewLimits reads an allow list and a ceiling, either of which may be empty. The starting CSV, if
// any, counts as listed.
func NewLimits(versions []string, startingCSV, maxVersion string) (Limits, error) {
	var limits Limits
	if len(versions) > 0 && startingCSV != "" {
		versions = append(slices.Clone(versions), startingCSV)
	}
	for _, s := range versions {
		entry, err := ParseEntry(s)
		if err != nil {
			return Limits{}, fmt.Errorf("%q %w", s, err)
		}
		limits.entries = append(limits.entries, entry)
	}
	if maxVersion != "" {
		ceiling, err := Parse(maxVersion)
		if err != nil {
			return Limits{}, err
		}
		limits.ceiling = ceiling
	}
	return limits, nil
}

// Unlimited reports whether every release is allowed.
func (l Limits) Unlimited() bool { return len(l.entries) == 0 && l.ceiling.IsZero() }

// Lists reports whether a release matches the allow list, ignoring the ceiling.
func (l Limits) Lists(r Release) bool {
	if r.Version.IsZero() {
		return false
	}
	return len(l.entries) == 0 || slices.ContainsFunc(l.entries, func(e Entry) bool { return e.matches(r) })
}

// Allows reports whether a release is listed, and at or under the ceiling.
func (l Limits) Allows(r Release) bool { return l.Lists(r) && l.underCeiling(r.Version) }

func (l Limits) underCeiling(v Version) bool {
	return l.ceiling.IsZero() || v.Compare(l.ceiling) <= 0 || !l.ExactCeiling && v.Within(l.ceiling)
}

// AllowsVersion is like Allows for a release whose CSV name is not known. A CSV name in the allow list matches by its
// version.
func (l Limits) AllowsVersion(v Version) bool {
	return l.Allows(Release{Version: v}) || slices.ContainsFunc(l.entries, func(e Entry) bool { return l.Allows(Release{e.name, v}) })
}

// Highest returns the highest of the candidates that is allowed.
func (l Limits) Highest(candidates []Release) (Release, bool) {
	var best Release
	for _, r := range candidates {
		if l.Allows(r) && r.Version.Compare(best.Version) > 0 {
			best = r
		}
	}
	return best, !best.Version.IsZero()
}

// Exact returns the allowed releases that the limits name exactly, as opposed to by a range, highest first. The agent
// can request these by name when the catalog cannot be listed. A plain version gets the package's usual CSV name.
func (l Limits) Exact(pkg string) []Release {
	var named []Release
	add := func(name string, v Version) {
		if name == "" {
			name = pkg + ".v" + v.String()
		}
		if r := (Release{name, v}); l.Allows(r) {
			named = append(named, r)
		}
	}
	add("", l.ceiling)
	for _, e := range l.entries {
		add(e.name, e.exact)
	}
	slices.SortStableFunc(named, func(a, b Release) int { return b.Version.Compare(a.Version) })
	return slices.CompactFunc(named, func(a, b Release) bool { return a.CSV == b.CSV })
}

// String describes the limits for a status message.
func (l Limits) String() string {
	texts := make([]string, len(l.entries))
	for i, e := range l.entries {
		texts[i] = e.text
	}
	list := strings.Join(texts, ", ")
	switch {
	case l.Unlimited():
		return "any version"
	case l.ceiling.IsZero():
		return list
	case list == "":
		return "up to " + l.ceiling.String()
	}
	return list + ", up to " + l.ceiling.String()
}
