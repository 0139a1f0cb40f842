package objects

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// keptForNow follows the name of a leftover that may yet be pruned. [Foresee] looks for it.
const keptForNow = " is no longer in the policy, and is kept for now"

// Leftovers returns the objects that were created for an item that the policy no longer has.
func (s *Snapshot) Leftovers() []*metav1.PartialObjectMetadata {
	return slices.DeleteFunc(slices.Clone(s.Labelled), func(obj *metav1.PartialObjectMetadata) bool {
		return slices.ContainsFunc(s.Items, func(item Item) bool { return item.mayBe(obj) }) || !created(obj)
	})
}

// mayBe reports whether an item may stand for an object. Two groups can serve the same one, so an
// item that has moved to another group is taken for the old object until its own has been seen.
func (item *Item) mayBe(obj action.Object) bool {
	a, b := IDOf(item.Manifest), IDOf(obj)
	return a.Kind.Kind == b.Kind.Kind && a.Namespace == b.Namespace && a.Name == b.Name &&
		(a == b || item.Live == nil || item.Live.GetUID() == obj.GetUID())
}

func (p *planner) prune() {
	leftovers := p.Leftovers()
	kept := p.kept(leftovers)
	alike := map[string][]string{}
	for _, obj := range leftovers {
		id := IDOf(obj)
		switch why := kept[id]; {
		case obj.DeletionTimestamp != nil:
			p.awaitDeletion(id, obj.DeletionTimestamp)
		case why != "" && p.mayYetGo(obj):
			p.report(action.Warning, v1alpha1.ReasonNotPruned, "%s%s because %s", id, keptForNow, why)
		case why != "":
			p.withdrawPermission(obj)
			alike[why] = append(alike[why], id.String())
		case p.spec.Enforced() && slices.ContainsFunc(leftovers, func(other *metav1.PartialObjectMetadata) bool { return needs(IDOf(other), id) }):
			// The other one goes first, and is reported meanwhile.
		default:
			p.changeWhole(action.Delete(obj, "prune %s", id), p.begin)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(alike)) {
		names, others := alike[why], ""
		if len(names) > 1 {
			others = " (the same holds for " + text.List(names[1:]) + ")"
		}
		p.report(action.Warning, v1alpha1.ReasonNotPruned, "%s is no longer in the policy, and is kept because %s%s", names[0], why, others)
	}
}

// kept says of each leftover that stays why it does.
func (p *planner) kept(leftovers []*metav1.PartialObjectMetadata) map[ID]string {
	kept := map[ID]string{}
	var staying []ID
	for _, obj := range leftovers {
		if why := p.keeps(obj); why != "" && obj.DeletionTimestamp == nil {
			kept[IDOf(obj)], staying = why, append(staying, IDOf(obj))
		}
	}
	for _, obj := range leftovers {
		id := IDOf(obj)
		if at := slices.IndexFunc(staying, func(other ID) bool { return needs(other, id) }); at >= 0 && kept[id] == "" {
			kept[id] = staying[at].String() + " is kept, and may need it"
		}
	}
	return kept
}

func (p *planner) awaitDeletion(id ID, since *metav1.Time) {
	if deadline := since.Add(p.Patience); p.Now.Before(deadline) {
		p.report(action.Progressing, v1alpha1.ReasonPruning, "%s is being deleted", id)
		p.Recheck(deadline)
		return
	}
	p.report(action.Failing, v1alpha1.ReasonObjectStalled, "%s has been terminating for more than %s: see its finalizers", id, p.Patience)
}

// needs reports whether a's finalizers may need b, which must then be deleted after it.
func needs(a, b ID) bool {
	switch b.Kind {
	case NamespaceKind:
		return a.Namespace == b.Name
	case ArgoCDKind, projectKind:
		return a.Namespace == b.Namespace && a.Kind.Group == b.Kind.Group && a.Kind != b.Kind && a.Kind != ArgoCDKind
	}
	return false
}

// keeps says why a leftover is not deleted, or returns "".
func (p *planner) keeps(obj *metav1.PartialObjectMetadata) string {
	id := IDOf(obj)
	granted, _ := permissionOf(obj)
	switch forbidden, owner := p.forbids(obj), metav1.GetControllerOf(obj); {
	case forbidden != "":
		return forbidden
	case id.Kind == crdKind:
		return "every object of its kind would go with it"
	case !granted.Cascade && cascade(obj) != "":
		return cascade(obj) + " would go with it, and its item did not have the annotation " + v1alpha1.PruneCascadeAnnotation
	case p.refused:
		return "an item is refused"
	case owner != nil:
		return owner.Kind + " " + owner.Name + " now controls it"
	case id.Kind == NamespaceKind || id.Kind == ArgoCDKind || id.Kind == configMapKind && id.Name == v1alpha1.ClusterInfoName:
		return p.inUse(id)
	}
	return ""
}

// inUse says what the operator, Argo CD or the policy needs an object for, or returns "".
func (p *planner) inUse(id ID) string {
	tenants, looked := p.Tenants[id]
	switch instance := (ID{ArgoCDKind, p.spec.ArgoCD.InstanceNamespace(), p.spec.ArgoCD.InstanceName()}); {
	case p.Operator == nil:
		return "the operator could not be looked at"
	case id.Kind == configMapKind && id.Namespace == p.Operator.Namespace:
		return "the agent writes it"
	case id.Kind == configMapKind:
		return ""
	case id == instance:
		return "it is the policy's Argo CD instance"
	case id == ID{Kind: NamespaceKind, Name: p.Operator.Namespace}:
		return "it is the operator's namespace"
	case id.Kind == ArgoCDKind && !p.Operator.Ready:
		return "only a running operator can finish deleting it"
	case !looked:
		return "what it holds could not be read"
	}
	for _, item := range p.Items {
		if id.Kind == NamespaceKind && item.Manifest.GetNamespace() == id.Name {
			tenants = append(slices.Clip(tenants), IDOf(item.Manifest).String())
		}
	}
	if len(tenants) > 0 {
		return "it holds " + text.List(tenants)
	}
	return ""
}
