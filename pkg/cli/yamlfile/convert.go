package yamlfile

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	// maxDepth also stops an alias that refers to itself.
	maxDepth = 200
	// nodeSize is the least that a value takes in a file, with its separator.
	nodeSize = 2
)

// converter turns the nodes of one file into decoded JSON, and counts their expanded size.
type converter struct {
	file string
	size int
}

func (c *converter) at(node *yaml.Node) Position { return Position{c.file, node.Line} }

func (c *converter) value(node *yaml.Node, depth int) (any, error) {
	if c.size += nodeSize + len(node.Value); c.size > MaxSize {
		return nil, c.at(node).Errorf("%w once its aliases are expanded", ErrTooLarge)
	}
	if depth > maxDepth {
		return nil, c.at(node).Errorf("values are nested more than %d deep, or an alias refers to itself", maxDepth)
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.value(node.Alias, depth+1)
	case yaml.MappingNode:
		return c.mapping(node, depth)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, element := range node.Content {
			var err error
			if list[i], err = c.value(element, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	default:
		return c.scalar(node)
	}
}

func (c *converter) mapping(node *yaml.Node, depth int) (any, error) {
	fields, err := c.fields(node)
	if err != nil {
		return nil, err
	}
	object := make(map[string]any, len(fields))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		c.size += len(key)
		if object[key], err = c.value(new(fields[key]), depth+1); err != nil {
			return nil, err
		}
	}
	return object, nil
}

// dropRepeats keeps only the last of each repeated key under a node, as kubectl does.
func (c *converter) dropRepeats(node *yaml.Node) ([]Repeat, error) {
	var repeats []Repeat
	for _, child := range node.Content {
		more, err := c.dropRepeats(child)
		if err != nil {
			return nil, err
		}
		repeats = append(repeats, more...)
	}
	if node.Kind != yaml.MappingNode {
		return repeats, nil
	}
	var kept []*yaml.Node
	index := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := cmp.Or(pair[0].Alias, pair[0])
		i, repeated := index[key.Value]
		if !repeated || key.Kind != yaml.ScalarNode {
			index[key.Value], kept = len(kept), append(kept, pair...)
			continue
		}
		both, err := c.value(&yaml.Node{Kind: yaml.SequenceNode, Line: key.Line, Content: []*yaml.Node{kept[i+1], pair[1]}}, 0)
		if err != nil {
			return nil, err
		}
		values, _ := both.([]any)
		repeats = append(repeats, Repeat{c.at(pair[0]), key.Value, kept[i].Line, !reflect.DeepEqual(values[0], values[1])})
		copy(kept[i:], pair)
	}
	node.Content = kept
	return repeats, nil
}

// fields checks the keys of a mapping, and returns the node of each value.
func (c *converter) fields(node *yaml.Node) (map[string]yaml.Node, error) {
	fields, merges := map[string]yaml.Node{}, false
	for pair := range slices.Chunk(node.Content, 2) {
		key := cmp.Or(pair[0].Alias, pair[0])
		first, _ := utf8.DecodeRuneInString(key.Value)
		switch {
		case key.Kind == yaml.MappingNode:
			return nil, c.at(key).Errorf("%w", errTemplate)
		case key.Kind != yaml.ScalarNode:
			return nil, c.at(key).Errorf("a key must be text")
		case key.Style == 0 && !unicode.IsPrint(first):
			// It looks like indentation or like nothing, so the key would be misread.
			return nil, c.at(key).Errorf("the key %q begins with an invisible character: remove it, and indent with plain spaces", key.Value)
		}
		fields[key.Value] = *pair[1]
		merges = merges || key.ShortTag() == "!!merge"
	}
	if merges {
		clear(fields)
		if err := node.Decode(&fields); err != nil {
			return nil, c.at(node).Errorf("%w", err)
		}
	}
	return fields, nil
}

func (c *converter) scalar(node *yaml.Node) (any, error) {
	switch node.ShortTag() {
	case "!!str":
		// Kubernetes reads YAML 1.1, in which a bare yes or off is a boolean.
		var flag bool
		if node.Style == 0 && len(node.Value) <= len("off") && node.Decode(&flag) == nil {
			return flag, nil
		}
		return node.Value, nil
	case "!!timestamp", "!!merge":
		return node.Value, nil
	case "!!null", "!!bool", "!!binary", "!!int", "!!float":
	default:
		return nil, c.at(node).Errorf("the tag %s is not supported", node.Tag)
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, c.at(node).Errorf("%w", err)
	}
	switch value.(type) {
	case nil, bool, string:
		return value, nil
	}
	if json.Valid([]byte(node.Value)) {
		return json.Number(node.Value), nil
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, c.at(node).Errorf("%s is not a number that Kubernetes accepts: put it in quotes", node.Value)
	}
	return json.Number(encoded), nil
}
