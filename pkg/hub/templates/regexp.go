package templates

import (
	"fmt"
	"io"
	"reflect"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// The costs of the functions whose arguments are a regular expression and a text.

const (
	maxPattern = 1024

	// instructionCost is for compiling one instruction of a pattern's program.
	instructionCost = 64
	// unicodeClassCost is for parsing a class such as \pL.
	unicodeClassCost = 16 << 10
	// foldedRangeCost is for parsing a range beyond ASCII without regard to case, which visits each of its characters.
	foldedRangeCost = 512 << 10
)

var (
	unicodeClass = regexp.MustCompile(`\\[pP]`)
	ignoresCase  = regexp.MustCompile(`\(\?[msU]*i`)
	wideRange    = regexp.MustCompile(`-(?:\\x\{|[^[:ascii:]])`)
)

// chargePattern pays for compiling a pattern, and returns what it costs to match it against one byte.
func (b *budget) chargePattern(pattern string) (float64, error) {
	if len(pattern) > maxPattern {
		return 0, fmt.Errorf("%w: a pattern of more than %d bytes", ErrLimit, maxPattern)
	}
	work := slow*len(pattern) + unicodeClassCost*len(unicodeClass.FindAllString(pattern, -1))
	if ignoresCase.MatchString(pattern) {
		work += foldedRangeCost * len(wideRange.FindAllString(pattern, -1))
	}
	if err := b.charge(float64(work)); err != nil {
		return 0, err
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0, err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return 0, err
	}
	work = 0
	for _, instruction := range program.Inst {
		work += instructionCost + len(instruction.Rune)
	}
	// Each instruction may have a thread, and each thread carries the positions of all groups.
	return float64(len(program.Inst)) * (1 + float64(program.NumCap)/32), b.charge(float64(work))
}

func firstMatchCost(b *budget, args []reflect.Value) error {
	perByte, err := b.chargePattern(args[0].String())
	if err != nil {
		return err
	}
	return b.charge(perByte * float64(args[1].Len()))
}

// allMatchesCost pays for finding every match. Each search may read far beyond its match, as x*y|x does
// in a row of x, so the total is anywhere from linear to quadratic. A trial run counts the bytes read.
func allMatchesCost(b *budget, args []reflect.Value) error {
	pattern, text := args[0].String(), args[1].String()
	perByte, err := b.chargePattern(pattern)
	if err != nil {
		return err
	}
	first, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	// A later search starts one character early, so that ^ and \b see what precedes it.
	later, err := regexp.Compile(`\A(?s:..*?)(?:` + pattern + `)`)
	if err != nil {
		// A pattern that ends inside \Q cannot be put in a group. It pays for the worst case.
		return b.charge(perByte * float64(len(text)) * float64(len(text)))
	}
	for position := 0; position < len(text); {
		search, start := first, 0
		if position > 0 {
			_, previous := utf8.DecodeLastRuneInString(text[:position])
			search, start = later, position-previous
		}
		reader := &meteredReader{text: strings.NewReader(text[start:]), budget: b, perByte: perByte}
		match := search.FindReaderIndex(reader)
		if err := b.charge(elementSize); err != nil || match == nil {
			return err
		}
		_, width := utf8.DecodeRuneInString(text[position:])
		position = max(start+match[1], position+width)
	}
	return nil
}

// meteredReader charges for each character, and ends early once the budget is spent.
type meteredReader struct {
	text    *strings.Reader
	budget  *budget
	perByte float64
}

func (m *meteredReader) ReadRune() (rune, int, error) {
	if m.budget.charge(m.perByte) != nil {
		return 0, 0, io.EOF
	}
	return m.text.ReadRune()
}
