package templates

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"text/template"
)

// An estimate bounds the bytes that a call would handle, given its arguments.
type estimate func(args []reflect.Value) (float64, error)

// estimates has the functions whose cost is not in proportion to the size of their arguments. To
// meter their result would be too late.
var estimates = map[string]estimate{
	"repeat":    func(a []reflect.Value) (float64, error) { return number(a[0]) * length(a[1]), nil },
	"indent":    indentCost,
	"nindent":   indentCost,
	"until":     func(a []reflect.Value) (float64, error) { return number(a[0]) * elementSize, nil },
	"untilStep": func(a []reflect.Value) (float64, error) { return sequenceCost(a...) },
	"seq": func(a []reflect.Value) (float64, error) {
		var bounds []reflect.Value
		for _, bound := range a[0].Seq2() {
			bounds = append(bounds, bound)
		}
		return sequenceCost(bounds...)
	},
	"replace": func(a []reflect.Value) (float64, error) {
		return float64(strings.Count(a[2].String(), a[0].String())) * length(a[1]), nil
	},
	"wrapWith":    func(a []reflect.Value) (float64, error) { return length(a[1]) * length(a[2]), nil },
	"join":        func(a []reflect.Value) (float64, error) { return length(a[0]) * length(a[1]), nil },
	"printf":      printfCost,
	"uniq":        comparisonCost,
	"mustUniq":    comparisonCost,
	"without":     comparisonCost,
	"mustWithout": comparisonCost,

	"regexMatch": regexCost, "regexFind": regexCost, "regexFindAll": regexCost, "regexSplit": regexCost,
	"mustRegexMatch": regexCost, "mustRegexFind": regexCost, "mustRegexFindAll": regexCost, "mustRegexSplit": regexCost,
	"regexReplaceAll": regexCost, "regexReplaceAllLiteral": regexCost,
	"mustRegexReplaceAll": regexCost, "mustRegexReplaceAllLiteral": regexCost,
}

// boundedFunctions returns the functions of estimates, each of which pays before it runs.
func (b *budget) boundedFunctions() template.FuncMap {
	functions := make(template.FuncMap, len(estimates))
	for name, cost := range estimates {
		function := reflect.ValueOf(unbounded(name))
		functions[name] = reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
			bytes, err := cost(args)
			if err == nil {
				err = b.spend(bytes)
			}
			if err != nil {
				// Most of them have no error to return. text/template turns a panic into one.
				panic(fmt.Errorf("%s: %w", name, err))
			}
			if function.Type().IsVariadic() {
				return function.CallSlice(args)
			}
			return function.Call(args)
		}).Interface()
	}
	return functions
}

func unbounded(name string) any {
	switch name {
	case "printf":
		return fmt.Sprintf
	case "indent":
		// Unlike Sprig's, ACM's leaves the first line where the template put it.
		return func(spaces int, text string) string {
			return strings.TrimSpace(strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", spaces)))
		}
	default:
		return sprigFunctions[name]
	}
}

func number(v reflect.Value) float64 { return math.Abs(float64(v.Int())) }

func length(v reflect.Value) float64 {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if kind := v.Kind(); kind == reflect.String || kind == reflect.Slice {
		return float64(v.Len())
	}
	return 1
}

func indentCost(a []reflect.Value) (float64, error) {
	return number(a[0]) * float64(strings.Count(a[1].String(), "\n")+1), nil
}

// sequenceCost takes every number for a distance, which also keeps the count from overflowing.
func sequenceCost(numbers ...reflect.Value) (float64, error) {
	var span float64
	for _, n := range numbers {
		span += number(n)
	}
	return span * elementSize, nil
}

// comparisonCost is for comparing each element of a list with each of the last argument.
func comparisonCost(a []reflect.Value) (float64, error) {
	size, err := sizeOf(a[0].Interface())
	return float64(size) * length(a[len(a)-1]), err
}

var (
	verb   = regexp.MustCompile(`%[-+# \d.*\[\]]*.?`)
	digits = regexp.MustCompile(`\d+`)
)

func printfCost(a []reflect.Value) (float64, error) {
	size, err := sizeOf(a[1].Interface())
	if err != nil {
		return 0, err
	}
	var cost float64
	for _, v := range verb.FindAllString(a[0].String(), -1) {
		if strings.Contains(v, "*") || strings.HasSuffix(v, "p") {
			return 0, errors.New("the width * and the verb %p are not supported")
		}
		cost += float64(size)
		for _, n := range digits.FindAllString(v, -1) {
			// A width applies to each element of a list. One that is out of range parses as infinity.
			width, _ := strconv.ParseFloat(n, 64)
			cost += width * float64(size/elementSize)
		}
	}
	return cost, nil
}

func regexCost(a []reflect.Value) (float64, error) {
	const maxPattern = 1024
	if a[0].Len() > maxPattern {
		return 0, fmt.Errorf("%w: a pattern of more than %d bytes", ErrLimit, maxPattern)
	}
	pattern, err := syntax.Parse(a[0].String(), syntax.Perl)
	if err != nil {
		return 0, err
	}
	program, err := syntax.Compile(pattern.Simplify())
	if err != nil {
		return 0, err
	}
	// Compiling costs as much as a short text does, and finding every match can be quadratic.
	const compiling, quadraticFrom = 64, 256
	text := length(a[1])
	cost := float64(len(program.Inst)) * (compiling + text*(1+text/quadraticFrom))
	if len(a) > 2 && a[2].Kind() == reflect.String {
		cost += (text + 1) * length(a[2])
	}
	return cost, nil
}
