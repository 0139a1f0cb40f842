package operatorversion_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

func TestDestination(t *testing.T) {
	var releases []operatorversion.Release
	for _, version := range []string{"1.21.4", "1.21.0", "1.21.2-0.5.p", "1.21.2", "1.21.1"} {
		releases = append(releases, named(t, version))
	}
	listed := operatorversion.NewChannel(append(releases, operatorversion.Release{CSV: "unreadable"}))
	require.Equal(t, "1.21.0 1.21.1 1.21.2 1.21.2-0.5.p 1.21.4", listed.String())

	for _, tc := range []struct {
		versions           []string
		ceiling, installed string
		want               string
		below              bool
	}{
		{installed: "1.20.7", want: "1.21.4"},
		{installed: "1.21.4"},
		{installed: "1.21.0", ceiling: "1.21.3", want: "1.21.2-0.5.p"},
		{installed: "1.21.4", ceiling: "1.21.2"},
		{installed: "1.20.7", ceiling: "1.20.9", below: true},
		{installed: "1.20.7", versions: []string{"gitops-operator.v1.21.1"}, want: "1.21.1"},
	} {
		limits, err := operatorversion.NewLimits(tc.versions, "", tc.ceiling)
		require.NoError(t, err)
		// The hub has only the versions, and must come to the same answer as the agent.
		for _, channel := range []operatorversion.Channel{listed, operatorversion.ParseChannel(listed.String())} {
			got, ok := limits.Destination(named(t, tc.installed).Version, channel)
			assert.Equal(t, tc.want, got.Version.String(), "from %s under %s", tc.installed, limits)
			assert.Equal(t, tc.want != "", ok)
			assert.Equal(t, tc.below, limits.BelowChannel(channel))
		}
	}
}
