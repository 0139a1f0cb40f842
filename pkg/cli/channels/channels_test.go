package channels_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/channels"
)

type operator = v1alpha1.OperatorSpec

func reporting(installed, channel, versions string) *v1alpha1.GitOpsTarget {
	target := &v1alpha1.GitOpsTarget{Spec: v1alpha1.GitOpsTargetSpec{Install: &v1alpha1.GitOpsInstallSpec{}}}
	target.Spec.Install.Operator.Channel = channel
	target.Status.InstalledVersion, target.Status.Channel, target.Status.ChannelVersions = installed, channel, versions
	return target
}

func TestAClustersOwnReportComesBeforeTheMostCommon(t *testing.T) {
	odd, moving := reporting("1.21.0", "next", "1.21.0 9.9.9"), reporting("1.20.0", "old", "1.20.0")
	index := channels.NewIndex([]*v1alpha1.GitOpsTarget{odd, moving, reporting("", "next", "1.21.0 1.21.1"), reporting("", "next", "1.21.0 1.21.1")})

	assert.Equal(t, "1.21.0 9.9.9", index.View(odd, &operator{Channel: "next"}).Channel.String())
	view := index.View(moving, &operator{Channel: "next", Source: v1alpha1.DefaultSource})
	assert.False(t, view.Own)
	assert.Equal(t, "1.21.0 1.21.1", view.Channel.String())
	assert.False(t, index.View(moving, &operator{Channel: "next", Source: "mirror"}).Listed(), "another catalog may have anything")
}

func TestUnusableChannels(t *testing.T) {
	on119 := reporting("1.19.3", "gitops-1.19", "1.19.0 1.19.3")
	index := channels.NewIndex([]*v1alpha1.GitOpsTarget{on119, reporting("", "stable", "1.20.2 1.20.3"), reporting("", "gitops-1.22", "1.19.0 1.22.0")})
	const below, tooOld = v1alpha1.ReasonCeilingBelowChannel, v1alpha1.ReasonChannelTooOld
	for name, tc := range map[string]struct {
		target *v1alpha1.GitOpsTarget
		op     operator
		want   string
	}{
		"by its own report":                  {reporting("1.19.3", "next", "1.20.0"), operator{Channel: "next", MaxVersion: "1.19.3"}, below},
		"by others' reports":                 {on119, operator{Channel: "stable", MaxVersion: "1.20.1"}, below},
		"by the name":                        {on119, operator{Channel: "gitops-1.21", MaxVersion: "1.20.7"}, below},
		"with no report":                     {nil, operator{Channel: "gitops-1.21", MaxVersion: "1.20.7"}, below},
		"a report outweighs the name":        {on119, operator{Channel: "gitops-1.22", MaxVersion: "1.19.3"}, ""},
		"an old channel holds all before it": {nil, operator{Channel: "gitops-1.16", MaxVersion: "1.15.2"}, ""},
		"an unknown channel":                 {on119, operator{Channel: "other", MaxVersion: "1.0.0"}, ""},
		"the first release is allowed":       {on119, operator{Channel: "gitops-1.21", MaxVersion: "1.21.0"}, ""},
		"already in the channel":             {on119, operator{Channel: "gitops-1.19", MaxVersion: "1.18.0"}, ""},
		"a removal":                          {on119, operator{Channel: "gitops-1.14", ComplianceType: v1alpha1.MustNotHave}, ""},
		"too old by the name":                {on119, operator{Channel: "gitops-1.18"}, tooOld},
		"too old by its own report":          {reporting("1.19.3", "old", "1.18.0"), operator{Channel: "old"}, tooOld},
		"others are only behind":             {reporting("1.20.7", "latest", ""), operator{Channel: "stable"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var got string
			if problem := index.Unusable(tc.target, &tc.op); problem != nil {
				got = problem.Reason
			}
			assert.Equal(t, tc.want, got)
		})
	}
}
