package yamlfile

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxDepth also ends an alias that refers to itself.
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
	object, lines := map[string]any{}, map[string]int{}
	var merged []any
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind == yaml.MappingNode {
			return nil, c.at(key).Errorf("%w", errTemplate)
		}
		if key.Kind != yaml.ScalarNode {
			return nil, c.at(key).Errorf("a key must be text")
		}
		if strings.HasPrefix(key.Value, "\u00A0") {
			return nil, c.at(key).Errorf("the line is indented with no-break spaces, as text from a web page is: use plain spaces")
		}
		if first, repeated := lines[key.Value]; repeated {
			return nil, c.at(key).Errorf("the key %q repeats that of line %d: remove one, or put --- between two documents", key.Value, first)
		}
		lines[key.Value] = key.Line
		c.size += len(key.Value)
		value, err := c.value(node.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		switch list, isList := value.([]any); {
		case key.ShortTag() != "!!merge":
			object[key.Value] = value
		case isList:
			merged = list
		default:
			merged = []any{value}
		}
	}
	for _, source := range merged {
		fields, ok := source.(map[string]any)
		if !ok {
			return nil, c.at(node).Errorf("<< takes a mapping, or a list of mappings")
		}
		for key, value := range fields {
			if _, present := object[key]; !present {
				object[key] = value
			}
		}
	}
	return object, nil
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
