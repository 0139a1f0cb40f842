// Package templates resolves the {{hub ... hub}} templates of a document for one cluster.
//
// They are Go's text/template with Sprig's functions and those that ACM adds. ACM renders a whole
// document as YAML text, in which a quote or a newline can alter the structure. Here each templated
// value is rewritten (rewrite.go) so that its output is collected separately, and so that every loop,
// value and costly call is metered (limits.go, costs.go). Nothing calls an API server (inputs.go).
package templates

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/lru"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
)

const (
	startDelim = "{{hub"
	stopDelim  = "hub}}"
)

// Inputs is all that a template can read.
type Inputs struct {
	// Policy gives .PolicyMetadata, and the namespace of the ConfigMaps.
	Policy *metav1.ObjectMeta
	// Cluster is the cluster that the document is resolved for.
	Cluster *clusterv1.ManagedCluster
	// ConfigMaps are those of the policy's namespace.
	ConfigMaps ConfigMaps
}

// Error is a template that is refused, or that fails for a cluster.
type Error struct {
	// Field is the path of the value.
	Field string
	// Err is the cause.
	Err error
}

func (e *Error) Error() string { return e.Field + ": " + e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// newError shortens a long cause, since the error is kept for each cluster and a template can fail with any text.
func newError(path string, err error) *Error {
	const maxLength = 1024
	if message := err.Error(); len(message) > maxLength && !errors.Is(err, ErrLimit) && !errors.Is(err, ErrNotSynced) {
		err = fmt.Errorf("%.*s (shortened)", maxLength, message)
	}
	return &Error{Field: path, Err: err}
}

// Rule says what the template of one value may give.
type Rule struct {
	// Typed lets a value that is one toInt, toBool or toLiteral be something other than text.
	Typed bool
	// MaxLength is the most characters that it may have, if it is not zero.
	MaxLength int
}

// Document is decoded JSON whose templates have been checked. It is not safe for concurrent use, but
// two Documents share nothing.
type Document struct {
	content map[string]any
	slots   []slot
	// program is the rewritten templates of all the slots. Its functions are bound to run.
	program  *template.Template
	run      *run
	readsHub bool
}

// slot is a value that has a template.
type slot struct {
	Rule
	field string
	// route is the map keys and list indexes that lead to it.
	route []any
}

// Present reports whether encoded JSON may have a template.
func Present(encoded []byte) bool { return bytes.Contains(encoded, []byte(startDelim)) }

// Parse checks the templates in decoded JSON, which it keeps. It calls rule with the path, under
// root, of each value that has one. Its error is an [*Error].
func Parse(content map[string]any, root *field.Path, rule func(path string) Rule) (*Document, error) {
	d := &Document{content: content}
	w := newRewriter()
	err := walk(content, root, nil, func(text string, path *field.Path, route []any) error {
		d.slots = append(d.slots, slot{Rule: rule(path.String()), field: path.String(), route: slices.Clone(route)})
		return w.value(text)
	})
	if err != nil {
		return nil, err
	}
	d.readsHub = w.functions.HasAny(hubReaders...)
	d.run = &run{cache: &cache{results: lru.New(cacheEntries), copies: w.functions.HasAny(mapWriters...)}}
	if d.program, err = template.New("").Funcs(d.run.functions(w.functions)).Parse(w.String()); err != nil {
		return nil, newError(root.String(), err)
	}
	return d, nil
}

// walk visits the strings that have a template, in a stable order.
func walk(value any, path *field.Path, route []any, visit func(string, *field.Path, []any) error) error {
	switch value := value.(type) {
	case string:
		if strings.Contains(value, startDelim) {
			if err := visit(value, path, route); err != nil {
				return newError(path.String(), err)
			}
		}
	case []any:
		for i, element := range value {
			if err := walk(element, path.Index(i), append(route, i), visit); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if strings.Contains(key, startDelim) {
				return newError(path.String(), fmt.Errorf("the key %q has a template, which only values may", key))
			}
			if err := walk(value[key], path.Child(key), append(route, key), visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReadsHub reports whether a template calls a function that reads a ConfigMap or the ManagedCluster.
func (d *Document) ReadsHub() bool { return d.readsHub }

// Resolve returns the content with its templates resolved, which the caller must not change, or an [*Error].
// Either way, it says what was read, apart from the policy's metadata and the cluster's name and labels.
func (d *Document) Resolve(in Inputs) (map[string]any, Reads, error) {
	r := d.run
	if err := r.execute(d.program, in); err != nil {
		return nil, r.reads, newError(d.slots[max(len(r.outputs)-1, 0)].field, err)
	}
	content := runtime.DeepCopyJSON(d.content)
	for i, s := range d.slots {
		value, err := r.value(r.outputs[i], s.Rule)
		if err != nil {
			return nil, r.reads, newError(s.field, err)
		}
		put(content, s.route, value)
	}
	return content, r.reads, nil
}

// put returns node with the value at the end of route replaced.
func put(node any, route []any, value any) any {
	if len(route) == 0 {
		return value
	}
	switch node := node.(type) {
	case map[string]any:
		key, _ := route[0].(string)
		node[key] = put(node[key], route[1:], value)
	case []any:
		i, _ := route[0].(int)
		node[i] = put(node[i], route[1:], value)
	}
	return node
}
