package metrics

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOffByDefault(t *testing.T) {
	server, err := Options{}.Server()
	require.NoError(t, err)
	assert.Equal(t, "0", server.BindAddress, "controller-runtime takes an empty address for :8080")
}

func TestBadOptions(t *testing.T) {
	_, err := Options{BindAddress: "8443"}.Server()
	assert.ErrorContains(t, err, "--metrics-bind-address")
	_, err = Options{BindAddress: "127.0.0.1:8443", CertDir: t.TempDir()}.Server()
	assert.ErrorContains(t, err, "--metrics-cert-dir")
}
