package text

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClean(t *testing.T) {
	for name, tc := range map[string]struct {
		in    string
		limit int
		want  string
	}{
		"fits exactly":       {"abcde", 5, "abcde"},
		"too long":           {"abcdef", 5, "ab..."},
		"cut between runes":  {"ééééé", 6, "é..."},
		"no room":            {"abcdef", 2, ""},
		"line breaks":        {"a\r\nb\tc", 20, "a  b c"},
		"escape sequence":    {"\x1b[2Jx", 20, "\ufffd[2Jx"},
		"direction override": {"a\u202eb", 20, "a\ufffdb"},
		"invalid UTF-8":      {"a\x9bb", 20, "a\ufffdb"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tc.want, Clean(tc.in, tc.limit)) })
	}
}

func TestList(t *testing.T) {
	assert.Equal(t, "a, b", List([]string{"b", "a", "b"}))
	assert.Equal(t, "a, b, c, d, e and 2 more", List([]string{"g", "f", "e", "d", "c", "b", "a"}))
}
