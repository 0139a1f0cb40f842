package feedback

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// decodeUpgrade takes the channel's head from its versions, so that the two cannot disagree.
func decodeUpgrade(v values) v1alpha1.UpgradeStatus {
	channel := readChannel(ptr.Deref(v.find(nameChannelVersions).String, ""))
	return v1alpha1.UpgradeStatus{
		DestinationVersion: v.text(nameDestinationVersion, maxWordLength),
		PassingThrough:     ptr.Deref(v.find(namePassingThrough).Boolean, false),
		Channel:            v.text(nameChannel, maxWordLength),
		ChannelHead:        channel.Head().Version.String(),
		ChannelVersions:    channel.String(),
		NewestChannel:      v.text(nameNewestChannel, maxWordLength),
	}
}

// readChannel drops the words that are no versions. A list that is too long loses its beginning,
// where the lowest versions are, and never part of a word, which could read as another version.
func readChannel(versions string) operatorversion.Channel {
	if excess := len(versions) - v1alpha1.MaxMessageLength; excess > 0 {
		_, versions, _ = strings.Cut(versions[excess-1:], " ")
	}
	channel := slices.DeleteFunc(operatorversion.ParseChannel(versions), func(r operatorversion.Release) bool { return len(r.Version.String()) > maxWordLength })
	return channel[max(0, len(channel)-v1alpha1.MaxChannelVersions):]
}
