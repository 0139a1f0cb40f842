// Package importer turns the Policies and manifests that install OpenShift GitOps into
// GitOpsPolicies. It needs no cluster.
//
// Two rules apply throughout. The output permits no more than the input: what cannot be shown to be
// equal comes out as inform. And whatever is left out gets a [Note].
//
// Package input turns files into documents. Those are read into entries, which are objects that a policy
// wants or forbids (documents.go, policies.go). The policies for the same clusters form a group (groups.go),
// and each group becomes one GitOpsPolicy (convert.go).
package importer

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer/input"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// ErrNothing is the error for input that has nothing from which to make a GitOpsPolicy.
var ErrNothing = errors.New("the input has no Subscription or OperatorPolicy for " + v1alpha1.DefaultPackage + " or " + communityPackage)

// Options has defaults for what the input does not say.
type Options struct {
	// Namespace is for policies that name none. It defaults to "default".
	Namespace string
	// NamespaceGiven means that the user chose Namespace for this import.
	NamespaceGiven bool
}

// Result is the converted objects, and the notes for the user.
type Result struct {
	Policies    []v1alpha1.GitOpsPolicy
	Placements  []clusterv1beta1.Placement
	SetBindings []clusterv1beta2.ManagedClusterSetBinding
	// Attachments has the chart's settings for each Placement.
	Attachments map[types.NamespacedName]Attachment
	// Kinds are those that the policies' objects have, beyond the ones that are allowed by default.
	Kinds kinds.List
	// Notes are sorted by kind, then by position.
	Notes []Note
}

// importer is the state of one import.
type importer struct {
	Result
	Options
	policies       []*policy
	placementIndex placementIndex
	// hubConfigMaps are those that hub templates read. An empty name stands for any in its namespace.
	hubConfigMaps sets.Set[types.NamespacedName]
	// lost are the parts of the input that could not be read.
	lost []input.Note
	// lostSubscription is set if one of those may hold the operator's Subscription.
	lostSubscription bool
	// dependents has the policies that wait for each name of a policy or a template.
	dependents map[string][]*policy
}

// Import converts the input. A policy that cannot be converted becomes a note of kind [Failed], unless there is no
// other, in which case it is the error. With an error Import still returns the other notes.
func Import(in *input.Input, options Options) (*Result, error) {
	options.Namespace = cmp.Or(options.Namespace, "default")
	im := &importer{Options: options, placementIndex: newPlacementIndex(), hubConfigMaps: sets.New[types.NamespacedName]()}
	im.Attachments = map[types.NamespacedName]Attachment{}
	im.lost = sliceutil.Filter(in.Notes, func(n input.Note) bool { return n.Lost })
	im.readDocuments(in.Documents)
	im.classifyEntries()
	for _, g := range im.groups() {
		im.convert(g)
	}
	im.noteUnusedPlacementObjects()
	im.noteUnreadFiles(in.Notes)
	slices.SortFunc(im.Notes, compareNotes)
	im.Notes = slices.Compact(im.Notes)
	switch {
	case len(im.Policies) > 0:
		return &im.Result, nil
	case !im.Has(Failed):
		return &im.Result, ErrNothing
	}
	first := im.Notes[0]
	im.Notes = im.Notes[1:]
	return &im.Result, first.Position.Errorf("%s", first.Message)
}
