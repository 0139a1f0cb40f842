// Package templates resolves the {{hub ... hub}} templates of a document for one cluster.
//
// ACM's go-template-utils runs them, but never sees the document: it would render it as YAML text,
// in which a quote or a newline can alter the structure. Each templated value is instead rewritten
// (rewrite.go) so that its output is collected apart, and so that every loop and value is metered
// (limits.go). The library's functions that call an API server are replaced (inputs.go), as are
// those that fail silently or have no bound (functions.go).
package templates

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	acm "github.com/stolostron/go-template-utils/v7/pkg/templates"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	klogv1 "k8s.io/klog"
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

// Rule says what the template of one value may give.
type Rule struct {
	// Typed lets a value that is one toInt, toBool or toLiteral be something other than text.
	Typed bool
	// MaxLength is the most characters that it may have, if it is not zero.
	MaxLength int
}

// Document is decoded JSON whose templates have been checked. It is safe for concurrent use.
type Document struct {
	content map[string]any
	slots   []slot
	// source is the rewritten templates of all the slots, for one run of the engine.
	source     []byte
	readsInput bool
}

// slot is a value that holds a template.
type slot struct {
	Rule
	field string
	// route is the map keys and list indexes that lead to it.
	route []any
}

// Present reports whether encoded JSON may hold a template.
func Present(encoded []byte) bool { return acm.HasTemplate(encoded, startDelim, false) }

// Parse checks the templates in decoded JSON, which it keeps. It calls rule with the path, under
// root, of each value that has one. Its error is an [*Error].
func Parse(content map[string]any, root *field.Path, rule func(path string) Rule) (*Document, error) {
	d := &Document{content: content}
	var w rewriter
	err := walk(content, root, nil, func(text string, path *field.Path, route []any) error {
		d.slots = append(d.slots, slot{Rule: rule(path.String()), field: path.String(), route: slices.Clone(route)})
		return w.value(text)
	})
	if err != nil {
		return nil, err
	}
	d.source, d.readsInput = []byte(w.String()), w.readsInput
	return d, nil
}

// walk visits the strings that hold a template, in a stable order.
func walk(value any, path *field.Path, route []any, visit func(string, *field.Path, []any) error) error {
	switch value := value.(type) {
	case string:
		if strings.Contains(value, startDelim) {
			if err := visit(value, path, route); err != nil {
				return &Error{path.String(), err}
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
				return &Error{path.String(), fmt.Errorf("the key %q holds a template, which only values may", key)}
			}
			if err := walk(value[key], path.Child(key), append(route, key), visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReadsHub reports whether a template calls a function that reads a ConfigMap or the ManagedCluster.
func (d *Document) ReadsHub() bool { return d.readsInput }

// Resolve returns a copy of the content with its templates resolved, or an [*Error]. Either way, it
// says what was read, apart from the policy's metadata and the cluster's name and labels.
func (d *Document) Resolve(in Inputs) (map[string]any, Reads, error) {
	r := &run{in: in}
	if err := r.execute(d.source); err != nil {
		return nil, r.reads, &Error{d.slots[max(len(r.outputs)-1, 0)].field, err}
	}
	content := runtime.DeepCopyJSON(d.content)
	for i, s := range d.slots {
		value, err := r.outputs[i].value(s.Rule)
		if err != nil {
			return nil, r.reads, &Error{s.field, err}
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

// silenceEngine stops the library from logging the whole source for each cluster that fails. It is
// the only user of the first version of klog, so the manager's own log is not affected.
var silenceEngine = sync.OnceValue(func() error {
	var flags flag.FlagSet
	klogv1.InitFlags(&flags)
	klogv1.SetOutput(io.Discard)
	return errors.Join(flags.Set("logtostderr", "false"), flags.Set("stderrthreshold", "FATAL"))
})
