package fleet

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// StartForTest starts a fleet in a new directory, which it keeps only if the test fails. The fleet stops when the test ends.
func StartForTest(t *testing.T, opts Options) *Fleet {
	t.Helper()
	var err error
	opts.Dir, err = os.MkdirTemp("", "gitops-fleet-")
	require.NoError(t, err)
	t.Log("The logs are in", opts.Dir, "until the test has passed.")
	t.Cleanup(func() {
		if !t.Failed() {
			require.NoError(t, os.RemoveAll(opts.Dir))
		}
	})
	f, err := Start(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(f.Stop)
	return f
}
