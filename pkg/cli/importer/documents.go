package importer

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer/input"
)

// readDocuments sorts the documents into policies, placement objects and loose manifests.
func (im *importer) readDocuments(documents []input.Document) {
	var loose []input.Document
	documents, rivals := im.distinct(documents)
	for _, d := range documents {
		o, kind := originOf(d.Document), kindOf(d.Object())
		// Of two objects of one name only the last one applied counts, and bindings could not tell them apart.
		var repeated error
		if rival, ok := rivals[im.referenceTo(d)]; ok && rival.Position != d.Position {
			repeated = o.errorf("the input has another %s of this name, at %s: rename one, or import them apart", kind.Kind, rival.Position)
		} else if ok {
			repeated = o.errorf("the input has another %s of this name: rename one, or import them apart", kind.Kind)
		}
		switch {
		case kind.Kind == "" || textAt(d.Object(), "apiVersion") == "":
			im.say(o.remark(relevance(d.Value), "it lacks apiVersion or kind: it is a Kustomize patch, a values file or no manifest at all"))
		case kind.Group == "kustomize.config.k8s.io":
			im.say(o.remark(NotConverted, "a kustomization is followed only under its usual name: import its folder"))
		case kind == policyKind && textAt(d.Object(), "metadata", "labels", policyGroup+"/root-policy") != "":
			im.say(o.remark(Detail, "it is one cluster's copy of a Policy"))
		case kind == policyKind || kind == configurationKind || kind == operatorPolicyKind:
			im.readPolicy(d, repeated)
		case isPlacementKind(kind):
			im.readPlacementObject(d, repeated)
		case kind.Group == policyGroup:
			im.say(o.remark(relevance(d.Value), "the kind %+q is not Policy, ConfigurationPolicy, OperatorPolicy, PolicySet or PlacementBinding", kind.Kind))
		default:
			loose = append(loose, d)
		}
	}
	im.readLoose(loose)
}

// distinct drops each exact repeat of a hub's object. It also returns one of those that differ under the same name.
func (im *importer) distinct(documents []input.Document) (kept []input.Document, rivals map[reference]input.Document) {
	first, rivals := map[reference]input.Document{}, map[reference]input.Document{}
	for _, d := range documents {
		if kind := kindOf(d.Object()); kind.Group == policyGroup || isPlacementKind(kind) {
			ref := im.referenceTo(d)
			switch earlier, seen := first[ref]; {
			case !seen:
				first[ref] = d
			case reflect.DeepEqual(earlier.Value, d.Value):
				continue
			default:
				rivals[ref] = earlier
			}
		}
		kept = append(kept, d)
	}
	return kept, rivals
}

func (im *importer) keyOf(d input.Document) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(namespaceOf(d.Object()), im.Namespace), Name: nameOf(d.Object())}
}

func (im *importer) referenceTo(d input.Document) reference {
	key := im.keyOf(d)
	return reference{kindOf(d.Object()).Kind, key.Namespace, key.Name}
}

// doubtsOf returns what the reader has found wrong with a document.
func doubtsOf(d input.Document) (remarks []remark) {
	for _, doubt := range d.Doubts {
		remarks = append(remarks, originOf(d.Document).remark(Informs, "%s", doubt))
	}
	for _, repeat := range d.Repeats {
		if !repeat.Differs {
			remarks = append(remarks, origin{at: repeat.Position}.remark(Action, "%s: check that no other key was meant", repeat))
		}
	}
	return remarks
}

// mentions reports whether any key or string in a value has one of the words, in any case.
func mentions(value any, words ...string) (found bool) {
	rewriteText(value, "", func(_, text string) any {
		found = found || slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(text), word) })
		return text
	})
	return found
}

// relevance returns the kind of note for something that cannot be read, going by what it mentions.
func relevance(value any) NoteKind {
	switch {
	case mentions(value, packages...):
		return Failed
	case mentions(value, "gitops", "argocd", argoGroup):
		return NotConverted
	}
	return Detail
}

// isHubKind reports whether a kind is one of OCM's or ACM's own.
func isHubKind(kind schema.GroupKind) bool {
	return strings.HasSuffix(kind.Group, "open-cluster-management.io") && kind.Kind != "ClusterClaim" || kind.Group == "hive.openshift.io"
}
