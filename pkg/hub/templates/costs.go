package templates

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

// Every value that passes into or out of a function is metered, which covers a function that takes
// linear time. Any other function is listed here and pays before it runs: the product of the two sizes
// that its work grows with, or a multiple of one size if it is linear but slow.

// A cost charges a call to the budget, given its arguments.
type cost func(b *budget, args []reflect.Value) error

// A measure is one size of a call's arguments.
type measure func(args []reflect.Value) float64

// What one byte costs, compared with a byte that is only metered.
const (
	// compared is for a byte that is compared or hashed, many at a time.
	compared = 1.0 / 256
	// scanned is for a byte that a tight loop looks at.
	scanned = 1.0 / 16
	// sorted is for a byte of a value that is sorted or converted character by character.
	sorted = 2
	// slow is for a byte that goes through YAML, a regular expression or a copy by reflection.
	slow = 8
)

var costs = byName(map[string]cost{
	"repeat":              product(1, magnitude(0), length(1)),
	"indent nindent":      product(1, magnitude(0), lines(1)),
	"until":               product(elementSize, magnitude(0)),
	"untilStep":           product(elementSize, magnitudes),
	"seq":                 product(elementSize, magnitudes),
	"join":                product(1, length(0), length(1)),
	"wrapWith":            product(1, length(1), length(2)),
	"trimAll trimall":     product(scanned, length(0), length(1)),
	"contains":            search(0, 1),
	"replace":             inOrder(search(0, 2), product(1, occurrences(0, 2), length(1))),
	"splitList":           inOrder(search(0, 1), product(elementSize, occurrences(0, 1))),
	"split":               inOrder(search(0, 1), product(4*elementSize, occurrences(0, 1))),
	"splitn":              inOrder(search(0, 2), product(4*elementSize, splitnPieces)),
	"uniq mustUniq":       product(1, size(0), length(0)),
	"without mustWithout": product(1, size(0), length(1)),
	"has mustHas pluck":   product(compared, size(0), length(1)),
	"printf":              printfCost,

	// These compute with decimals, which grow longer with each argument.
	"add1f addf subf mulf divf": product(256, count, count),

	"semver":        product(slow, size(0)),
	"semverCompare": inOrder(product(32*slow, length(0)), product(slow, size(1))),

	"toYaml toYAML deepCopy mustDeepCopy":               product(slow, size(0)),
	"merge mustMerge mergeOverwrite mustMergeOverwrite": product(slow, size(1)),
	"fromYaml fromYAML":                                 product(slow, length(0)),

	"fromJson fromJSON mustFromJson mustFromJSON":      product(sorted, length(0)),
	"sortAlpha snakecase kebabcase camelcase swapcase": product(sorted, size(0)),

	"regexMatch mustRegexMatch regexFind mustRegexFind":       firstMatchCost,
	"regexFindAll mustRegexFindAll regexSplit mustRegexSplit": allMatchesCost,
	"regexReplaceAll mustRegexReplaceAll regexReplaceAllLiteral mustRegexReplaceAllLiteral": inOrder(
		allMatchesCost, product(1, length(1), length(2))),
})

// withCost returns a function of the same type that pays before it calls the given one.
func (b *budget) withCost(name string, function any, pay cost) any {
	value := reflect.ValueOf(function)
	return reflect.MakeFunc(value.Type(), func(args []reflect.Value) []reflect.Value {
		if err := pay(b, args); err != nil {
			// Most functions have no error to return. text/template turns a panic into one.
			panic(fmt.Errorf("%s: %w", name, err))
		}
		if value.Type().IsVariadic() {
			return value.CallSlice(args)
		}
		return value.Call(args)
	}).Interface()
}

func product(factor float64, measures ...measure) cost {
	return func(b *budget, args []reflect.Value) error {
		work := factor
		for _, m := range measures {
			work *= m(args)
		}
		return b.charge(work)
	}
}

// inOrder stops at the first cost that cannot be paid, so an earlier one can cover measuring a later one.
func inOrder(parts ...cost) cost {
	return func(b *budget, args []reflect.Value) error {
		for _, pay := range parts {
			if err := pay(b, args); err != nil {
				return err
			}
		}
		return nil
	}
}

// search is the worst case of looking for one string in another.
func search(needle, text int) cost { return product(compared, length(needle), length(text)) }

// size measures an argument as it is metered.
func size(i int) measure {
	return func(args []reflect.Value) float64 {
		bytes, err := sizeOf(args[i].Interface())
		if err != nil {
			return MaxWork
		}
		return float64(bytes)
	}
}

// length measures the bytes of a string or the elements of a list.
func length(i int) measure {
	return func(args []reflect.Value) float64 {
		v := args[i]
		if v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		if kind := v.Kind(); kind == reflect.String || kind == reflect.Slice {
			return float64(v.Len())
		}
		return 1
	}
}

func lines(i int) measure {
	return func(args []reflect.Value) float64 { return float64(strings.Count(args[i].String(), "\n") + 1) }
}

func occurrences(needle, text int) measure {
	return func(args []reflect.Value) float64 {
		return float64(strings.Count(args[text].String(), args[needle].String()))
	}
}

func splitnPieces(args []reflect.Value) float64 {
	pieces := occurrences(0, 2)(args)
	if limit := args[1].Int(); limit >= 0 {
		return min(pieces, float64(limit))
	}
	return pieces
}

func magnitude(i int) measure {
	return func(args []reflect.Value) float64 { return math.Abs(float64(args[i].Int())) }
}

// magnitudes adds up the bounds and the step of a sequence. That is more than its length, and so also
// refuses numbers that would overflow while counting.
func magnitudes(args []reflect.Value) float64 {
	var sum float64
	for _, n := range spread(args) {
		sum += math.Abs(float64(n.Int()))
	}
	return sum
}

func count(args []reflect.Value) float64 { return float64(len(spread(args))) }

// spread replaces the slice that carries a function's variadic arguments with its elements.
func spread(args []reflect.Value) []reflect.Value {
	last := len(args) - 1
	if args[last].Kind() != reflect.Slice {
		return args
	}
	all := args[:last:last]
	for _, arg := range args[last].Seq2() {
		all = append(all, arg)
	}
	return all
}

var (
	verb   = regexp.MustCompile(`%[-+# \d.*\[\]]*.?`)
	digits = regexp.MustCompile(`\d+`)
)

// printfCost assumes that each verb prints all the arguments, each element at the verb's width.
func printfCost(b *budget, args []reflect.Value) error {
	format, bytes := args[0].String(), size(1)(args)
	if err := b.charge(slow*float64(len(format)) + bytes*float64(strings.Count(format, "%"))); err != nil {
		return err
	}
	var padding float64
	for _, v := range verb.FindAllString(format, -1) {
		if strings.Contains(v, "*") || strings.HasSuffix(v, "p") {
			return errors.New("the width * and the verb %p are not supported")
		}
		for _, n := range digits.FindAllString(v, -1) {
			// A width that is out of range parses as infinity.
			width, _ := strconv.ParseFloat(n, 64)
			padding += width * bytes / elementSize
		}
	}
	return b.charge(padding)
}
