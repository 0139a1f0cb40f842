package v1alpha1_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readAll(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	var all []byte
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		all = append(all, content...)
	}
	return string(all)
}

func TestEveryReasonIsDocumented(t *testing.T) {
	reasons := regexp.MustCompile(`\bReason\w+\s+= "(\w+)"`).FindAllStringSubmatch(readAll(t, "*_reasons.go"), -1)
	require.NotEmpty(t, reasons)
	docs := readAll(t, "../../../docs/*.md")
	for _, reason := range reasons {
		assert.True(t, regexp.MustCompile("`"+reason[1]+"`").MatchString(docs), "docs/ does not explain %s", reason[1])
	}
}
