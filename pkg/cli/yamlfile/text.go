package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errTemplate = errors.New("a template stands outside quotes: render a Helm chart first (helm template), or put a policy's template in quotes")

var (
	yamlPrefix    = regexp.MustCompile(`^yaml: (?:line \d+: )?`)
	encodingError = regexp.MustCompile(`UTF-8|Unicode character$|control characters`)
	jsonEscape    = regexp.MustCompile(`\\u[dD][89abAB]..\\u....|\\.`)
)

// Text decodes a file by its byte order mark. A file that has none is returned as it is.
func Text(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// jsonToYAML turns a series of JSON values into YAML documents, and rewrites the two escapes that
// the YAML parser lacks. Anything else is returned as it is.
func jsonToYAML(data []byte) []byte {
	var out []byte
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var value json.RawMessage
		start := int(decoder.InputOffset())
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			break
		} else if err != nil || value[0] != '{' {
			return data
		}
		space := data[start : int(decoder.InputOffset())-len(value)]
		out = append(out, bytes.Repeat([]byte("\n"), max(bytes.Count(space, []byte("\n")), min(start, 1)))...)
		out = append(append(out, "--- "...), value...)
	}
	return jsonEscape.ReplaceAllFunc(out, func(escape []byte) []byte {
		var text string
		if escape[1] != '/' && len(escape) == 2 || json.Unmarshal([]byte(`"`+string(escape)+`"`), &text) != nil {
			return escape
		}
		return []byte(strings.Trim(strconv.QuoteToASCII(text), `"`))
	})
}

// parseNodes returns the root of each document, up to the first error.
func parseNodes(data []byte) ([]*yaml.Node, error) {
	var nodes []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nodes, nil
		} else if err != nil {
			return nodes, err
		}
		nodes = append(nodes, document.Content...)
	}
}

// syntaxError quotes the offending line. The parser often names the start of the enclosing block
// instead, so this looks for the first line with which the error appears.
func syntaxError(name string, data []byte, cause error) error {
	lines := slices.Collect(bytes.Lines(data))
	badEncoding := encodingError.MatchString(cause.Error())
	i := sort.Search(len(lines)-1, func(i int) bool {
		_, err := parseNodes(slices.Concat(lines[:i+1]...))
		return err != nil && (err.Error() == cause.Error() || badEncoding && encodingError.MatchString(err.Error()))
	})
	message := yamlPrefix.ReplaceAllString(cause.Error(), "")
	// Bare text is a valid document, so the parser only fails at the first key after it.
	if before, err := parseNodes(slices.Concat(lines[:i]...)); err == nil && len(before) > 0 && !badEncoding {
		if last := before[len(before)-1]; last.Kind == yaml.ScalarNode && last.Value != "" {
			i, message = min(i, last.Line-1), "this line is not a key with a value: remove it, or make it a comment"
		}
	}
	at, line := Position{name, i + 1}, bytes.TrimRight(lines[i], "\r\n")
	switch {
	case badEncoding:
		return at.Errorf("this is not UTF-8, or UTF-16 with a byte order mark (%s): save the file as UTF-8: %.80q", message, line)
	case bytes.Contains(line, []byte("{{")):
		return at.Errorf("invalid YAML: %w: %.80q", errTemplate, line)
	}
	return at.Errorf("invalid YAML: %s: %.80q", message, line)
}
