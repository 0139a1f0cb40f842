package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

// NoteKind says what a note is about. Earlier kinds matter more.
type NoteKind int

// The kinds of note.
const (
	// Failed is a part of the input that installs the operator, or may, and has no GitOpsPolicy.
	Failed NoteKind = iota
	// Informs says why a GitOpsPolicy informs where its input enforced.
	Informs
	// Changed is something that was converted, and now works differently.
	Changed
	// NotConverted is a part of a GitOps set-up that is missing from the output.
	NotConverted
	// Action is something for the user to do.
	Action
	// Detail changes nothing, as when a Policy that is not about GitOps is left alone.
	Detail
)

// String returns a heading for the notes of the kind.
func (k NoteKind) String() string {
	return [...]string{"Failed", "Changed", "Changed", "Not converted", "Before you apply", "Details"}[k]
}

// Note is a remark on a place in the input.
type Note struct {
	Kind     NoteKind
	Position yamlfile.Position
	Message  string
}

func compareNotes(a, b Note) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Position.File, b.Position.File),
		cmp.Compare(a.Position.Line, b.Position.Line), cmp.Compare(a.Message, b.Message))
}

// Has reports whether the result has a note of any of the kinds.
func (r *Result) Has(kinds ...NoteKind) bool {
	return slices.ContainsFunc(r.Notes, func(n Note) bool { return slices.Contains(kinds, n.Kind) })
}

// origin is something in the input that a note can be about.
type origin struct {
	at yamlfile.Position
	// what names the object, as in "Policy a: Subscription b". It is empty for a file.
	what string
}

func originOf(d yamlfile.Document) origin {
	return origin{d.Position, describe(d.Object())}
}

func (o origin) child(what string) origin { return origin{o.at, o.message(what)} }

func (o origin) message(text string) string {
	if o.what == "" {
		return text
	}
	return o.what + ": " + text
}

// remark is a note that is made only if what it is about is converted. The text of one of kind [Informs] is just the reason.
type remark struct {
	origin
	kind NoteKind
	text string
}

func (o origin) remark(kind NoteKind, format string, args ...any) remark {
	return remark{o, kind, fmt.Sprintf(format, args...)}
}

// failure is an error about a place in the input.
type failure struct{ remark }

func (f failure) Error() string { return f.text }

func (o origin) errorf(format string, args ...any) error {
	return failure{o.remark(Failed, format, args...)}
}

// remarkOn turns an error into a remark about its own origin, if it has one.
func (o origin) remarkOn(kind NoteKind, err error) remark {
	if f, ok := errors.AsType[failure](err); ok {
		o = f.origin
	}
	return o.remark(kind, "%v", err)
}

func (im *importer) say(remarks ...remark) {
	for _, r := range remarks {
		im.Notes = append(im.Notes, Note{r.kind, r.at, r.message(r.text)})
	}
}
