package templates

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"text/template"
	"unicode/utf8"

	acm "github.com/stolostron/go-template-utils/v7/pkg/templates"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// run is one resolution of a document.
type run struct {
	budget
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

func (r *run) execute(source []byte) error {
	if err := silenceEngine(); err != nil {
		return fmt.Errorf("setting up the template engine's log: %w", err)
	}
	// It needs no clients, since every function that would use one is replaced or refused.
	engine, err := acm.NewResolverWithClients(nil, nil, acm.Config{StartDelim: opening, StopDelim: closing})
	if err != nil {
		return fmt.Errorf("creating the template engine: %w", err)
	}
	functions := template.FuncMap{
		"_begin": r.begin, "_print": r.print, "_printTyped": r.printTyped, "_meter": r.meter, "_require": r.require,
	}
	maps.Copy(functions, r.inputFunctions())
	maps.Copy(functions, strictFunctions)
	maps.Copy(functions, r.boundedFunctions())

	policy := r.in.Policy
	_, err = engine.ResolveTemplate(source, dot{
		ManagedClusterName:   r.in.Cluster.Name,
		ManagedClusterLabels: r.in.Cluster.Labels,
		PolicyMetadata: map[string]any{
			"name": policy.Name, "namespace": policy.Namespace, "labels": policy.Labels, "annotations": policy.Annotations,
		},
	}, &acm.ResolveOptions{InputIsYAML: true, CustomFunctions: functions})
	if err != nil {
		return r.explain(err)
	}
	return nil
}

// position is how text/template starts an error. It refers to the rewritten source.
var position = regexp.MustCompile(`(?s)^template: .*? at <.*?>: `)

// explain returns the cause of an error of the engine, which quotes the whole source.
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

func (r *run) require(expression string, value any) (any, error) {
	if value == nil {
		return nil, fmt.Errorf("%s has no value: provide one, or add | default", expression)
	}
	return r.meter(value)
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

func (o *output) value(rule Rule) (any, error) {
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
		return literal(o.converted)
	}
}

// literal parses one value, which takes the template's place and can reach nothing around it.
func literal(text string) (any, error) {
	value, err := parseYAML(text)
	if err != nil {
		return nil, fmt.Errorf("toLiteral: %.64q cannot be parsed: %w", text, err)
	}
	return value, nil
}

func parseYAML(text string) (any, error) {
	if err := checkAliases(text); err != nil {
		return nil, err
	}
	encoded, err := yaml.YAMLToJSONStrict([]byte(text))
	if err != nil {
		return nil, err
	}
	var value any
	err = utiljson.Unmarshal(encoded, &value)
	return value, err
}
