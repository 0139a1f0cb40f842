package ocm_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
)

func TestBinDir(t *testing.T) {
	t.Setenv(ocm.BinDirEnv, "")
	got, err := ocm.BinDir()
	require.NoError(t, err)
	require.Empty(t, got)

	dir := t.TempDir()
	t.Setenv(ocm.BinDirEnv, dir)
	add := func(names ...string) {
		for _, name := range names {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o700))
		}
	}
	add("registration", "addon")
	_, err = ocm.BinDir()
	require.ErrorContains(t, err, "lacks these programs: placement, work")

	add("placement", "work")
	got, err = ocm.BinDir()
	require.NoError(t, err)
	require.Equal(t, dir, got)
}
