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
	yamlError  = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	jsonEscape = regexp.MustCompile(`\\u[dD][89abAB]..\\u....|\\.`)
)

// causes are the usual faults behind a syntax error, the surest first.
var causes = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile("^```"), "is a Markdown fence: remove it"},
	{regexp.MustCompile(`^[ -]*(?:[\w./-]+:)?\x{A0}`), "has a no-break space, as text from a web page does: use plain spaces"},
	{regexp.MustCompile(`^ *\t`), "is indented with a tab: use spaces"},
	{regexp.MustCompile(`^[ -]*(?:[\w./-]+: +)?\{\{`), "may be the cause: " + errTemplate.Error()},
}

func toUTF8(name string, data []byte) ([]byte, error) {
	var fallback transform.Transformer = transform.Nop
	if len(data) > 1 && data[0] != 0 && data[1] == 0 {
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(fallback), data)
	if err != nil {
		return nil, Position{File: name}.Errorf("decoding the text: %w", err)
	}
	// Files that were joined with cat keep their byte order marks.
	data = bytes.ReplaceAll(data, []byte("\n\uFEFF"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, Position{name, number}.Errorf("this is not UTF-8 or UTF-16 text: save the file as UTF-8")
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

// syntaxError adds the likely cause to the parser's error, which seldom names it.
func syntaxError(name string, data []byte, err error) error {
	at, message := Position{File: name}, err.Error()
	if match := yamlError.FindStringSubmatch(message); match != nil {
		at.Line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
	}
	for _, cause := range causes {
		number := 0
		for line := range bytes.Lines(data) {
			// The parser may name a line before the fault, but none far after it.
			if number++; number >= at.Line-1 && cause.line.Match(line) {
				return at.Errorf("invalid YAML: %s; line %d %s", message, number, cause.hint)
			}
		}
	}
	return at.Errorf("invalid YAML: %s", message)
}
