package ocmapi

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// stream converts a response: an object, a list, or a series of watch events. It holds one object
// at a time, since a list of a large fleet's ManifestWorks is hundreds of megabytes.
func (c converter) stream(resource string, from io.Reader, to io.Writer) error {
	in, out := json.NewDecoder(from), bufio.NewWriter(to)
	for {
		if err := expect(in, '{'); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := c.document(resource, in, out); errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		if err := out.Flush(); err != nil {
			return err
		}
	}
}

// document converts a JSON object whose opening brace has been read. A bufio.Writer keeps its first
// error, so the last write reports that of any other.
func (c converter) document(resource string, in *json.Decoder, out *bufio.Writer) error {
	others, separator := fields{}, "{"
	for in.More() {
		token, err := in.Token()
		if err != nil {
			return err
		}
		var value json.RawMessage
		if key, _ := token.(string); key == "items" {
			_, _ = out.WriteString(separator + `"items":`)
			separator, err = ",", c.items(resource, in, out)
		} else if err = in.Decode(&value); err == nil {
			others[key] = value
		}
		if err != nil {
			return err
		}
	}
	if err := expect(in, '}'); err != nil {
		return err
	}
	// A watch event holds its object under that key.
	err := errors.Join(c.fields(resource, others), others.edit("object", func(object fields) error { return c.fields(resource, object) }))
	if err != nil {
		return err
	}
	if len(others) == 0 && separator == "," {
		separator = ""
	}
	encoded, err := json.Marshal(others)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s%s\n", separator, encoded[len("{"):])
	return err
}

func (c converter) items(resource string, in *json.Decoder, out *bufio.Writer) error {
	if err := expect(in, '['); err != nil {
		return err
	}
	_ = out.WriteByte('[')
	for separator := ""; in.More(); separator = "," {
		var item fields
		if err := in.Decode(&item); err != nil {
			return err
		}
		if err := c.fields(resource, item); err != nil {
			return err
		}
		_, _ = out.WriteString(separator)
		if err := json.NewEncoder(out).Encode(item); err != nil {
			return err
		}
	}
	_ = out.WriteByte(']')
	return expect(in, ']')
}

func expect(in *json.Decoder, want json.Delim) error {
	token, err := in.Token()
	if err == nil && token != want {
		return fmt.Errorf("the response has %v where %v belongs", token, want)
	}
	return err
}
