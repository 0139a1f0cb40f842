package channels

import (
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

var (
	// minorChannel matches Red Hat's channels that end at one minor version.
	minorChannel = regexp.MustCompile(`^gitops-(\d+\.\d+)$`)
	// The channels before this one also contain every older minor version.
	firstOwnMinor = semver.MustParse("1.17")
)

// Name is what the name of a channel such as gitops-1.21 says about its content. The zero value,
// which any other name has, says nothing.
type Name struct{ minor *semver.Version }

// NameOf reads a channel's name.
func NameOf(channel string) Name {
	if m := minorChannel.FindStringSubmatch(channel); m != nil {
		if minor, err := semver.NewVersion(m[1]); err == nil {
			return Name{minor}
		}
	}
	return Name{}
}

// Minor returns the channel's last minor version, such as 1.21.
func (n Name) Minor() string { return n.minor.Original() }

// EndsBefore reports whether a version is of a later minor version than any in the channel.
func (n Name) EndsBefore(version operatorversion.Version) bool {
	base, _, _ := strings.Cut(version.String(), "-")
	parsed, err := semver.NewVersion(base)
	return n.minor != nil && err == nil && parsed.GreaterThanEqual(new(n.minor.IncMinor()))
}

// Start returns the channel's lowest version, or zero if the name does not tell.
func (n Name) Start() operatorversion.Version {
	if n.minor == nil || n.minor.LessThan(firstOwnMinor) {
		return operatorversion.Version{}
	}
	start, _ := operatorversion.Parse(n.minor.String()) // That is a full version.
	return start
}

// IsTemplate reports whether a policy's value has a template, and so differs from cluster to cluster.
func IsTemplate(value string) bool { return strings.Contains(value, "{{") }
