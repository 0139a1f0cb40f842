package operatorversion_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

func named(t *testing.T, version string) operatorversion.Release {
	t.Helper()
	csv := "gitops-operator.v" + version
	parsed, err := operatorversion.FromCSV(csv)
	require.NoError(t, err)
	return operatorversion.Release{CSV: csv, Version: parsed}
}

func TestOrder(t *testing.T) {
	ascending := []string{"1.9.0", "1.14.3-rc.1", "1.14.3", "1.14.3-0.999.p", "1.14.3-0.1746016855.p", "1.14.4", "1.14.10"}
	for i, lower := range ascending {
		assert.Equal(t, lower, named(t, lower).Version.String())
		for _, higher := range ascending[i+1:] {
			assert.Negative(t, named(t, lower).Version.Compare(named(t, higher).Version), "%s < %s", lower, higher)
		}
	}
	inSpec, err := operatorversion.Parse("1.14.3+0.999.p")
	require.NoError(t, err)
	assert.Zero(t, inSpec.Compare(named(t, "1.14.3-0.999.p").Version))
}

func TestAllows(t *testing.T) {
	for _, tc := range []struct {
		versions         []string
		start, ceiling   string
		allowed, refused []string
	}{
		{allowed: []string{"0.0.1", "9.9.9"}},
		{ceiling: "1.14.3", allowed: []string{"1.14.3", "1.14.3-0.5.p"}, refused: []string{"1.14.4", "1.14.10"}},
		{ceiling: "1.14.3-0.5.p", allowed: []string{"1.14.3", "1.14.3-0.5.p"}, refused: []string{"1.14.3-0.6.p"}},
		{versions: []string{">=1.14.0 <1.15.0"}, allowed: []string{"1.14.0-0.5.p"}, refused: []string{"1.13.9", "1.15.0-0.5.p", "1.14.1-rc.1"}},
		{versions: []string{"1.14.x"}, ceiling: "1.14.2", allowed: []string{"1.14.2"}, refused: []string{"1.14.3", "1.13.0"}},
		{versions: []string{"v1.14.1"}, allowed: []string{"1.14.1", "1.14.1-0.5.p"}, refused: []string{"1.14.10", "1.14.1-rc.1"}},
		{versions: []string{"1.14.1-0.5.p"}, allowed: []string{"1.14.1-0.5.p"}, refused: []string{"1.14.1", "1.14.1-0.6.p"}},
		{versions: []string{"gitops-operator.v1.14.1"}, allowed: []string{"1.14.1", "1.14.1-0.5.p"}, refused: []string{"1.14.10"}},
		{versions: []string{"other-operator.v1.14.1"}, refused: []string{"1.14.1"}},
		{versions: []string{"1.15.0"}, start: "gitops-operator.v1.14.0", allowed: []string{"1.14.0", "1.15.0"}, refused: []string{"1.14.1"}},
		{start: "gitops-operator.v1.14.0", allowed: []string{"1.16.0"}},
	} {
		limits, err := operatorversion.NewLimits(tc.versions, tc.start, tc.ceiling)
		require.NoError(t, err)
		for _, version := range tc.allowed {
			assert.True(t, limits.Allows(named(t, version)), "%s allows %s", limits, version)
		}
		for _, version := range tc.refused {
			assert.False(t, limits.Allows(named(t, version)), "%s refuses %s", limits, version)
		}
		assert.False(t, limits.Allows(operatorversion.Release{CSV: "unreadable"}))
	}
}

func TestWhatCannotBeUnderstoodIsAnError(t *testing.T) {
	for _, entry := range []string{"", " ", "latest", ">=1.14.0 <", "a.v1.14.0,a.v1.14.1", "1.14.0,1.14.1", "1.14.0 1.14.1", "<no value>"} {
		_, err := operatorversion.NewLimits([]string{entry}, "", "")
		assert.Error(t, err, "%q", entry)
	}
	for _, ceiling := range []string{"1.14", "1.14.x", "<1.15.0", " 1.14.0"} {
		_, err := operatorversion.NewLimits(nil, "", ceiling)
		assert.ErrorContains(t, err, "not a full version", "%q", ceiling)
	}
}

func TestAnExactCeilingRefusesItsRebuilds(t *testing.T) {
	limits, err := operatorversion.NewLimits([]string{"gitops-operator.v1.14.3"}, "", "1.14.3")
	require.NoError(t, err)
	limits.ExactCeiling = true
	assert.True(t, limits.AllowsVersion(named(t, "1.14.3").Version))
	assert.False(t, limits.AllowsVersion(named(t, "1.14.2").Version))
	assert.False(t, limits.Allows(named(t, "1.14.3-0.5.p")))
}

func TestHighestAndExact(t *testing.T) {
	limits, err := operatorversion.NewLimits([]string{"1.13.0", "~1.14.0", "1.16.0"}, "", "1.14.2")
	require.NoError(t, err)
	highest, ok := limits.Highest([]operatorversion.Release{named(t, "1.16.0"), named(t, "1.14.1"), named(t, "1.14.1-0.5.p"), named(t, "1.13.0")})
	assert.True(t, ok)
	assert.Equal(t, named(t, "1.14.1-0.5.p"), highest)
	var exact []string
	for _, r := range limits.Exact("op") {
		exact = append(exact, r.CSV)
	}
	assert.Equal(t, []string{"op.v1.14.2", "op.v1.13.0"}, exact)
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1.14.2", "v1.14.3-0.1746016855.p", "1.0.0-rc.1+build", "op.v1.2.3", ">=1.0.0 <2", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		if limits, err := operatorversion.NewLimits([]string{input}, "", ""); err == nil {
			assert.False(t, limits.Unlimited(), "an entry must limit")
			assert.False(t, limits.Allows(operatorversion.Release{CSV: input}), "no version, no approval")
		}
		if version, err := operatorversion.Parse(input); err == nil {
			again, err := operatorversion.Parse(version.String())
			require.NoError(t, err)
			assert.Zero(t, version.Compare(again))
			assert.True(t, version.Within(again))
		}
	})
}
