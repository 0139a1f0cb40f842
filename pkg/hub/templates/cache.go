package templates

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"
)

// cacheEntries is how many results a document keeps. Those that every cluster needs stay the most recent.
const cacheEntries = 8

// cache keeps what a document has parsed or converted, so that it is done once and not for each cluster.
// A hit costs a template as much as a miss, so no cluster's result depends on the clusters before it.
type cache struct {
	results *lru.Cache
	// copies is set if the templates can change a map in place, and so must not share one.
	copies bool
}

// cacheKey names an operation and its input: a text, or one version of a ConfigMap or of their list.
type cacheKey struct {
	operation, text string
	configMap       *corev1.ConfigMap
	list            int
}

type cacheResult struct {
	value any
	err   error
}

func (c *cache) get(key cacheKey, compute func() (any, error)) (any, error) {
	stored, _ := c.results.Get(key)
	result, found := stored.(cacheResult)
	if !found {
		result.value, result.err = compute()
		c.results.Add(key, result)
	}
	if c.copies {
		return copyValue(result.value), result.err
	}
	return result.value, result.err
}

// parser returns a caching version of a function that parses text.
func (c *cache) parser(operation string, parse func(string) (any, error)) func(string) (any, error) {
	return func(text string) (any, error) {
		return c.get(cacheKey{operation: operation, text: text}, func() (any, error) { return parse(text) })
	}
}

// stringMap returns a map that the templates may be given, in place of one that belongs to the caller.
func (c *cache) stringMap(m map[string]string) map[string]string {
	if c.copies {
		return maps.Clone(m)
	}
	return m
}

// copyValue copies decoded YAML or JSON.
func copyValue(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return copyMap(value)
	case map[any]any:
		return copyMap(value)
	case []any:
		list := make([]any, len(value))
		for i, element := range value {
			list[i] = copyValue(element)
		}
		return list
	default:
		return value
	}
}

func copyMap[K comparable](m map[K]any) map[K]any {
	copied := make(map[K]any, len(m))
	for key, value := range m {
		copied[key] = copyValue(value)
	}
	return copied
}
