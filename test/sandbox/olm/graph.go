package olm

import (
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
)

// LatestChannel is the default channel of Red Hat's catalog.
const LatestChannel = "latest"

// RedHatChannels gives versions the channels and the edges that Red Hat's catalog has had since
// GitOps 1.18. The result is for [GitOps], and its first channel is [LatestChannel].
//
//   - Each minor has a channel gitops-X.Y that holds only that minor.
//   - The first version of a minor, normally X.Y.0, is the only way in from an older one.
//   - Every patch skips the patches before it, so OLM offers only the newest.
//   - The latest channel holds every minor. In all but the newest, a patch only replaces the one before.
//
// It panics if a version is not of the form 1.21.4.
func RedHatChannels(versions ...string) []Channel {
	sorted := make([]*semver.Version, len(versions))
	for i, version := range versions {
		sorted[i] = semver.MustParse(version)
	}
	slices.SortFunc(sorted, (*semver.Version).Compare)
	minorOf := func(v *semver.Version) string { return fmt.Sprintf("%d.%d", v.Major(), v.Minor()) }

	channels := []Channel{{Name: LatestChannel}}
	for i, v := range sorted {
		entry := Entry{Version: v.String(), SkipRange: fmt.Sprintf(">=%s.0 <%s", minorOf(v), v)}
		if i > 0 {
			entry.Replaces = sorted[i-1].String()
		}
		inLatest := entry
		if i == 0 || minorOf(sorted[i-1]) != minorOf(v) {
			entry.SkipRange = ">=1.0.0 <" + v.String()
			inLatest = entry
			channels = append(channels, Channel{Name: "gitops-" + minorOf(v)})
		} else if minorOf(v) != minorOf(sorted[len(sorted)-1]) {
			inLatest.SkipRange = ""
		}
		own := &channels[len(channels)-1]
		own.Entries = append(own.Entries, entry)
		channels[0].Entries = append(channels[0].Entries, inLatest)
	}
	return channels
}
