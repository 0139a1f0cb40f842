package templates

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// toYAML encodes a value with an indentation of two spaces and no final newline, as ACM does.
func toYAML(value any) (string, error) {
	var text limitedText
	encoder := yamlv3.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); text.full {
		return "", errValueSize
	} else if err != nil {
		return "", err
	}
	return strings.TrimSuffix(string(text.bytes), "\n"), nil
}

// limitedText stops an encoder at MaxValue, since indentation can multiply the size of a value.
type limitedText struct {
	bytes []byte
	full  bool
}

func (t *limitedText) Write(p []byte) (int, error) {
	if t.full = t.full || len(t.bytes)+len(p) > MaxValue; t.full {
		return 0, errValueSize
	}
	t.bytes = append(t.bytes, p...)
	return len(p), nil
}

// fromYAML gives what the YAML library's Unmarshal does. It builds the maps itself, because the library
// finds repeated keys by comparing every pair, which takes minutes for a large ConfigMap.
func fromYAML(text string) (any, error) {
	var document yamlv3.Node
	if err := yamlv3.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return nil, err
	}
	return new(yamlDecoder).value(document.Content[0], 0)
}

// yamlDecoder counts what it decodes, since aliases can expand a short text without bound.
type yamlDecoder struct{ size int }

func (d *yamlDecoder) visit(node *yamlv3.Node, depth int) (*yamlv3.Node, error) {
	if node.Kind == yamlv3.AliasNode {
		node = node.Alias
	}
	if d.size += elementSize + len(node.Value); d.size > MaxValue {
		return nil, errValueSize
	}
	if depth > MaxDepth {
		return nil, errDepth
	}
	return node, nil
}

func (d *yamlDecoder) value(node *yamlv3.Node, depth int) (any, error) {
	node, err := d.visit(node, depth)
	if err != nil {
		return nil, err
	}
	switch {
	case node.Kind == yamlv3.SequenceNode:
		list := make([]any, len(node.Content))
		for i, element := range node.Content {
			if list[i], err = d.value(element, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	case node.Kind == yamlv3.MappingNode && hasOnlyTextKeys(node):
		mapping := make(map[string]any, len(node.Content)/2)
		return mapping, addEntries(d, mapping, node, depth, false)
	case node.Kind == yamlv3.MappingNode:
		mapping := map[any]any{}
		return mapping, addEntries(d, mapping, node, depth, false)
	case node.Tag == "!!str":
		return node.Value, nil
	default:
		var scalar any
		err := node.Decode(&scalar)
		return scalar, err
	}
}

func hasOnlyTextKeys(mapping *yamlv3.Node) bool {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if tag := pair[0].ShortTag(); tag != "!!str" && tag != "!!merge" {
			return false
		}
	}
	return true
}

// addEntries adds a mapping's own entries, and then those that it merges with <<, which replace none.
func addEntries[K comparable](d *yamlDecoder, into map[K]any, mapping *yamlv3.Node, depth int, merged bool) error {
	var sources []*yamlv3.Node
	type spelling struct {
		kind yamlv3.Kind
		text string
	}
	lines := make(map[spelling]int, len(mapping.Content)/2)
	for pair := range slices.Chunk(mapping.Content, 2) {
		name, err := d.visit(pair[0], depth)
		if err != nil {
			return err
		}
		if name.Kind != yamlv3.ScalarNode {
			return fmt.Errorf("yaml: line %d: a key cannot be a list or a mapping", name.Line)
		}
		written := spelling{pair[0].Kind, pair[0].Value}
		if line, repeated := lines[written]; repeated {
			return fmt.Errorf("yaml: line %d: the key %q repeats that of line %d", pair[0].Line, name.Value, line)
		}
		if lines[written] = pair[0].Line; written.text == "<<" && name.Tag == "!!merge" {
			if sources = pair[1:]; pair[1].Kind == yamlv3.SequenceNode {
				sources = pair[1].Content
			}
			continue
		}
		var key K
		if err := name.Decode(&key); err != nil {
			return err
		}
		// A map with text keys has no place for the null key of a mapping that is merged into it.
		if name.ShortTag() == "!!null" && any(key) != nil {
			continue
		}
		if _, present := into[key]; !present || !merged {
			if into[key], err = d.value(pair[1], depth+1); err != nil {
				return err
			}
		}
	}
	for _, source := range sources {
		source, err := d.visit(source, depth+1)
		if err != nil {
			return err
		}
		if source.Kind != yamlv3.MappingNode {
			return fmt.Errorf("yaml: line %d: << takes a mapping, or a list of mappings", source.Line)
		}
		if err := addEntries(d, into, source, depth+1, true); err != nil {
			return err
		}
	}
	return nil
}

// parseLiteral parses the result of toLiteral as Kubernetes reads YAML.
func parseLiteral(text string) (any, error) {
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

// checkAliases refuses YAML that could grow without bound when it is converted to JSON.
func checkAliases(text string) error {
	if !strings.Contains(text, "*") {
		return nil
	}
	var root yamlv3.Node
	if err := yamlv3.Unmarshal([]byte(text), &root); err != nil {
		return err
	}
	if hasAlias(&root) {
		return errors.New("YAML aliases are not supported")
	}
	return nil
}

func hasAlias(node *yamlv3.Node) bool {
	return node.Kind == yamlv3.AliasNode || slices.ContainsFunc(node.Content, hasAlias)
}
