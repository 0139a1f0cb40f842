package operatorversion_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

func TestLag(t *testing.T) {
	catalog := operatorversion.ParseChannel("1.19.0 1.19.1 1.19.1-0.17.p 1.19.3-0.18.p 1.19.10 1.20.0 1.20.1 1.22.0")
	for installed, want := range map[string][2]int32{"1.18.6": {0, 3}, "1.19.0": {3, 2}, "1.19.1": {2, 2}, "1.19.10": {0, 2}, "1.22.0": {0, 0}, "1.23.0": {0, 0}} {
		version, err := operatorversion.Parse(installed)
		require.NoError(t, err)
		assert.Equal(t, v1alpha1.CatalogLag{NewestVersion: "1.22.0", Patches: want[0], Minors: want[1]}, operatorversion.Lag(version, catalog), installed)
		assert.Zero(t, operatorversion.Lag(version, nil), "a catalog that cannot be listed says nothing")
	}
}

func TestBelowMinimum(t *testing.T) {
	for versions, want := range map[[2]string]bool{
		{"1.20.4", "1.20.5"}: true, {"1.20.10", "1.20.5"}: false, {"1.20.5-0.17.p", "1.20.5"}: false,
		{"", "1.20.5"}: false, {"1.20.4", ""}: false, {"junk", "1.20.5"}: true, {"junk", ""}: false,
	} {
		assert.Equal(t, want, operatorversion.BelowMinimum(versions[0], versions[1]), versions)
	}
}
