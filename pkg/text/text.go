// Package text keeps status messages short, stable and safe to print.
package text

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	ellipsis = "..."
	// Listed is how many names List spells out.
	Listed = 5
)

// Clean returns s as one line of at most limit bytes, with only printable characters, so that text from another
// program or cluster cannot send control codes to a terminal or bloat an object.
func Clean(s string, limit int) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case unicode.IsSpace(r):
			r = ' '
		case !unicode.IsPrint(r):
			r = utf8.RuneError
		}
		b.WriteRune(r)
		if b.Len() > limit {
			return cut(b.String(), limit)
		}
	}
	return b.String()
}

func cut(s string, limit int) string {
	if limit < len(ellipsis) {
		return ""
	}
	end := limit - len(ellipsis)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + ellipsis
}

// List joins the first few names, sorted and without duplicates, and ends with a count of the rest.
func List(names []string) string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return ListOf(names, len(names))
}

// ListOf is [List] for a caller that has only the first few of a total, sorted and without repeats.
func ListOf(first []string, total int) string {
	first = first[:min(len(first), Listed)]
	if total <= len(first) {
		return strings.Join(first, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(first, ", "), total-len(first))
}
