package templates

import (
	"errors"
	"fmt"
	"reflect"
)

// The limits on resolving one document for one cluster. Running time is counted and not measured,
// so that a busy hub gives the same answers as an idle one.
const (
	// MaxSteps limits the calls, arguments, pieces of output and turns of loops.
	MaxSteps = 20_000
	// MaxWork limits the bytes that pass into and out of functions, plus the costs in costs.go.
	MaxWork = 16 << 20
	// MaxValue limits the bytes of any one value. The largest ConfigMap fits.
	MaxValue = 4 << 20
	// MaxDepth limits the nesting of a value, and of parentheses.
	MaxDepth = 32
	// MaxOutput limits the bytes that all templates print.
	MaxOutput = 256 << 10

	// elementSize is what each string, number, list and map counts for, apart from its content.
	elementSize = 16
)

// ErrLimit is the cause of the error of a template that exceeds one of the limits.
var ErrLimit = errors.New("the template exceeds a limit")

var (
	errValueSize = fmt.Errorf("%w: a value of more than %d MiB", ErrLimit, MaxValue>>20)
	errWork      = fmt.Errorf("%w: more work than handling %d MiB", ErrLimit, MaxWork>>20)
	errDepth     = fmt.Errorf("%w: a value nested more than %d deep", ErrLimit, MaxDepth)
)

// budget is what a run has used.
type budget struct {
	steps, output int
	// work is a float so that no product of a template's numbers can overflow it.
	work float64
}

// step takes one step, which handles so many bytes.
func (b *budget) step(bytes int) error {
	if b.steps++; b.steps > MaxSteps {
		return fmt.Errorf("%w: more than %d steps", ErrLimit, MaxSteps)
	}
	return b.charge(float64(bytes))
}

func (b *budget) charge(work float64) error {
	if b.work += work; b.work > MaxWork {
		return errWork
	}
	return nil
}

func (b *budget) write(bytes int) error {
	if b.output += bytes; b.output > MaxOutput {
		return fmt.Errorf("%w: more than %d KiB of output", ErrLimit, MaxOutput>>10)
	}
	return b.step(0)
}

// meter charges for a value, and for the constants and field names that were evaluated to get it. It
// passes the value on.
func (b *budget) meter(words int, value any) (any, error) {
	size, err := sizeOf(value)
	if err != nil {
		return nil, err
	}
	return value, b.step(size + words*elementSize)
}

// sizeOf counts a part as often as it is referred to, as printing would. It stops at the limits, so
// it also ends for a value that contains itself.
func sizeOf(value any) (int, error) {
	var s sizer
	s.add(value, 0)
	return s.size, s.err
}

type sizer struct {
	size int
	err  error
}

// count adds one element, and reports whether the value is still within the limits.
func (s *sizer) count(bytes, depth int) bool {
	switch s.size += elementSize + bytes; {
	case s.err != nil:
	case s.size > MaxValue:
		s.err = errValueSize
	case depth > MaxDepth:
		s.err = errDepth
	}
	return s.err == nil
}

// add is addReflected without the cost of reflection for decoded JSON, which most large values are.
func (s *sizer) add(value any, depth int) {
	switch value := value.(type) {
	case string:
		s.count(len(value), depth)
	case []any:
		s.count(0, depth)
		for i := 0; s.err == nil && i < len(value); i++ {
			s.add(value[i], depth+1)
		}
	case map[string]any:
		s.count(0, depth)
		for key, element := range value {
			if !s.count(len(key), depth+1) {
				return
			}
			s.add(element, depth+1)
		}
	default:
		s.addReflected(reflect.ValueOf(value), depth)
	}
}

func (s *sizer) addReflected(value reflect.Value, depth int) {
	for value.Kind() == reflect.Interface || value.Kind() == reflect.Pointer {
		value = value.Elem()
	}
	if value.Kind() == reflect.String {
		s.count(value.Len(), depth)
		return
	}
	s.count(0, depth)
	switch value.Kind() {
	case reflect.Slice, reflect.Array:
		for i := 0; s.err == nil && i < value.Len(); i++ {
			s.addReflected(value.Index(i), depth+1)
		}
	case reflect.Struct:
		for i := 0; s.err == nil && i < value.NumField(); i++ {
			s.addReflected(value.Field(i), depth+1)
		}
	case reflect.Map:
		for entry := value.MapRange(); s.err == nil && entry.Next(); {
			s.addReflected(entry.Key(), depth+1)
			s.addReflected(entry.Value(), depth+1)
		}
	default:
	}
}
