package templates

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
)

// The limits on resolving one document for one cluster. Running time is counted and not measured,
// so that a busy hub gives the same answers as an idle one.
const (
	// MaxSteps limits the calls, arguments, pieces of output and turns of loops.
	MaxSteps = 20_000
	// MaxWork limits the bytes that pass into and out of functions.
	MaxWork = 16 << 20
	// MaxValue limits the bytes of any one value. The largest ConfigMap fits.
	MaxValue = 4 << 20
	// MaxDepth limits the nesting of a value.
	MaxDepth = 32
	// MaxOutput limits the bytes that all templates print.
	MaxOutput = 256 << 10

	// elementSize is what each string, number, list and map counts for, apart from its content.
	elementSize = 16
)

// ErrLimit is the cause of every error of a runaway template.
var ErrLimit = errors.New("the template exceeds a limit")

var (
	errValueSize = fmt.Errorf("%w: a value of more than %d MiB", ErrLimit, MaxValue>>20)
	errDepth     = fmt.Errorf("%w: a value nested more than %d deep", ErrLimit, MaxDepth)
)

// budget is what a run has used.
type budget struct {
	steps, output int
	// work is a float so that no product of a template's numbers can overflow it.
	work float64
}

// spend takes one step, which handles so many bytes.
func (b *budget) spend(bytes float64) error {
	b.steps++
	b.work += bytes
	switch {
	case b.steps > MaxSteps:
		return fmt.Errorf("%w: more than %d steps", ErrLimit, MaxSteps)
	case b.work > MaxWork:
		return fmt.Errorf("%w: more than %d MiB handled", ErrLimit, MaxWork>>20)
	}
	return nil
}

func (b *budget) write(bytes int) error {
	if b.output += bytes; b.output > MaxOutput {
		return fmt.Errorf("%w: more than %d KiB of output", ErrLimit, MaxOutput>>10)
	}
	return b.spend(0)
}

// meter charges for a value and passes it on.
func (b *budget) meter(value any) (any, error) {
	size, err := sizeOf(value)
	if err != nil {
		return nil, err
	}
	return value, b.spend(float64(size))
}

// sizeOf counts a part as often as it is referred to, as printing would. It stops at the limits, so
// it also ends for a value that holds itself.
func sizeOf(value any) (int, error) {
	var size int
	err := addSize(&size, reflect.ValueOf(value), 0)
	return size, err
}

func addSize(size *int, value reflect.Value, depth int) error {
	for value.Kind() == reflect.Interface || value.Kind() == reflect.Pointer {
		value = value.Elem()
	}
	if *size += elementSize; value.Kind() == reflect.String {
		*size += value.Len()
	}
	if *size > MaxValue {
		return errValueSize
	}
	if depth > MaxDepth {
		return errDepth
	}
	var err error
	switch value.Kind() {
	case reflect.Slice, reflect.Array:
		for i := 0; err == nil && i < value.Len(); i++ {
			err = addSize(size, value.Index(i), depth+1)
		}
	case reflect.Struct:
		for i := 0; err == nil && i < value.NumField(); i++ {
			err = addSize(size, value.Field(i), depth+1)
		}
	case reflect.Map:
		for entry := value.MapRange(); err == nil && entry.Next(); {
			if err = addSize(size, entry.Key(), depth+1); err == nil {
				err = addSize(size, entry.Value(), depth+1)
			}
		}
	default:
	}
	return err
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
