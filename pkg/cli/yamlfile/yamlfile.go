// Package yamlfile reads the YAML and JSON files that people write. It takes values as kubectl does,
// except that it keeps the spelling of a number such as 1.10.
package yamlfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	strictjson "sigs.k8s.io/json"
)

// MaxSize limits the bytes of a file, both as it is written and with its aliases expanded.
const MaxSize = 8 << 20

// ErrTooLarge is the cause of the error for input past [MaxSize].
var ErrTooLarge = fmt.Errorf("the input is larger than the limit of %d MiB", MaxSize>>20)

// Position is a place in a file. Line is 0 if it is the file as a whole.
type Position struct {
	File string
	Line int
}

// String returns file:line.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Errorf returns an error that begins with the position.
func (p Position) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// Document is one YAML document, or one item of a List.
type Document struct {
	Position
	// Value is the content as decoded JSON, in which every number is a [json.Number].
	Value any
	// Size is about how many bytes it takes with its aliases expanded.
	Size int
	// Repeats are the keys that a mapping has twice. Value holds the last of each.
	Repeats []Repeat
}

// Repeat is a key that its mapping already has.
type Repeat struct {
	Position
	Key string
	// First is the line of the earlier key.
	First int
	// Differs means that the two values are not equal, so the earlier one is lost.
	Differs bool
}

// String describes the repeat, without its position.
func (r Repeat) String() string {
	if r.Differs {
		return fmt.Sprintf("the key %q repeats that of line %d with another value", r.Key, r.First)
	}
	return fmt.Sprintf("the key %q repeats that of line %d with the same value", r.Key, r.First)
}

// Object returns the content, or nil if it is not a mapping.
func (d Document) Object() map[string]any {
	object, _ := d.Value.(map[string]any)
	return object
}

// GroupVersionKind returns the document's apiVersion and kind, either of which may be empty.
func (d Document) GroupVersionKind() schema.GroupVersionKind {
	apiVersion, _ := d.Object()["apiVersion"].(string)
	kind, _ := d.Object()["kind"].(string)
	return schema.FromAPIVersionAndKind(apiVersion, kind)
}

// Decode fills a struct from the document. A field that the struct lacks is an error.
func (d Document) Decode(into any) error {
	encoded, err := json.Marshal(d.Value)
	if err != nil {
		return d.Errorf("%w", err)
	}
	unknown, err := strictjson.UnmarshalStrict(encoded, into)
	if err != nil && strings.Contains(err.Error(), "of type string") {
		return d.Errorf("%w: put the value in quotes", err)
	}
	if err := errors.Join(append(unknown, err)...); err != nil {
		return d.Errorf("%w", err)
	}
	return nil
}

// Read is [Parse] for a stream. It stops reading after [MaxSize].
func Read(name string, r io.Reader) ([]Document, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, Position{File: name}.Errorf("%w", err)
	}
	return Parse(name, data)
}

// Parse returns the documents of a file, with each List replaced by its items, and without empty
// ones. The file may be UTF-8, or UTF-16 with a byte order mark. Errors begin with its name and, if it
// is known, the line.
func Parse(name string, data []byte) ([]Document, error) {
	if len(data) > MaxSize {
		return nil, Position{File: name}.Errorf("%w", ErrTooLarge)
	}
	data, err := Text(data)
	if err != nil {
		return nil, Position{File: name}.Errorf("decoding the text: %w", err)
	}
	data = jsonToYAML(data)
	nodes, err := parseNodes(data)
	if err != nil {
		return nil, syntaxError(name, data, err)
	}
	var documents []Document
	c := converter{file: name}
	for _, node := range nodes {
		before := c.size
		repeats, err := c.dropRepeats(node)
		if err != nil {
			return nil, err
		}
		value, err := c.value(node, 0)
		if err != nil {
			return nil, err
		}
		items := flatten(nil, name, node, value)
		for i := range items {
			items[i].Size = (c.size - before) / len(items)
		}
		for _, repeat := range repeats {
			// It belongs to the last item that begins before it, and to any that begins on its line.
			next, _ := slices.BinarySearchFunc(items, repeat.Line, func(d Document, line int) int { return d.Line - line })
			if next > 0 && (next == len(items) || items[next].Line > repeat.Line) {
				next--
			}
			for i := next; i < len(items) && (i == next || items[i].Line == repeat.Line); i++ {
				if c.size += nodeSize; c.size > MaxSize {
					return nil, repeat.Errorf("%w", ErrTooLarge)
				}
				items[i].Repeats = append(items[i].Repeats, repeat)
			}
		}
		documents = append(documents, items...)
	}
	return documents, nil
}

// flatten appends a value, or its items if it is a List.
func flatten(documents []Document, file string, node *yaml.Node, value any) []Document {
	if value == nil {
		return documents
	}
	document := Document{Position: Position{file, node.Line}, Value: value}
	content, present := document.Object()["items"]
	items, isList := content.([]any)
	isList = isList || present && content == nil
	if !isList || !strings.HasSuffix(document.GroupVersionKind().Kind, "List") {
		return append(documents, document)
	}
	var nodes []*yaml.Node
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == "items" {
			nodes = node.Content[i+1].Content
		}
	}
	for i, item := range items {
		at := node
		if i < len(nodes) {
			at = nodes[i]
		}
		documents = flatten(documents, file, at, item)
	}
	return documents
}
