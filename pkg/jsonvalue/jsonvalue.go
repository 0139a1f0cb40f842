// Package jsonvalue works on decoded JSON, for objects whose shape is not known.
package jsonvalue

import "maps"

// DropNulls removes the fields whose value is null, as the API server does. An object that kept them would never equal
// its stored copy.
func DropNulls(value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			DropNulls(element)
		}
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, element any) bool { return element == nil })
		for _, element := range value {
			DropNulls(element)
		}
	}
}
