package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errTemplate = errors.New("a template stands outside quotes: render a Helm chart first (helm template), or put a policy's template in quotes")

var (
	yamlError        = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	jsonEscape       = regexp.MustCompile(`\\u[dD][89abAB]..\\u....|\\.`)
	unquotedTemplate = regexp.MustCompile(`^[ -]*(?:[\w./-]+: +)?\{\{`)
)

// toUTF8 decodes by the byte order mark. A file that has none must be UTF-8.
func toUTF8(name string, data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, Position{File: name}.Errorf("decoding the text: %w", err)
	}
	// The YAML parser refuses these bytes too, but names no line.
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, Position{name, number}.Errorf("this is not UTF-8, or UTF-16 with a byte order mark: save the file as UTF-8")
		}
	}
	return data, nil
}

// jsonToYAML rewrites the two escapes that JSON has and the YAML parser lacks. Lines stay in place.
func jsonToYAML(data []byte) []byte {
	if !json.Valid(data) {
		return data
	}
	return jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		var text string
		if escape[1] != '/' && len(escape) == 2 || json.Unmarshal([]byte(`"`+string(escape)+`"`), &text) != nil {
			return escape
		}
		return []byte(strings.Trim(strconv.QuoteToASCII(text), `"`))
	})
}

// syntaxError quotes the text at the parser's position, which makes tabs and invisible characters
// show. The parser may be off by a line, so the lines on either side are included.
func syntaxError(name string, data []byte, err error) error {
	at, message := Position{File: name}, err.Error()
	if match := yamlError.FindStringSubmatch(message); match != nil {
		at.Line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
	}
	// For these errors the parser names the start of the enclosing block, and the fault may be far after it.
	inexact := strings.HasPrefix(message, "did not find expected")
	var near []string
	number := 0
	for line := range strings.Lines(string(data)) {
		switch number++; {
		case number < at.Line-1 || number > at.Line+1 && !inexact:
		case unquotedTemplate.MatchString(line):
			return at.Errorf("invalid YAML: %s; line %d may be the cause: %w", message, number, errTemplate)
		case number <= at.Line+1:
			near = append(near, strings.TrimRight(line, "\r\n"))
		}
	}
	return at.Errorf("invalid YAML: %s, near %.80q", message, near)
}
