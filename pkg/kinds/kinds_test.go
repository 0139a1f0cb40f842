package kinds_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

func TestSet(t *testing.T) {
	list := kinds.Defaults()
	assert.Equal(t, kinds.Default, list.String())

	require.NoError(t, list.Set("NetworkPolicy.networking.k8s.io, Gateway.gateway.networking.k8s.io=gateways"))
	assert.Equal(t, "networkpolicies", list[0].Resource)
	assert.Equal(t, "NetworkPolicy.networking.k8s.io,Gateway.gateway.networking.k8s.io=gateways", list.String())

	require.NoError(t, list.Set(""))
	assert.Empty(t, list)

	for value, cause := range map[string]string{"*": "not of the form", "argocds.argoproj.io": "not of the form", "Secret": "cannot be allowed", "Thing=secrets": "cannot be allowed"} {
		assert.ErrorContains(t, list.Set(value), cause)
	}
}
