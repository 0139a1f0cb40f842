// Package operatorversion reads and orders operator versions, and decides which ones a policy allows.
package operatorversion

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
)

const maxLength = 253

var (
	// Red Hat rebuilds a release as 1.14.3-0.1746016855.p in the CSV's name, and as
	// 1.14.3+0.1746016855.p in its spec.
	rebuildSuffix = regexp.MustCompile(`^(\d+\.\d+\.\d+)[-+]0\.(\d+)\.p$`)
	// A CSV's name is a prefix, which need not be the package, then ".v" or "." and the version.
	csvName = regexp.MustCompile(`^[a-z0-9][-a-z0-9.]*?[.-]v?(\d+\.\d+\.\d+(?:[-+].*)?)$`)
)

// Version is the version of an operator. The zero value is "no version", and sorts first.
type Version struct {
	base    *semver.Version
	rebuild uint64
}

// Parse reads a full version such as 1.14.2, v1.14.2 or the rebuild 1.14.3-0.1746016855.p.
func Parse(s string) (Version, error) {
	if len(s) > maxLength {
		return Version{}, fmt.Errorf("a version has at most %d characters, not %d", maxLength, len(s))
	}
	var v Version
	base := strings.TrimPrefix(s, "v")
	if m := rebuildSuffix.FindStringSubmatch(base); m != nil {
		rebuild, err := strconv.ParseUint(m[2], 10, 64)
		if err != nil {
			return Version{}, fmt.Errorf("%q has an unreadable rebuild number", s)
		}
		base, v.rebuild = m[1], rebuild
	}
	parsed, err := semver.StrictNewVersion(base)
	if err != nil {
		return Version{}, fmt.Errorf("%q is not a full version such as 1.14.2", s)
	}
	v.base = parsed
	return v, nil
}

// FromCSV reads the version in the name of a ClusterServiceVersion.
func FromCSV(name string) (Version, error) {
	m := csvName.FindStringSubmatch(name)
	if m == nil {
		return Version{}, fmt.Errorf("%q does not end in a version, as openshift-gitops-operator.v1.14.2 does", name)
	}
	return Parse(m[1])
}

// IsZero reports whether v is "no version".
func (v Version) IsZero() bool { return v.base == nil }

// Compare orders versions as semver does, except that a rebuild comes after its base.
func (v Version) Compare(other Version) int {
	switch {
	case v.IsZero() && other.IsZero():
		return 0
	case v.IsZero():
		return -1
	case other.IsZero():
		return 1
	}
	return cmp.Or(v.base.Compare(other.base), cmp.Compare(v.rebuild, other.rebuild))
}

// Base returns the version that v is a rebuild of, or v itself.
func (v Version) Base() Version { return Version{base: v.base} }

// Within reports whether v is at or under a ceiling. A rebuild counts as its base, unless the
// ceiling itself names a rebuild.
func (v Version) Within(ceiling Version) bool {
	if ceiling.rebuild == 0 {
		v.rebuild = 0
	}
	return v.Compare(ceiling) <= 0
}

// Is reports whether v is another version, or a rebuild of it. If the other names a rebuild, v must be that one.
func (v Version) Is(other Version) bool {
	return !other.IsZero() && v.Compare(other) >= 0 && v.Within(other)
}

// String returns the version in the form that Parse reads, or "" for the zero value.
func (v Version) String() string {
	switch {
	case v.IsZero():
		return ""
	case v.rebuild != 0:
		return fmt.Sprintf("%s-0.%d.p", v.base, v.rebuild)
	}
	return v.base.String()
}
