package importer

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// looseName is the name of a GitOpsPolicy that is made from manifests outside any policy.
const looseName = "gitops"

// withNamespace returns the object in the namespace that its kustomization gives it.
func (d found) withNamespace() object {
	metadata, ok := d.Object()["metadata"].(object)
	if !ok || d.namespace == "" || clusterScoped(kindOf(d.Object())) {
		return d.Object()
	}
	moved, metadata := maps.Clone(d.Object()), maps.Clone(metadata)
	moved["metadata"], metadata["namespace"] = metadata, d.namespace
	return moved
}

// readLoose makes a policy of each Subscription to the operator, with the manifests of its folder.
// If a folder has several Subscriptions, each gets only the manifests of its own file.
func (im *importer) readLoose(documents []found) {
	var entries []*entry
	inFolder, inFile := map[string][]*entry{}, map[string][]*entry{}
	for _, d := range documents {
		// Outside a Policy, {{ }} in an Argo CD object is Argo CD's template syntax, not ACM's.
		t := entrySettings{complianceType: "musthave", literal: kindOf(d.Object()).Group == argoGroup}
		e := &entry{origin: originOf(d.Document), entrySettings: t, object: d.withNamespace()}
		entries = append(entries, e)
		if e.isOperator() {
			inFolder[path.Dir(d.File)] = append(inFolder[path.Dir(d.File)], e)
			inFile[d.File] = append(inFile[d.File], e)
		}
	}
	policies := map[*entry]*policy{}
	for _, e := range entries {
		if e.isOperator() {
			name := looseName
			for n := 2; slices.ContainsFunc(im.policies, func(p *policy) bool { return p.key.Name == name }); n++ {
				name = fmt.Sprintf("%s-%d", looseName, n)
			}
			policies[e] = im.newPolicy(e.origin, types.NamespacedName{Namespace: im.namespace, Name: name})
			policies[e].loose = true
		}
	}
	for _, e := range entries {
		owners := inFolder[path.Dir(e.at.File)]
		if e.isOperator() {
			owners = []*entry{e}
		} else if len(owners) > 1 {
			owners = inFile[e.at.File]
		}
		if len(owners) != 1 || strings.HasSuffix(kindOf(e.object).Group, "open-cluster-management.io") {
			im.note(NotConverted, e.origin, "it belongs to no policy, and to no single Subscription to the operator")
			if e.subscribes() {
				im.noteOtherPackage(e)
			}
			continue
		}
		policies[owners[0]].entries = append(policies[owners[0]].entries, e)
	}
}

// environments groups the policies. Each group becomes one GitOpsPolicy, named after its first.
// A policy that only configures Argo CD joins the one that installs the operator on the same clusters.
func (im *importer) environments() [][]*policy {
	var groups [][]*policy
	var others []*policy
	for _, p := range im.policies {
		switch {
		case slices.ContainsFunc(p.entries, (*entry).isOperator):
			groups = append(groups, []*policy{p})
		case len(p.entries) > 0:
			others = append(others, p)
		default:
			im.note(NotConverted, p.origin, "it has no objects that can be read")
		}
	}
	if len(groups) == 0 {
		for _, p := range others {
			// If a policy subscribes to another operator, its other objects probably belong to that operator.
			if i := slices.IndexFunc(p.entries, (*entry).subscribes); i >= 0 {
				im.noteOtherPackage(p.entries[i])
				im.note(NotConverted, p.origin, "it installs another operator, and can stay as it is")
				continue
			}
			groups = append(groups, []*policy{p})
		}
		return groups
	}
	for _, p := range others {
		placements := im.placementIndex.of(p)
		i := slices.IndexFunc(groups, func(group []*policy) bool {
			return !group[0].disabled && slices.Equal(placements, im.placementIndex.of(group[0]))
		})
		switch {
		case !slices.ContainsFunc(p.entries, (*entry).concernsGitOps):
			im.note(NotConverted, p.origin, "it is not about GitOps, and can stay as it is")
		case p.disabled:
			im.note(NotConverted, p.origin, "it is disabled")
		case i < 0 || len(placements) == 0:
			im.note(NotConverted, p.origin, "the input does not bind it to the same placements as a policy that installs the operator")
		default:
			groups[i] = append(groups[i], p)
			im.note(Changed, p.origin, "it is now part of GitOpsPolicy %s, since a cluster follows only one", groups[i][0].key)
		}
	}
	return groups
}

func (e *entry) concernsGitOps() bool {
	kind, name := kindOf(e.object), nameOf(e.object)
	return kind.Group == argoGroup || kind == gitopsServiceKind || name == v1alpha1.ClusterInfoName ||
		strings.HasPrefix(namespaceOf(e.object), v1alpha1.DefaultArgoCD) || kind == namespaceKind && strings.HasPrefix(name, v1alpha1.DefaultArgoCD)
}
