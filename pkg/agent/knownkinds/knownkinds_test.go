package knownkinds

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

func TestTheDefaultKindsNeedNoDiscovery(t *testing.T) {
	for _, kind := range kinds.Defaults() {
		known, ok := Lookup(kind.GroupKind)
		require.True(t, ok, kind)
		mapping, err := Mapper{}.RESTMapping(kind.GroupKind, known.Version)
		require.NoError(t, err)
		assert.Equal(t, kind.Resource, mapping.Resource.Resource)
	}
}
