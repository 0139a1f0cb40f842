// Package importer turns the Policies and manifests that install OpenShift GitOps into
// GitOpsPolicies. It needs no cluster.
//
// Two rules apply throughout. The output permits no more than the input: where a limit cannot be
// carried over, the policy comes out as inform. And whatever is left out gets a [Note].
//
// Files are found (files.go) and read into entries, which are objects that a policy wants or forbids
// (policies.go, generator.go). The entries of one environment become a GitOpsPolicy (convert.go).
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

// ErrNothing is the error for input from which no GitOpsPolicy can be made.
var ErrNothing = errors.New("the input has no Subscription or OperatorPolicy for " + v1alpha1.DefaultPackage + " or " + communityPackage)

// Source is a stream, a file or a folder.
type Source struct {
	// Name is what notes and errors call the stream, or the root of FS.
	Name string
	// Reader is the stream. It is nil for a file or a folder.
	Reader io.Reader
	// FS contains Path, and every file that it may refer to.
	FS fs.FS
	// Path is the file, or "." for the whole of FS.
	Path string
}

// Options has defaults for what the input does not say.
type Options struct {
	// Namespace is for policies that name none. It defaults to "default".
	Namespace string
}

// Result is the converted objects, and the notes for the user.
type Result struct {
	Policies    []v1alpha1.GitOpsPolicy
	Placements  []clusterv1beta1.Placement
	SetBindings []clusterv1beta2.ManagedClusterSetBinding
	// Attachments has the name of the GitOpsPolicy for each Placement, which is in the same namespace.
	Attachments map[types.NamespacedName]string
	// Notes are sorted by kind, then by position.
	Notes []Note
}

// NoteKind says what a note is about.
type NoteKind int

// The kinds of note.
const (
	// NotConverted is a field, document or file that has no part in the output.
	NotConverted NoteKind = iota
	// Changed is something that was converted, and now works differently.
	Changed
	// Action is something for the user to do.
	Action
)

// String returns a heading for the notes of the kind.
func (k NoteKind) String() string {
	return [...]string{"Not converted", "Changed", "Before you apply"}[k]
}

// Note is a remark on a place in the input.
type Note struct {
	Kind     NoteKind
	Position yamlfile.Position
	Message  string
}

// importer is the state of one import.
type importer struct {
	Result
	namespace      string
	policies       []*policy
	placementIndex placementIndex
	// loose are the manifests that no policy wraps.
	loose []found
	// size is the number of bytes read so far.
	size int
}

// Import converts the sources, which count as one input. With [ErrNothing] it still returns the
// notes, which say what was skipped.
func Import(sources []Source, options Options) (*Result, error) {
	im := &importer{namespace: cmp.Or(options.Namespace, "default"), placementIndex: newPlacementIndex()}
	im.Attachments = map[types.NamespacedName]string{}
	for _, source := range sources {
		if err := im.load(source); err != nil {
			return nil, err
		}
	}
	im.readLoose(im.loose)
	for _, group := range im.environments() {
		if err := im.convert(group); err != nil {
			return nil, err
		}
	}
	im.noteUnusedPlacementObjects()
	slices.SortFunc(im.Notes, func(a, b Note) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Position.File, b.Position.File),
			cmp.Compare(a.Position.Line, b.Position.Line), cmp.Compare(a.Message, b.Message))
	})
	im.Notes = slices.Compact(im.Notes)
	if len(im.Policies) == 0 {
		return &im.Result, ErrNothing
	}
	return &im.Result, nil
}

// origin is something in the input that a note or an error can be about.
type origin struct {
	at yamlfile.Position
	// what names the object, as in "Policy a: Subscription b". It is empty for a file.
	what string
}

func originOf(d yamlfile.Document) origin {
	return origin{d.Position, describe(d.Object())}
}

func (o origin) child(what string) origin { return origin{o.at, o.message("%s", what)} }

func (o origin) message(format string, args ...any) string {
	if o.what == "" {
		return fmt.Sprintf(format, args...)
	}
	return o.what + ": " + fmt.Sprintf(format, args...)
}

func (o origin) errorf(format string, args ...any) error {
	return o.at.Errorf("%s", o.message(format, args...))
}

func (im *importer) note(kind NoteKind, o origin, format string, args ...any) {
	im.Notes = append(im.Notes, Note{kind, o.at, o.message(format, args...)})
}
