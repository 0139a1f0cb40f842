// Package tolerant decodes objects that managed clusters write to, so that one bad object spoils no other.
package tolerant

import (
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Decoder wraps a JSON decoder of objects that clusters write to. An object that cannot be decoded,
// alone or in a list, is read without its status and, if need be, without its spec.
//
// An API server accepts values that Go's types do not, such as a time with a lower-case "t" or an
// int32 that overflows. One of those would otherwise fail the list and the watch of the whole fleet.
func Decoder(decoder runtime.Decoder) runtime.Decoder { return salvager{decoder} }

type salvager struct{ strict runtime.Decoder }

// fields is a JSON object whose values are passed on as they are.
type fields map[string]json.RawMessage

func (d salvager) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	object, kind, err := d.strict.Decode(data, defaults, into)
	if err == nil || runtime.IsNotRegisteredError(err) || runtime.IsMissingKind(err) || runtime.IsMissingVersion(err) {
		return object, kind, err
	}
	salvaged, salvageErr := d.salvage(data)
	if salvageErr != nil {
		return object, kind, err
	}
	if into != nil {
		reflect.ValueOf(into).Elem().SetZero() // The first attempt has filled part of it.
	}
	return d.strict.Decode(salvaged, defaults, into)
}

// salvage returns an object, or a list, without the parts that cannot be decoded.
func (d salvager) salvage(data []byte) ([]byte, error) {
	var object fields
	if err := json.Unmarshal(data, &object); err != nil {
		return nil, err
	}
	if object["items"] == nil {
		return d.shed(data)
	}
	var items []json.RawMessage
	err := json.Unmarshal(object["items"], &items)
	for i := 0; err == nil && i < len(items); i++ {
		items[i], err = d.shed(items[i])
	}
	if err != nil {
		return nil, err
	}
	if object["items"], err = json.Marshal(items); err != nil {
		return nil, err
	}
	return json.Marshal(object)
}

// shed drops parts of one object until it can be decoded. The API server has validated its metadata.
func (d salvager) shed(data []byte) ([]byte, error) {
	for _, part := range []string{"status", "spec"} {
		if _, _, err := d.strict.Decode(data, nil, nil); err == nil {
			break
		}
		var object fields
		err := json.Unmarshal(data, &object)
		if err != nil {
			return nil, err
		}
		delete(object, part)
		if data, err = json.Marshal(object); err != nil {
			return nil, err
		}
	}
	return data, nil
}
