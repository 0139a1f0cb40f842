package templates

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/template"
	"unicode/utf8"
)

// run is the state of resolving a document for one cluster. The document's functions are bound to one
// run, which is reset for each cluster.
type run struct {
	budget
	cache *cache
	list  configMapList
	in    Inputs
	reads Reads
	// outputs has one entry for each value that has been begun.
	outputs []*output
	// lastRead describes what the present value last read from the hub, for error messages.
	lastRead string
}

// dot is what a template sees as ".".
type dot struct {
	ManagedClusterName   string
	ManagedClusterLabels map[string]string
	PolicyMetadata       map[string]any
}

func (r *run) execute(program *template.Template, in Inputs) error {
	*r = run{cache: r.cache, list: r.list, in: in}
	err := program.Execute(io.Discard, dot{
		ManagedClusterName:   in.Cluster.Name,
		ManagedClusterLabels: r.cache.stringMap(in.Cluster.Labels),
		PolicyMetadata: map[string]any{
			"name": in.Policy.Name, "namespace": in.Policy.Namespace,
			"labels": r.cache.stringMap(in.Policy.Labels), "annotations": r.cache.stringMap(in.Policy.Annotations),
		},
	})
	if err != nil {
		return r.explain(err)
	}
	return nil
}

// position is how text/template starts an error. It refers to the rewritten source.
var position = regexp.MustCompile(`(?s)^template: .*? at <.*?>: `)

// explain returns the cause of an error of text/template, without its position.
func (r *run) explain(err error) error {
	var failure template.ExecError
	if !errors.As(err, &failure) {
		return err
	}
	if err = errors.Unwrap(failure.Err); err == nil {
		err = errors.New(position.ReplaceAllString(failure.Error(), ""))
	}
	if r.lastRead == "" || errors.Is(err, ErrLimit) {
		return err
	}
	return fmt.Errorf("%w (after reading %s)", err, r.lastRead)
}

func (r *run) begin() bool {
	r.outputs, r.lastRead = append(r.outputs, &output{}), ""
	return true
}

func (r *run) require(expression string, words int, value any) (any, error) {
	if value == nil {
		return nil, fmt.Errorf("%s has no value: provide one, or add | default", expression)
	}
	return r.meter(words, value)
}

func (r *run) print(value any) (string, error) {
	text := fmt.Sprint(value)
	if err := r.write(len(text)); err != nil {
		return "", err
	}
	out := r.outputs[len(r.outputs)-1]
	out.text.WriteString(text)
	if strings.TrimSpace(text) != "" {
		out.pieces++
	}
	return "", nil
}

func (r *run) printTyped(conversion string, value any) (string, error) {
	out := r.outputs[len(r.outputs)-1]
	out.conversion, out.converted = conversion, fmt.Sprint(value)
	if strings.TrimSpace(out.converted) == "" {
		return "", fmt.Errorf("%s was given an empty value", conversion)
	}
	return r.print(value)
}

// output is what the template of one value printed.
type output struct {
	text strings.Builder
	// pieces counts what was printed, apart from white space.
	pieces int
	// conversion is the function that the last typed piece came from, and converted is that piece.
	conversion, converted string
}

// value returns what takes the template's place in the document.
func (r *run) value(o *output, rule Rule) (any, error) {
	text := o.text.String()
	switch {
	case !utf8.ValidString(text):
		return nil, errors.New("the result is not valid UTF-8")
	case rule.MaxLength > 0 && utf8.RuneCountInString(text) > rule.MaxLength:
		return nil, fmt.Errorf("the result is longer than the %d characters that this field may have", rule.MaxLength)
	case !rule.Typed || o.conversion == "" || o.pieces != 1:
		return text, nil
	case o.conversion == "toInt":
		return toInt(o.converted)
	case o.conversion == "toBool":
		return toBool(o.converted)
	default:
		return r.literal(o.converted)
	}
}

// literal parses one value by itself, so its text cannot alter the rest of the document.
func (r *run) literal(text string) (any, error) {
	if err := r.charge(2 * slow * float64(len(text))); err != nil {
		return nil, err
	}
	value, err := r.cache.parser("toLiteral", parseLiteral)(text)
	if err != nil {
		return nil, fmt.Errorf("toLiteral: %.64q cannot be parsed: %w", text, err)
	}
	return value, nil
}
